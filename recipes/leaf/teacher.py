"""The teacher: frozen DINOv2 with a small decoder, which says what is leaf and where disease is."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import timm
import torch
from brushes import Rng, pick
from fitting import adamw, fit, normalised
from material import GIST_WIDTH, Photo
from PIL import Image
from scenes import simulated
from seeds import seeded
from sources import Picture
from stock import Stock
from torch import Tensor, nn

from geoleaf.models.torch_backend.leaf import convolution
from geoleaf.training.losses import cross_entropy, dice, possible_classes

BACKBONE = "vit_small_patch14_reg4_dinov2.lvd142m"
_TAPPED_BLOCKS = (7, 11)
_PATCH_PX = 14
_SIDE_PATCHES = 24
_CHIP_PATCHES = 16
_CHIPS_A_BATCH = 16
_SCENES = 120
_CLASS_WEIGHTS = torch.tensor([1.0, 1.0, 1.5, 1.5])
_ONE_IN = {"coffee_masks": 8, "peanut_field": 4, "deepweeds_ground": 6, "ews_wheat": 3}
"""These sets hardly need the teacher's opinion, so it sees only enough of them to learn from."""
_SHARES = {
    "simulated": 10,
    "plantdoc_lesions": 28,
    "coffee_masks": 4,
    "peanut_canopy": 9,
    "peanut_leaf": 9,
    "bean": 8,
    "blackgram": 4,
    "maize": 4,
    "leaf_boxes": 3.5,
    "ews_wheat": 3.5,
    "peanut_field": 5,
    "citrus": 1.5,
    "deepweeds_ground": 1.5,
}


class Seen(NamedTuple):
    """A picture as a square, with its labels and its DINOv2 features. Each has rows first."""

    features: np.ndarray
    rgb: np.ndarray
    labels: np.ndarray


class Decoder(nn.Module):
    """Class scores at half of a picture's resolution, from its features and its colours."""

    def __init__(self) -> None:
        super().__init__()
        self.meaning = nn.Sequential(nn.Dropout2d(0.15), convolution(768, 128, 1), convolution(128, 32))
        self.colours = nn.ModuleList([convolution(3, 8, 3, 2), convolution(8, 32, 3, 2)])
        quarter = nn.Sequential(convolution(64, 32, 1), convolution(32, 8))
        self.mixes = nn.ModuleList([quarter, convolution(16, 16)])
        self.head = nn.Conv2d(16, 4, 1)
        self.coarse = nn.Conv2d(32, 4, 1)

    def forward(self, features: np.ndarray, rgb: np.ndarray) -> Tensor:
        found = self.meaning(_tensor(features))
        coarse = self.coarse(found)
        levels = [normalised(_tensor(rgb) / 255)]
        for layer in self.colours:
            levels.append(layer(levels[-1]))
        for mix in self.mixes:
            detail = levels.pop()
            found = mix(torch.cat([_enlarged(found, detail), detail], 1))
        return self.head(found) + _enlarged(coarse, found)


def write_opinions(pictures: list[Picture], folder: Path, steps: int) -> None:
    """Train the teacher, and write its chances of healthy, infected and dead as a JPEG for each picture."""
    chosen = [each for index, each in enumerate(pictures) if index % _ONE_IN.get(each.source, 1) == 0]
    photos = {each.name: seeded(each) for each in chosen}
    stock = Stock.of_all(photos.values())
    scenes = {f"simulated-{n}": simulated(stock, np.random.default_rng(n)) for n in range(_SCENES)}
    seen = _seen(photos | scenes, folder.parent / "features")
    decoder = _trained(seen, steps, folder.parent / "teacher.pt")
    partial = folder.with_suffix(".partial")
    partial.mkdir(exist_ok=True)
    for name, photo in photos.items():
        with torch.inference_mode():
            chances = decoder(seen[name].features[None], seen[name].rgb[None]).softmax(1)[0, 1:]
        opinion = cv2.resize(
            (chances * 255).round().byte().permute(1, 2, 0).numpy(), photo.labels.shape[::-1]
        )
        Image.fromarray(opinion).save(partial / f"{name}.jpg", quality=80, subsampling=0)
    partial.rename(folder)


def gists(cache: Path) -> dict[str, np.ndarray]:
    """Reduce each picture's deepest features, which `write_opinions` kept, to their main components."""
    paths = sorted(cache.glob("*-*.npy"))

    def deepest(path: Path) -> np.ndarray:
        return np.split(np.load(path), len(_TAPPED_BLOCKS), axis=-1)[-1].astype(np.float32)

    sample = np.concatenate([np.concatenate(deepest(path)[::3, ::3]) for path in paths[::4]])
    middle = sample.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(sample.T))
    basis = (axes / variances**0.25)[:, -GIST_WIDTH:].astype(np.float32)  # half whitened
    return {path.stem: (deepest(path) - middle) @ basis for path in paths}


def _seen(photos: dict[str, Photo], cache: Path) -> dict[str, Seen]:
    cache.mkdir(parents=True, exist_ok=True)
    size = (_SIDE_PATCHES * _PATCH_PX,) * 2
    backbone = timm.create_model(BACKBONE, pretrained=True, img_size=size).eval()
    seen = {}
    for name, photo in photos.items():
        rgb = cv2.resize(photo.rgb, size, interpolation=cv2.INTER_AREA)
        path = cache / f"{name}.npy"
        if not path.exists():
            with torch.inference_mode():
                picture = normalised(_tensor(rgb[None]) / 255)
                taps = backbone.forward_intermediates(
                    picture, _TAPPED_BLOCKS, norm=True, intermediates_only=True
                )
            np.save(cache / "partial.npy", torch.cat(taps, 1)[0].permute(1, 2, 0).half().numpy())
            (cache / "partial.npy").replace(path)
        seen[name] = Seen(
            np.load(path), rgb, cv2.resize(photo.labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
        )
    return seen


def _trained(seen: dict[str, Seen], steps: int, checkpoint: Path) -> Decoder:
    decoder = Decoder()
    by_source = {
        source: [each for name, each in seen.items() if name.startswith(source)] for source in _SHARES
    }
    chances = np.array(list(_SHARES.values())) / sum(_SHARES.values())

    def losses(left: range) -> Iterator[Tensor]:
        rng = np.random.default_rng([left.start, left.stop])
        while True:
            sources = rng.choice(list(_SHARES), _CHIPS_A_BATCH, p=chances)
            chips = [_chip(pick(rng, by_source[source]), rng) for source in sources]
            features, rgb, labels = map(np.stack, zip(*chips, strict=True))
            scores = decoder(features, rgb).contiguous()
            possible = possible_classes(torch.from_numpy(labels[:, ::2, ::2]), len(_CLASS_WEIGHTS))
            yield cross_entropy(scores, possible, _CLASS_WEIGHTS) + dice(scores, possible)

    fit(decoder, [adamw([{"params": decoder.parameters(), "lr": 5e-3}])], losses, steps, checkpoint)
    return decoder


def _chip(seen: Seen, rng: Rng) -> Seen:
    """Cut a square of whole patches, and turn it."""
    corner = rng.integers(_SIDE_PATCHES - _CHIP_PATCHES + 1, size=2)
    turns = rng.integers(4)

    def cut(array: np.ndarray) -> np.ndarray:
        per_patch = len(array) // _SIDE_PATCHES
        y, x = corner * per_patch
        return np.rot90(array[y : y + _CHIP_PATCHES * per_patch, x : x + _CHIP_PATCHES * per_patch], turns)

    return Seen(*map(cut, seen))


def _tensor(pictures: np.ndarray) -> Tensor:
    return torch.from_numpy(pictures).permute(0, 3, 1, 2).float()


def _enlarged(coarse: Tensor, like: Tensor) -> Tensor:
    return nn.functional.interpolate(coarse, like.shape[2:], mode="bilinear")
