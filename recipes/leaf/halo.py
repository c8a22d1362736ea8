"""How far tile size moves a plot's severity, for each halo that a model's card could give.

python recipes/leaf/halo.py DATA MODEL

Sixteen field photos are the plots. They are scored in one piece, in cores of 768 pixels as on a GPU, and in
cores of 256, which put several seams through every plot.
"""

import argparse
import dataclasses
from pathlib import Path

import numpy as np
from PIL import Image

from geoleaf.core.scene import ArrayImage
from geoleaf.core.segmenter import TileShape
from geoleaf.engine.measure import classify
from geoleaf.models.backends import open_segmenter
from geoleaf.models.store import open_model

_SIDE_PX, _ACROSS = 416, 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "model"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    paths = sorted((given.data / "labelled" / "leaf_boxes" / "valid" / "images").iterdir())
    photos = [np.array(Image.open(path)) for path in paths[::5]]
    image = ArrayImage(np.vstack([np.hstack(photos[n : n + _ACROSS]) for n in range(0, _ACROSS**2, _ACROSS)]))
    model = open_model(str(given.model))

    def severity_pct(halo_px: int, core_px: int) -> np.ndarray:
        card = model.card.model_copy(update={"halo_px": halo_px})
        segmenter = open_segmenter(dataclasses.replace(model, card=card), "cpu")
        segmenter.tile_shape = TileShape(core_px + 2 * halo_px, core_px + 2 * halo_px)
        plots = classify(image, segmenter).reshape(_ACROSS, _SIDE_PX, _ACROSS, _SIDE_PX)
        return 100 * (plots >= 2).sum(axis=(1, 3)) / (plots >= 1).sum(axis=(1, 3))

    for halo_px in (128, 160, 192):
        whole = severity_pct(halo_px, 2048)
        usual, small = (np.abs(severity_pct(halo_px, core_px) - whole).max() for core_px in (768, 256))
        print(
            f"halo {halo_px} px: severity moves by up to {usual:.2f} points, and {small:.2f} in small cores"
        )


if __name__ == "__main__":
    main()
