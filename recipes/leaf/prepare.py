"""Write the data sets that `leaf` is trained on, as mask folders.

python recipes/leaf/prepare.py LABELLED WORK [--canopies N] [--soils N] [--bare N] [--spots N]
"""

import argparse
import multiprocessing
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import material
import numpy as np
from canopies import Stock, bare_soil, canopy, open_canopy, spotted_plants
from close_ups import close_ups, on_other_ground, sheet
from material import Photo
from PIL import Image

CLASSES = ("non_plant", "healthy", "infected", "dead")
_SIMULATED = {"canopies": canopy, "soils": open_canopy, "bare": bare_soil, "spots": spotted_plants}
_SHEETS = 1200
_CREDITS = {
    "coffee": "Esgario, Krohling and Ventura, github.com/esgario/lara2018; MIT",
    "peanut": "Tran and Phan 2023, IEEE Access 11, github.com/ptdkhoa/Peanut-dataset; CC BY-SA 4.0",
    "fields": "bean and strawberry photos from Roboflow Universe, artificial-intelligence-82oex/"
    "detecting-diseases v6; CC BY 4.0. Their pixels are model-labelled, in part, by colour rules",
    "canopies": "simulated from the training pictures of coffee, peanut and fields, with painted symptoms",
    "soils": "simulated in the same way, with thinner canopies over other soils",
    "bare": "the ground of the peanut and fields pictures, some of it repainted",
    "spots": "peanut and fields pictures with painted spots",
    "rims": "parts of the training pictures of coffee",
    "sheets": "the training pictures of coffee, reduced and laid side by side",
    "grounds": "the training pictures of coffee, recoloured and laid on simulated ground",
}
# No set records its scale. These are estimates from leaf size. A set with none is never rescaled.
_GSDS = {
    "coffee": "0.15mm",
    "peanut": "0.5mm",
    "fields": "0.6mm",
    "canopies": "0.9mm",
    "soils": "0.9mm",
    "bare": "0.9mm",
    "spots": "0.9mm",
    "grounds": "0.9mm",
}

_stock: Stock
"""Set before the worker processes fork, so that they inherit it."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, help="the folder that holds coffee_masks and the other sets")
    parser.add_argument("work", type=Path, help="a new folder")
    parser.add_argument("--canopies", type=int, default=520, help="how many dense canopies to simulate")
    parser.add_argument("--soils", type=int, default=250, help="how many open ones")
    parser.add_argument("--bare", type=int, default=300, help="how many views of bare soil")
    parser.add_argument(
        "--spots", type=int, default=500, help="and how many real canopies with painted spots"
    )
    arguments = parser.parse_args()
    prepare(arguments.labelled, arguments.work, {name: getattr(arguments, name) for name in _SIMULATED})


def prepare(labelled: Path, work: Path, counts: dict[str, int]) -> None:
    global _stock
    cv2.setNumThreads(0)
    work.mkdir(parents=True)
    peanuts = [
        path for path in material.pictures_in(labelled / "peanut_field") if not material.is_held_out(path)
    ]
    sets = {
        "coffee": (material.coffee, material.pictures_in(labelled / "coffee_masks" / "train")),
        "peanut": (material.peanut, peanuts),
        "fields": (material.field_photo, material.pictures_in(labelled / "leaf_boxes" / "train")),
    }
    processes = multiprocessing.get_context("fork")
    with processes.Pool() as pool:
        stocks = [
            stock
            for name, (read, paths) in sets.items()
            for stock in pool.starmap(
                _copy, [(read, path, work / name / _split(n, len(paths))) for n, path in enumerate(paths)]
            )
        ]
    _stock = Stock(**{part: [x for each in stocks for x in getattr(each, part)] for part in vars(stocks[0])})
    with processes.Pool() as pool:
        pool.starmap(
            _simulate, [(work, name, n) for name in _SIMULATED for n in range(counts[name])], chunksize=8
        )
    _write_sheets(sets["coffee"][1], work / "sheets" / "train")
    for name in _CREDITS:
        _describe(work / name)


def _split(index: int, count: int) -> str:
    """A stretch of each set watches the training, and lends nothing to the simulated canopies."""
    return "val" if 0.5 <= index / count < 0.56 else "train"


def _copy(read: Callable[[Path], Photo], path: Path, folder: Path) -> Stock:
    """Write one real picture with its labels, and return what it lends to the canopies."""
    photo, stock = read(path), Stock([], [], [], [], [], [])
    shutil.copyfile(path, _write_labels(photo.labels, folder, photo.name))
    if folder.name == "val":
        return stock
    if read is material.coffee:
        stock.leaves.append(material.whole_leaf(photo))
        stock.lesions.extend(material.lesions(photo))
        _derive(photo, folder.parent.parent)
    elif read is material.peanut:
        stock.ground.append(photo)
        stock.plants.extend(material.plants(photo))
    elif read is material.field_photo:
        stock.fields.append(photo)
        if np.mean((bare := material.with_bare_ground(photo)).labels == material.NON_PLANT) > 0.12:
            stock.soils.append(bare)
    return stock


def _derive(photo: Photo, work: Path) -> None:
    """Write the two sets that are made from one coffee leaf at a time."""
    rng = np.random.default_rng(int(photo.name))
    grounds = [replace(on_other_ground(photo, rng), name=f"{photo.name}-{n}") for n in range(2)]
    for name, views in (("rims", close_ups(photo, rng)), ("grounds", grounds)):
        for view in views:
            path = _write_labels(view.labels, work / name / "train", view.name)
            Image.fromarray(view.rgb).save(path, quality=97, subsampling=0)


def _write_sheets(paths: list[Path], folder: Path) -> None:
    photos = [material.coffee(path) for n, path in enumerate(paths) if _split(n, len(paths)) == "train"]
    rng = np.random.default_rng(0)
    for index in range(_SHEETS):
        rgb, labels = sheet(photos, rng)
        Image.fromarray(rgb).save(_write_labels(labels, folder, f"{index:05d}"), quality=97, subsampling=0)


def _simulate(work: Path, name: str, index: int) -> None:
    rng = np.random.default_rng([list(_SIMULATED).index(name), index])
    rgb, labels = _SIMULATED[name](_stock, rng)
    path = _write_labels(labels, work / name / ("val" if index % 100 == 1 else "train"), f"{index:05d}")
    Image.fromarray(rgb).save(path, quality=int(rng.integers(70, 97)), subsampling=int(rng.choice([0, 2, 2])))


def _write_labels(labels: np.ndarray, folder: Path, name: str) -> Path:
    """Write a mask, and say where its picture goes."""
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    Image.fromarray(labels).save(folder / "masks" / f"{name}.png", compress_level=1)
    return folder / "images" / f"{name}.jpg"


def _describe(folder: Path) -> None:
    used: set[int] = set()
    for mask in folder.glob("*/masks/*.png"):
        used |= {value for _, value in Image.open(mask).getcolors()}
    scale = [f'gsd = "{_GSDS[folder.name]}"'] if folder.name in _GSDS else []
    lines = [f'credit = "{_CREDITS[folder.name]}"', *scale, "[classes]"]
    for value in sorted(used):
        names = [name for bit, name in enumerate(CLASSES) if value >> bit & 1]
        lines.append(f'{value} = "{"/".join(names) or "unlabelled"}"')
    (folder / "dataset.toml").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
