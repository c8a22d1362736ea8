"""The real pictures that `leaf` learns from and is tested on: their sets, credits and splits."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Split = Literal["train", "val", "test"]

_GROUNDNUT = "Aishwarya and Padmanabha Reddy 2023, doi:10.17632/22p2vcbxfk.3; CC BY 4.0"
CREDITS = {
    "coffee_masks": "Esgario, Krohling and Ventura, github.com/esgario/lara2018; MIT",
    "plantdoc_lesions": "images from PlantDoc, Singh et al. 2020, gathered from the web; CC BY 4.0. Masks by "
    "F. Alam 2021; CC0 by a second-hand citation. Pictures seen to carry a stock agency's mark are left out",
    "peanut_field": "Tran and Phan 2023, IEEE Access 11, github.com/ptdkhoa/Peanut-dataset; CC BY-SA 4.0",
    "ews_wheat": "Zenkl et al. 2022, doi:10.3929/ethz-b-000512332; CC BY-SA 4.0",
    "leaf_boxes": "Roboflow Universe, artificial-intelligence-82oex/detecting-diseases v6; CC BY 4.0",
    "peanut_canopy": _GROUNDNUT,
    "peanut_leaf": _GROUNDNUT,
    "bean": "Makerere AI Lab and NaCRRI, github.com/AI-Lab-Makerere/ibean; MIT",
    "blackgram": "Talasila et al. 2022, doi:10.1016/j.dib.2022.108725; CC BY 4.0",
    "maize": "PlantVillage, Hughes and Salathe 2015; CC0, first published under CC BY-SA 3.0",
    "citrus": "Rauf, Saleem, Lali et al. 2019, Data in Brief; CC BY 4.0",
    "deepweeds_ground": "Olsen et al. 2019, Scientific Reports 9:2058; CC BY 4.0",
}
"""Every set that is trained on."""
GRAPE = "grape"
"""The label of the crop that is left out whole."""

# Both lists of PlantDoc pictures are model-labelled, by looking.
_STOCK_MARKED = {71, 178, 190, 202, 257, 274, 276, 277, 356, 363, 365, 461, 471, 516, 538, 578, 579, 580, 587}
_STOCK_MARKED |= {*range(288, 297), *range(552, 562)}
_GRAPES = {312, 316, 317, 322, 332, 339, 340, 350, 362, 364, 367, 368, 369, 388, 391, 412, 417, 469, 470}
_GRAPES |= {472, 473, 474, 476, 477, 525, 529}
_RUN = 4
"""Neighbouring files may show one leaf, so they are split in runs of this many."""


@dataclass(frozen=True)
class Picture:
    """One file of a set. `label` is its authors' word for the whole picture, if they gave one."""

    source: str
    path: Path
    split: Split
    label: str = ""

    @property
    def name(self) -> str:
        return f"{self.source}-{self.path.stem}"

    @property
    def is_healthy(self) -> bool:
        return self.label.startswith("healthy")

    @property
    def mask_path(self) -> Path:
        return self.path.parent.parent / "masks" / f"{self.path.stem}.png"


def catalogue(data: Path) -> list[Picture]:
    """Every picture, with its split. `data` holds the folders `labelled` and `pictures`."""
    labelled, pictures = data / "labelled", data / "pictures"
    return [
        *_coffee(labelled / "coffee_masks"),
        *_plantdoc(labelled / "plantdoc_lesions"),
        *_peanut_field(labelled / "peanut_field"),
        *_wheat(labelled / "ews_wheat"),
        *_whole("leaf_boxes", labelled / "leaf_boxes" / "train", "train"),
        *_whole("leaf_boxes", labelled / "leaf_boxes" / "valid", "test"),
        *_whole("grape_black_rot", labelled / "grape_black_rot", "test", GRAPE),
        *_split_by_label([pictures / "peanut_canopy", pictures / "peanut_leaf"]),
        *_split_by_label([pictures / "bean"]),
        *(
            Picture(source, path, "train", label)
            for source in ("blackgram", "maize", "citrus", "deepweeds_ground")
            for path, label in _indexed(pictures / source, "label")
        ),
    ]


def _images(folder: Path) -> list[Path]:
    return sorted((folder / "images").glob("*.jpg"))


def _indexed(folder: Path, column: str) -> list[tuple[Path, str]]:
    with (folder / "index.csv").open(newline="") as file:
        return sorted((folder / "images" / f"{row['name']}.jpg", row[column]) for row in csv.DictReader(file))


def _whole(source: str, folder: Path, split: Split, label: str = "") -> list[Picture]:
    return [Picture(source, path, split, label) for path in _images(folder)]


def _coffee(folder: Path) -> Iterator[Picture]:
    for index, path in enumerate(_images(folder / "train")):
        yield Picture(folder.name, path, "val" if index // _RUN % 16 == 8 else "train")
    yield from _whole(folder.name, folder / "val", "test")


def _plantdoc(folder: Path) -> Iterator[Picture]:
    held_out: dict[int, Split] = {2: "test", 8: "test", 5: "val"}
    for path in _images(folder):
        number = int(path.stem)
        if number in _GRAPES:
            yield Picture(folder.name, path, "test", GRAPE)
        elif number not in _STOCK_MARKED:
            yield Picture(folder.name, path, held_out.get(number // _RUN % 13, "train"))


def _peanut_field(folder: Path) -> Iterator[Picture]:
    """These photos come in runs of ten with near copies among them, so four whole runs are the test."""
    for path in _images(folder):
        yield Picture(folder.name, path, "test" if int(path.stem) % 100 // 10 == 4 else "train")


def _wheat(folder: Path) -> Iterator[Picture]:
    for path, split in _indexed(folder, "split"):
        yield Picture(folder.name, path, "train" if split == "train" else "test")


def _split_by_label(folders: list[Path]) -> Iterator[Picture]:
    """Sets from one camera, split together in the order in which each label's pictures were taken."""
    held_out: dict[int, Split] = {1: "test", 4: "test", 7: "test", 9: "val"}
    rows = [row for folder in folders for row in _indexed(folder, "label")]
    for label in sorted({label for _, label in rows}):
        paths = sorted((path for path, each in rows if each == label), key=_number_in)
        for index, path in enumerate(paths):
            yield Picture(path.parent.parent.name, path, held_out.get(index // _RUN % 10, "train"), label)


def _number_in(path: Path) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", path.stem)]
