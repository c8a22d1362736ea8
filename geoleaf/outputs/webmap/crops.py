"""A close-up of each plot's worst spot, beside the same pixels classified."""

import math
import threading
from typing import NamedTuple, Protocol

import cv2
import numpy as np
import shapely

from geoleaf.core.card import NOT_MEASURED, ModelCard
from geoleaf.core.grid import Window
from geoleaf.core.scene import Image
from geoleaf.core.threads import default_workers, in_threads
from geoleaf.outputs.palette import class_colours
from geoleaf.outputs.webmap.pictures import Crop, Subject, encode_classes, encode_imagery

MAX_CROPS = 1000
SEARCH_PIXELS = 200_000_000
"""The most that is searched in one image. Past that, each plot is searched in evenly spread parts."""
_LARGEST_PX, _SMALLEST_PX = 256, 64
_ALL_CROPS_PIXELS = 10_000_000
_CELLS = 4
"""A spot is found to within this fraction of its side."""
_SEARCH_SIDE = 4
"""A plot is read in pieces this many crops wide."""
_SKIM_STEP = 2
_SKIMMED_FROM_PX = 100_000
"""A larger plot is first searched in every `_SKIM_STEP`th row and column, which is far less to read."""
_QUALITY = 80
_MOST_THREADS = 4


class ReadClasses(Protocol):
    """Gives a window's classes, in every `step`th row and column."""

    def __call__(self, window: Window, step: int = 1, /) -> np.ndarray: ...


class Target(NamedTuple):
    """Something to take a close-up of. `concern` runs from 0 for healthy to 1."""

    subject: Subject
    name: str
    shape: shapely.Geometry
    concern: float


class _Spot(NamedTuple):
    target: Target
    window: Window
    share: float


class _Kept(NamedTuple):
    concern: float
    spot_share: float
    imagery: bytes
    classes: bytes


KeptCrops = dict[tuple[Subject, str], _Kept]


class _Search(NamedTuple):
    """Some pieces of one shape, in which to look for a square of this side."""

    read: ReadClasses
    shape: shapely.Geometry
    within: Window
    pieces: list[Window]
    side: int

    def densest(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean weight, 0 to 1, and the centre of the square whose classes weigh most on the shape."""
        if self.shape.area >= _SKIMMED_FROM_PX:
            share, centre = self._densest_at(weights, _SKIM_STEP)
            if share > 0:
                return share, centre
        return self._densest_at(weights, 1)

    def _densest_at(self, weights: np.ndarray, step: int) -> tuple[float, np.ndarray]:
        cell, overlap = self.side // _CELLS, self.side - self.side // _CELLS
        best = (0.0, np.add(self.within[:2], self.within[2:]) / 2)
        for x0, y0, x1, y1 in self.pieces:
            piece = Window(x0, y0, x1 + overlap, y1 + overlap).clipped(self.within)
            weighed = cv2.LUT(self.read(piece, step), weights) & _mask(self.shape, piece, step)
            cells = _cell_sums(weighed, cell // step) / (255 * (cell // step) ** 2)
            shares = cv2.blur(cells, (_CELLS, _CELLS), borderType=cv2.BORDER_CONSTANT)
            if shares.max() > best[0]:
                # Of the squares that hold as much, the middle one has the spot at its centre.
                ties = np.argwhere(shares >= shares.max() * (1 - 1e-5))[:, ::-1]
                near = ties[np.abs(ties - ties[0]).max(axis=1) < _CELLS]
                best = (float(shares.max()), near.mean(axis=0) * cell + piece[:2])
            if best[0] > 0.999:
                break
        return best


class Crops:
    """Keeps the worst spot seen so far, encoded, of the `MAX_CROPS` worst targets, plots before images."""

    def __init__(self, card: ModelCard, expected: int) -> None:
        self._colours = class_colours(card)
        self._diseased = _weights(card, non_plant=0, healthy=0, infected=255, dead=255)
        self._leafy = _weights(card, non_plant=32, healthy=255, infected=255, dead=255)
        fair_side = math.sqrt(_ALL_CROPS_PIXELS / np.clip(expected, 1, MAX_CROPS))
        self._side_px = min(_LARGEST_PX, int(fair_side))
        self._kept: KeptCrops = {}
        self._lock = threading.Lock()

    def add(self, image: Image, read_classes: ReadClasses, targets: list[Target]) -> None:
        """Look at one image. Several threads may do so at once."""
        workers = min(len(targets), default_workers(), _MOST_THREADS)

        def find(target: Target) -> _Spot | None:
            return self._spot(image, read_classes, target, SEARCH_PIXELS / len(targets))

        def cut(spot: _Spot) -> _Kept | None:
            if not self._is_best((spot.target.subject, spot.target.name), spot.share):
                return None
            pair = self._cut(image, read_classes, spot.target.shape, spot.window)
            return _Kept(spot.target.concern, spot.share, *pair)

        # Both passes run from top to bottom, so that neighbours share the raster's cached blocks.
        found = in_threads(find, sorted(targets, key=lambda target: target.shape.bounds[1]), workers)
        spots = sorted(filter(None, found), key=lambda spot: spot.window.y0)
        for spot, kept in zip(spots, in_threads(cut, spots, workers), strict=True):
            if kept:
                self._keep((spot.target.subject, spot.target.name), kept)

    @property
    def kept(self) -> KeptCrops:
        return self._kept

    def merge(self, others: KeptCrops) -> None:
        """Take what was kept of one image elsewhere, as if it had been looked at here."""
        for key, kept in others.items():
            if self._is_best(key, kept.spot_share):
                self._keep(key, kept)

    def finish(self) -> tuple[list[Crop], dict[str, bytes]]:
        """The crops, worst first, and their files."""
        crops: list[Crop] = []
        files: dict[str, bytes] = {}
        for number, (subject, name) in enumerate(sorted(self._kept, key=self._priority)):
            kept = self._kept[subject, name]
            crops.append(crop := Crop(subject=subject, name=name, number=number))
            files |= {crop.imagery: kept.imagery, crop.classes: kept.classes}
        return crops, files

    def _spot(self, image: Image, read: ReadClasses, target: Target, most_pixels: float) -> _Spot | None:
        within = Window.around(*target.shape.bounds).clipped(image.window)
        if within.is_empty:
            return None
        side = self._side_for(target.shape)
        pieces = _spread(within, target.shape, side * _SEARCH_SIDE, most_pixels)
        search = _Search(read, target.shape, within, pieces, side)
        if target.concern > 0:
            share, centre = search.densest(self._diseased)
            if share > 0:
                return _Spot(target, _square_at(centre, side, within, image.window), share)
        _, centre = search.densest(self._leafy)  # a spotless plot shows its canopy
        return _Spot(target, _square_at(centre, side, within, image.window), 0.0)

    def _side_for(self, shape: shapely.Geometry) -> int:
        """Not much wider than the plot, or the close-up would be of its neighbours."""
        breadth = 4 * shape.area / max(shape.length, 1)
        side = int(np.clip(breadth, _SMALLEST_PX, self._side_px))
        return side - side % (_CELLS * _SKIM_STEP)

    def _cut(
        self, image: Image, read: ReadClasses, shape: shapely.Geometry, at: Window
    ) -> tuple[bytes, bytes]:
        rgb, valid = image.read(at)
        classes = np.where(_mask(shape, at), read(at), np.uint8(NOT_MEASURED))
        rgba = np.dstack([rgb, valid * np.uint8(255)])
        if 2 * max(at.width, at.height) <= self._side_px:
            # WebP halves the resolution of colour, which would smear lesions a pixel or two wide.
            rgba = cv2.resize(rgba, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
        return encode_imagery(rgba, _QUALITY), encode_classes(classes, self._colours)

    def _is_best(self, key: tuple[Subject, str], spot_share: float) -> bool:
        earlier = self._kept.get(key)
        return earlier is None or spot_share > earlier.spot_share

    def _keep(self, key: tuple[Subject, str], new: _Kept) -> None:
        with self._lock:
            old = self._kept.get(key, new)
            better = max(old, new, key=lambda kept: kept.spot_share)
            self._kept[key] = better._replace(concern=max(old.concern, new.concern))
            if len(self._kept) > MAX_CROPS:
                del self._kept[max(self._kept, key=self._priority)]

    def _priority(self, key: tuple[Subject, str]) -> tuple[bool, float, float, str]:
        subject, name = key
        return subject != "plot", -self._kept[key].concern, -self._kept[key].spot_share, name


def _weights(card: ModelCard, **by_role: int) -> np.ndarray:
    """A look-up table from class numbers."""
    return np.pad(np.array([by_role[role] for role in card.roles], np.uint8), (0, 256 - len(card.roles)))


def _cell_sums(plane: np.ndarray, cell: int) -> np.ndarray:
    """Add up a plane of bytes in squares. The last row and column of them may be cut short."""
    padded = np.pad(plane, [(0, -len(plane) % cell), (0, 0)])
    bands = padded.reshape(-1, cell, plane.shape[1]).sum(axis=1, dtype=np.uint16)  # a cell is at most 64 px
    return np.add.reduceat(bands, range(0, plane.shape[1], cell), axis=1, dtype=np.int32)


def _spread(within: Window, shape: shapely.Geometry, side: int, most_pixels: float) -> list[Window]:
    """The pieces of a plot to search: all of them, or as many as the allowance pays for."""
    pieces = list(within.split(side))
    if len(pieces) > 1:
        touching = shapely.intersects(shape, shapely.box(*np.transpose(pieces)))
        pieces = [piece for piece, touches in zip(pieces, touching, strict=True) if touches]
    share = most_pixels / max(1, sum(piece.width * piece.height for piece in pieces))
    if share >= 1:
        return pieces
    count = math.ceil(share * len(pieces))
    return [pieces[int((k + 0.5) * len(pieces) / count)] for k in range(count)]


def _mask(shape: shapely.Geometry, window: Window, step: int = 1) -> np.ndarray:
    """Give 255 on the shape and 0 off it, to within a pixel, in every `step`th row and column."""
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(shape))]
    sixteenths = [((ring - window[:2] - 0.5).clip(-1e6, 1e6) * 16 / step).astype(np.int32) for ring in rings]
    mask = np.zeros(window.shape_at(step), np.uint8)
    return cv2.fillPoly(mask, sixteenths, (255,), shift=4) if sixteenths else mask


def _square_at(centre: np.ndarray, side: int, plot: Window, image: Window) -> Window:
    """A square round a point, moved to show as much of the plot as it can."""
    starts = []
    for at, low, high, end in zip(centre, plot[:2], plot[2:], image[2:], strict=True):
        start = (low + high - side) / 2 if high - low < side else np.clip(at - side / 2, low, high - side)
        starts.append(max(0, min(round(start), end - side)))
    return Window(starts[0], starts[1], starts[0] + side, starts[1] + side).clipped(image)
