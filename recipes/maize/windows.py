"""How far the shared pass of a patch classifier departs from cutting each window out, as training does.

    python recipes/maize/windows.py MODEL PICTURE...

Each picture is seen at the model's middle scale. The windows compared lie wholly inside it, and half of
them are those where the shared pass is least sure.
"""

import sys

import numpy as np
import torch
from PIL import Image

from geoleaf.models.patch_geometry import STEP_PX
from geoleaf.models.store import open_model
from geoleaf.models.torch_backend.networks import Normalised, load_network

_WINDOWS_A_KIND = 10


def both_ways(network: Normalised, path: str, rng: np.random.Generator) -> np.ndarray:
    """Probabilities shaped (shared or alone, random or unsure, windows, classes)."""
    body, half = network.body, network.body.geometry.patch_px // 2
    rgb = np.array(Image.open(path).convert("RGB").reduce(body.geometry.reduction))
    picture = network.normalised(torch.from_numpy(rgb).permute(2, 0, 1)[None] / 255)
    shared = body.windows(picture)[0].softmax(0).permute(1, 2, 0).numpy()
    rim = half // STEP_PX
    cells = np.argwhere(np.ones((len(rgb) // STEP_PX - 2 * rim, rgb.shape[1] // STEP_PX - 2 * rim))) + rim
    unsure = np.argsort(shared[*cells.T].max(axis=1))[:_WINDOWS_A_KIND]
    cells = cells[[*rng.choice(len(cells), _WINDOWS_A_KIND), *unsure]]
    patches = [picture[:, :, y - half : y + half, x - half : x + half] for y, x in cells * STEP_PX]
    alone = body.centres(torch.cat(patches))[..., 0, 0].softmax(1).numpy()
    return np.stack([shared[*cells.T], alone]).reshape(2, 2, _WINDOWS_A_KIND, -1)


def main(model: str, *paths: str) -> None:
    network, rng = load_network(open_model(model)).requires_grad_(False), np.random.default_rng(0)
    results = np.concatenate([both_ways(network, path, rng) for path in paths], axis=2)
    for kind, shared, alone in zip(("random", "least sure"), *results, strict=True):
        same, moved = np.mean(shared.argmax(1) == alone.argmax(1)), np.abs(shared - alone).max(1).mean()
        print(f"{len(shared)} {kind} windows: {same:.1%} keep their class; probabilities move by {moved:.3f}")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
