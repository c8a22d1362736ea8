"""The consensus as a data set: each picture, its mask, and what the mask's numbers claim."""

import itertools
import os
import shutil
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path

import numpy as np
from PIL import Image

from geoleaf.core.grid import Window
from geoleaf.labels.description import DESCRIPTION_FILE, DESCRIPTION_FORMAT
from geoleaf.labels.entries import split_named
from geoleaf.labels.two_step.agreement import Verdict
from geoleaf.labels.two_step.answers import filled
from geoleaf.labels.two_step.batch import MarkedPicture

PICTURE_FOLDER = "images"
MASK_FOLDER = "masks"
_REACH = 1.25
"""No part of a lesion is further from either end of its long axis than its length. Lines fall short."""


class Value(IntEnum):
    not_lesion = 0
    lesion = 1
    outvoted = 2
    unlabelled = 255


_NOT_A_LESION = "non_plant/healthy/dead"
_MEANINGS = {
    Value.not_lesion: (_NOT_A_LESION, "in no outline; nobody said whether it is soil or leaf"),
    Value.lesion: ("infected", "in most of a lesion's outlines"),
    Value.outvoted: (_NOT_A_LESION, "in fewer than half of them"),
    Value.unlabelled: ("unlabelled", "round a lesion that was not settled, or a tied vote"),
}
_COLOURS = {Value.lesion: (255, 0, 0), Value.outvoted: (90, 0, 0), Value.unlabelled: (160, 160, 160)}


def paint_mask(picture: MarkedPicture, verdicts: Sequence[Verdict]) -> np.ndarray:
    """Paint a picture's mask: agreed lesions over doubt, and doubt over all that is not a lesion."""
    whole = Window(0, 0, *picture.size)
    mask = np.zeros((whole.height, whole.width), np.uint8)
    for verdict in verdicts:
        if not verdict.is_whole:
            window, near = _surroundings(verdict, whole)
            _paint(mask[window.slices(whole)], near, Value.unlabelled)
        if verdict.agreeing:
            window = verdict.compared.window
            n_voters = len(verdict.agreeing)
            votes = sum(filled(each.polygons, window).view(np.uint8) for each in verdict.agreeing)
            part = mask[window.slices(whole)]
            _paint(part, (part == Value.not_lesion) & (votes > 0), Value.outvoted)
            _paint(part, np.asarray(votes == n_voters / 2), Value.unlabelled)
            _paint(part, np.asarray(votes > n_voters / 2), Value.lesion)
    return mask


def dataset_names(pictures: Sequence[MarkedPicture]) -> list[Path]:
    """Name the pictures so that no two masks share a name. A `train`, `val` or `test` folder is kept."""
    levels = zip(*(each.path.parent.parts for each in pictures), strict=False)
    common = len(list(itertools.takewhile(lambda level: len(set(level)) == 1, levels)))
    names = []
    taken = set()
    for each in pictures:
        folders = each.path.parent.parts[common:]
        stem = wanted = "_".join([*folders, each.path.stem]).replace(os.sep, "").replace(":", "")
        copy = 1
        while stem.casefold() in taken:
            copy += 1
            stem = f"{wanted}-{copy}"
        taken.add(stem.casefold())
        names.append(Path(split_named(folders) or "", stem + each.path.suffix))
    return names


def write_labelled(picture: MarkedPicture, verdicts: Sequence[Verdict], name: Path, folder: Path) -> set[int]:
    """Copy a picture, write its mask, and return the numbers in that."""
    mask = Image.fromarray(paint_mask(picture, verdicts))
    mask.putpalette([part for number in range(256) for part in _palette_colour(number)])
    copy = folder / PICTURE_FOLDER / name
    target = folder / MASK_FOLDER / name.with_suffix(".png")
    for path in (copy, target):
        path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(picture.path, copy)
    mask.save(target, compress_level=3)
    return {number for number, count in enumerate(mask.histogram()) if count}


def write_description(present: set[int], gsd_m: float | None, folder: Path) -> None:
    """Write `dataset.toml`. Lesions are always listed, so that a set with none is refused as empty."""
    lines = [f"format_version = {DESCRIPTION_FORMAT}"]
    lines += [f'gsd = "{gsd_m * 1000:.6f}mm"'] if gsd_m else []
    lines += ["", "[classes]"]
    for value, (meaning, remark) in _MEANINGS.items():
        if value in present | {Value.lesion}:
            lines.append(f'{value.value} = "{meaning}"  # {remark}')
    (folder / DESCRIPTION_FILE).write_text("\n".join(lines) + "\n", encoding="utf-8")


def _palette_colour(number: int) -> tuple[int, ...]:
    return next((colour for value, colour in _COLOURS.items() if value == number), (0, 0, 0))


def _paint(part: np.ndarray, where: np.ndarray, value: Value) -> None:
    part[where & (part != Value.lesion)] = value


def _surroundings(verdict: Verdict, whole: Window) -> tuple[Window, np.ndarray]:
    """Mark all that a lesion could cover: its crop and, as a round one may be wider, all within reach."""
    line = verdict.lesion.line
    crop = verdict.compared.window
    reach_px = _REACH * line.length_px
    window = crop.grown(int(reach_px) + 1).clipped(whole)
    y, x = np.ogrid[window.y0 : window.y1, window.x0 : window.x1]
    near = np.ones((window.height, window.width), bool)
    for end_x, end_y in (line[:2], line[2:]):
        near &= (x + 0.5 - end_x) ** 2 <= reach_px**2 - (y + 0.5 - end_y) ** 2
    near[crop.slices(window)] = True
    return window, near
