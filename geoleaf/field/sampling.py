"""The first pass: a sample of an image's pixels, in patches spread over its plots."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import shapely

from geoleaf.core.grid import Window
from geoleaf.core.scene import ArrayImage, Image
from geoleaf.field.colour import CLIPPED_FROM, LINEAR, NOISE_FLOOR, Tone
from geoleaf.field.plot_frames import REACH, PlotFrames

MOST_PIXELS = 240_000
"""Kept from one survey, however large."""
_READ_PER_KEPT = 48
_READ_WHOLE_BELOW_PX = 4_000_000
_MOST_PATCHES = 1200
_MOST_PLOTS = 3000
_PATCH_M = 1.0
_PATCH_RANGE_PX = (20, 160)
_CLUMP_M = 0.25
_CLUMP_PX = 6
_USUAL_GSD_M = 0.01


@dataclass(frozen=True)
class FieldSample:
    """Valid pixels of a survey. Every array has one row for each."""

    rgb: np.ndarray
    light: np.ndarray
    clump: np.ndarray
    """The number of the square, about as wide as a plant, that it lies in."""
    plot: np.ndarray
    """The number of the nearest plot, or -1 if none is near."""
    place: np.ndarray
    """Along and across that plot, whose edges are at -1 and 1."""

    def __len__(self) -> int:
        return len(self.light)

    @property
    def clipped(self) -> np.ndarray:
        return self.rgb >= CLIPPED_FROM

    @functools.cached_property
    def tone(self) -> Tone:
        return Tone.of(self.light + NOISE_FLOOR)

    @functools.cached_property
    def in_plots(self) -> np.ndarray:
        """Which pixels lie in a plot; all of them if there are no plots."""
        inside = (self.plot >= 0) & (np.maximum(*np.abs(self.place).T) <= 1)
        return inside if inside.any() else np.ones(len(self), bool)

    def where(self, chosen: np.ndarray) -> "FieldSample":
        rows = np.arange(len(self))[chosen]  # `take` is several times faster than indexing rows
        return FieldSample(*(getattr(self, each.name).take(rows, axis=0) for each in fields(self)))


def pooled(samples: Sequence[FieldSample]) -> FieldSample:
    """The samples of several images as one, in which their clumps and plots stay apart."""
    renumbered = []
    starts = dict.fromkeys(("clump", "plot"), 0)
    for sample in samples:
        numbers = {name: getattr(sample, name) for name in starts}
        moved = {name: np.where(each < 0, each, each + starts[name]) for name, each in numbers.items()}
        renumbered.append(replace(sample, **moved))
        starts = {name: starts[name] + int(each.max(initial=-1)) + 1 for name, each in numbers.items()}
    columns = ([getattr(sample, each.name) for sample in renumbered] for each in fields(FieldSample))
    return FieldSample(*map(np.concatenate, columns))


def patch_side_px(gsd_m: float | None) -> int:
    return int(np.clip(_PATCH_M / (gsd_m or _USUAL_GSD_M), *_PATCH_RANGE_PX))


def sample_image(
    image: Image,
    gsd_m: float | None = None,
    plots: np.ndarray | None = None,
    most_pixels: int = MOST_PIXELS,
) -> FieldSample:
    """Sample an image in and round `plots`, which are shapes in its pixels, or else all over.

    The sample depends on the image and the plots alone, so tiles and workers cannot change what is learned.
    """
    frames = PlotFrames(np.empty(0, object) if plots is None else plots, image.window)
    side = patch_side_px(gsd_m)
    most_patches = min(_MOST_PATCHES, max(1, most_pixels * _READ_PER_KEPT // side**2))
    windows = _patches(image.window, frames, side, most_patches)
    stride = math.ceil(math.sqrt(sum(each.width * each.height for each in windows) / most_pixels))
    parts = list(_read(image, windows, stride))
    rgb = np.concatenate([colours for colours, _ in parts])
    xy = np.concatenate([points for _, points in parts])
    clump_px = min(side, max(_CLUMP_PX, 3 * stride, round(_CLUMP_M / (gsd_m or _USUAL_GSD_M))))
    plot, place = frames.locate(xy + 0.5)
    column, row = (xy // clump_px).T
    clump = np.unique(row * image.window.width + column, return_inverse=True)[1]
    return FieldSample(rgb, LINEAR[rgb], clump, plot, place)


def _patches(whole: Window, frames: PlotFrames, side: int, most: int) -> list[Window]:
    """Cells of a lattice, row by row: all that are near plots, or a seeded choice of them."""
    rng = np.random.default_rng(0)
    across = math.ceil(whole.width / side)
    if len(frames):
        some = rng.permutation(len(frames))[:_MOST_PLOTS]
        boxes = shapely.bounds(frames.surroundings(some, REACH)).clip(0, np.subtract(whole[2:] * 2, 1))
        cells = np.unique(
            np.concatenate([_cells(box, across, most, rng) for box in boxes.astype(int) // side])
        )
    else:
        last = (across - 1, (whole.height - 1) // side)
        cells = np.unique(_cells(np.array([0, 0, *last]), across, most, rng))
    if len(cells) > most:
        cells = np.sort(rng.choice(cells, most, replace=False))
    corners = zip((cells % across * side).tolist(), (cells // across * side).tolist(), strict=True)
    return [Window(x, y, x + side, y + side).clipped(whole) for x, y in corners]


def _cells(box: np.ndarray, across: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """The numbers of up to `most` cells in a box, whose last column and row are included."""
    width, height = box[2:] - box[:2] + 1
    count = width * height
    chosen = np.arange(count) if count <= most else rng.choice(count, most, replace=False)
    return (box[1] + chosen // width) * across + box[0] + chosen % width


def _read(image: Image, windows: Sequence[Window], stride: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The colours and positions of every `stride`-th valid pixel of each window."""
    corners = np.array(windows)
    held = Window(*corners[:, :2].min(axis=0).tolist(), *corners[:, 2:].max(axis=0).tolist())
    if held.width * held.height <= _READ_WHOLE_BELOW_PX:
        image = ArrayImage(*image.read(held))
    else:
        held = image.window
    for window in windows:
        rows, columns = window.slices(held)
        rgb, valid = image.read(Window(columns.start, rows.start, columns.stop, rows.stop))
        y, x = np.nonzero(valid[::stride, ::stride])
        yield rgb[y * stride, x * stride], np.column_stack([x, y]) * stride + window[:2]
