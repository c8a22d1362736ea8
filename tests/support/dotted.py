"""Made-up pictures of objects: brown and yellow discs on green, each in its own cell of a grid."""

import json

import numpy as np
import shapely
from PIL import Image

from geoleaf.core.card import ModelCard, ModelClass, Network
from geoleaf.core.objects import ObjectDataset, Objects, ObjectSample

CLASSES = (
    ModelClass(name="background", role="non_plant"),
    ModelClass(name="blight", role="infected"),
    ModelClass(name="rust", role="infected"),
)
COLOURS = np.array([[40, 140, 40], [110, 40, 20], [240, 220, 60]])
TINY = {"pyramid_width": 16, "box_width": 32, "mask_width": 8, "mask_layers": 1}


def dotted(seed, size_px=(64, 64), cell_px=32):
    rng = np.random.default_rng(seed)
    cells = np.array(list(np.ndindex(size_px[0] // cell_px, size_px[1] // cell_px)))
    centres = (cells + rng.uniform(0.35, 0.65, cells.shape)) * cell_px
    radii = rng.uniform(0.18, 0.28, len(cells)) * cell_px
    classes = rng.permutation(len(cells)) % 2 + 1
    discs = shapely.buffer(shapely.points(centres), radii)
    y, x = np.mgrid[: size_px[1], : size_px[0]] + 0.5
    painted = np.zeros(x.shape, int)
    for (middle_x, middle_y), radius, number in zip(centres, radii, classes, strict=True):
        painted[np.hypot(x - middle_x, y - middle_y) < radius] = number
    rgb = (COLOURS[painted] + rng.integers(-8, 8, (*x.shape, 3))).astype(np.uint8)
    return rgb, Objects(shapely.bounds(discs), classes, np.ones(len(discs)), discs)


def sample(seed, size_px=(64, 64), cell_px=32, name=None, **more):
    rgb, objects = dotted(seed, size_px, cell_px)
    return ObjectSample(name or f"{seed}.png", str(seed), lambda: rgb, size_px, objects, **more)


def dataset(samples, name="dots"):
    return ObjectDataset(name, CLASSES, tuple(samples))


def card_for(architecture="FasterRCNN", encoder="test_resnet", options=TINY, classes=CLASSES):
    return ModelCard(
        name="dots",
        task="instance" if architecture == "MaskRCNN" else "detect",
        classes=classes,
        gsd_range_m=None,
        halo_px=32,
        stride_px=32,
        network=Network(architecture=architecture, encoder=encoder, options=options),
    )


def write_dotted(folder, seeds):
    """As LabelMe saves them."""
    folder.mkdir(parents=True)
    for seed in seeds:
        rgb, objects = dotted(seed)
        Image.fromarray(rgb).save(folder / f"leaf{seed}.png")
        shapes = [
            {"label": CLASSES[number].name, "shape_type": "polygon", "points": list(disc.exterior.coords)}
            for number, disc in zip(objects.classes, objects.outlines, strict=True)
        ]
        labels = {"shapes": shapes, "imagePath": f"leaf{seed}.png", "imageWidth": 64, "imageHeight": 64}
        (folder / f"leaf{seed}.json").write_text(json.dumps(labels))
    return folder
