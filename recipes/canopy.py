"""Rebuild the folder of the built-in `canopy` model: `python recipes/canopy.py [FOLDER]`.

Scoring uses only its card, and the rules in `geoleaf/field`. Its network judges fixed colours, and serves
`train --from canopy`, `align` and Deepness, which have no first pass.
The network's head is fitted to simulated pictures alone (canopy_scenes.py), so this needs no data and no GPU.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from canopy_scenes import SIDE_PX, Painter
from torch import nn

from geoleaf.core.card import BUILT_IN_CLASSES, ROLES, ModelCard, Network
from geoleaf.models.torch_backend.canopy import CUES, HALO_PX, WIDTH, CanopyNetwork
from geoleaf.models.torch_backend.networks import Normalised
from geoleaf.training.export import save_model

FOLDER = Path(__file__).parents[1] / "geoleaf" / "models" / "builtin" / "canopy"
PICTURES = 14_000
PIXELS_PER_PICTURE = 64
STEPS = 30_000
BATCH = 1024
CLASS_WEIGHTS = torch.tensor([1.0, 1.0, 1.7, 1.5])
"""Symptoms are rarer than ground and green leaves, and would otherwise lose every close call."""
FALSE_ALARM_COST = 2.0
"""Extra loss for calling ground diseased. That is worse than missing a brown leaf, which still shows as
lost green cover."""

CARD = ModelCard(
    name="canopy",
    measures="Discolouration of the canopy against the greenest plants of the same flight, whatever its "
    "cause: yellow and orange count as infected, and brown as dead. Drought, nutrient shortage, ripening "
    "and yellow flowers read the same as disease.",
    classes=BUILT_IN_CLASSES,
    gsd_range_m=(0.003, 0.25),
    halo_px=HALO_PX,
    network=Network(architecture="canopy"),
    reads_field=True,
    training_data=[
        "The network that training starts from: simulated pictures, from recipes/canopy_scenes.py"
    ],
    licence="MIT",
    limits=[
        "Not validated against disease labels or ratings: it was checked on real ripening and yellowing "
        "crops.",
        "Leaves are judged against the greenest plants of their flight, so a naturally yellow-green "
        "variety beside dark ones reads as discoloured.",
        "Dead plants of the soil's colour are counted only where plots with bare alleys show them to be "
        "crop. Otherwise they lower green_cover, and not severity_pct.",
        "Green weeds count as healthy crop. Red or purple foliage and flowers do not.",
    ],
)


def examples(pictures: int, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Cues and classes of some pixels from each of many pictures, most of them clear of its edge."""
    painter, network = Painter(seed), CanopyNetwork()
    cues, classes = [], []
    for _ in range(pictures):
        rgb, labels = painter.picture()
        margin = HALO_PX if painter.rng.random() < 0.92 else 0
        y, x = painter.rng.integers(margin, SIDE_PX - margin, (2, PIXELS_PER_PICTURE))
        y, x = (each[rgb[y, x].any(axis=1)] for each in (y, x))
        means = network.cues(torch.from_numpy(rgb).permute(2, 0, 1)[None] / 255)
        cues.append(torch.cat([mean[0, :, y, x] for mean in means]).T)
        classes.append(torch.from_numpy(labels[y, x]).long())
    return torch.cat(cues), torch.cat(classes)


def fit(cues: torch.Tensor, classes: torch.Tensor, steps: int = STEPS) -> CanopyNetwork:
    """Fit the head as a plain perceptron on whitened cues, which is many times faster than on pictures."""
    torch.manual_seed(0)
    network = CanopyNetwork()
    convolutions = [layer for layer in network.head if isinstance(layer, nn.Conv2d)]
    first = nn.Linear(cues.shape[1], WIDTH)
    rest = [nn.Linear(layer.in_channels, layer.out_channels) for layer in convolutions]
    perceptron = nn.Sequential(first, *(step for layer in rest for step in (nn.LeakyReLU(), layer)))
    centre = cues.mean(dim=0)
    variances, axes = torch.linalg.eigh(torch.cov(cues[::8].T))
    whitening = axes / (variances + 0.003).sqrt()
    _descend(perceptron, (cues - centre) @ whitening, classes, steps)
    with torch.no_grad():
        weight = first.weight @ whitening.T
        for reader, part in zip(network.readers, weight.split(len(CUES), dim=1), strict=True):
            reader.weight.copy_(part[..., None, None])
        network.readers[0].bias.copy_(first.bias - weight @ centre)
        for convolution, layer in zip(convolutions, rest, strict=True):
            convolution.weight.copy_(layer.weight[..., None, None])
            convolution.bias.copy_(layer.bias)
    return network


def _descend(perceptron: nn.Sequential, inputs: torch.Tensor, classes: torch.Tensor, steps: int) -> None:
    optimiser = torch.optim.AdamW(perceptron.parameters(), weight_decay=0.03, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.012, total_steps=steps, pct_start=0.1)
    for step in range(steps):
        for gate in perceptron[1::2]:  # a leak that closes keeps every one of so few units alive
            gate.negative_slope = max(0.0, 0.2 - 0.4 * step / steps)
        batch = torch.randint(len(classes), (BATCH,))
        loss = _loss(perceptron(inputs[batch]), classes[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()


def _loss(logits: torch.Tensor, classes: torch.Tensor) -> torch.Tensor:
    log_chances = logits.T.contiguous().log_softmax(dim=0)  # classes first is several times faster
    surprise = -(log_chances.gather(0, classes[None]) * CLASS_WEIGHTS[classes]).mean()
    false_alarms = -torch.logaddexp(log_chances[0], log_chances[1]) * (classes == 0)
    overconfidence = -0.005 * log_chances.mean()  # label smoothing, which keeps logits small enough to teach
    return surprise + overconfidence + FALSE_ALARM_COST * false_alarms.mean()


def simulated_accuracy(network: CanopyNetwork) -> dict[str, float]:
    """Each class's intersection over union, on simulated pictures that were not fitted to."""
    painter, confusion = Painter(seed=1), np.zeros((len(ROLES), len(ROLES)))
    for _ in range(600):
        rgb, labels = painter.picture()
        with torch.no_grad():
            found = network(torch.from_numpy(rgb).permute(2, 0, 1)[None] / 255)[0].argmax(dim=0).numpy()
        valid = rgb.any(axis=2)
        np.add.at(confusion, (labels[valid], found[valid]), 1)
    hits = confusion.diagonal()
    overlaps = hits / (confusion.sum(axis=0) + confusion.sum(axis=1) - hits)
    return {role: round(float(overlap), 2) for role, overlap in zip(ROLES, overlaps, strict=True)}


def main(folder: Path) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    network = fit(*examples(PICTURES, seed=0))
    save_model(folder, Normalised(network, CARD), CARD)
    print(f"Wrote {folder}. The network's IoU on simulated pictures: {simulated_accuracy(network)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else FOLDER)
