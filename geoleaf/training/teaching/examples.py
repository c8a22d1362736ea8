"""The pixels that a scribble teaches from: some under it, and some of its surroundings."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from geoleaf.core.card import ModelCard
from geoleaf.core.grid import Window
from geoleaf.core.scene import Image
from geoleaf.core.segmenter import Segmenter
from geoleaf.models.taught.features import Described, Features, describe_pixels, taught_halo_px

_MOST_PIXELS = 100
"""Taken from under one scribble."""
_PIXELS_AROUND = 300
"""Taken from the tiles that it lies on."""
_MOST_TILES = 6
"""Read for one scribble, however large."""
_TILE_PX = 512
_TRIES = 60


class Example(NamedTuple):
    """What one scribble shows."""

    marked: Features
    around: Features
    """A fair sample of the picture round it, of which nothing is known but the base model's answer."""
    allowed: int
    """A bit for each class that the marked pixels may be."""
    group: str
    """Its plot or photo. The scribbles of one group are held out together."""


class Marked(NamedTuple):
    """The marked pixels of several examples, end to end. Each array has an entry for each pixel."""

    pixels: Features
    scribble: np.ndarray
    """The number of its example."""
    allowed: np.ndarray
    shares: np.ndarray
    """How much of its scribble it is."""

    @property
    def is_mistake(self) -> np.ndarray:
        return self.allowed >> self.pixels.base & 1 == 0


def all_marked(examples: Sequence[Example]) -> Marked:
    sizes = np.array([len(each.marked.base) for each in examples])
    scribble = np.repeat(np.arange(len(examples)), sizes)
    allowed = np.array([each.allowed for each in examples])
    return Marked(
        joined([each.marked for each in examples]), scribble, allowed[scribble], 1 / sizes[scribble]
    )


def read_with_halo(
    image: Image, window: Window, card: ModelCard
) -> tuple[np.ndarray, tuple[slice, slice], np.ndarray]:
    """Read a window as scoring shows it to a taught model. Also give its place in that, and its mask."""
    padded = window.grown(taught_halo_px(card)).snapped(card.stride_px)
    real = padded.clipped(image.window)
    rgb, valid = image.read(real)
    rows = (real.y0 - padded.y0, padded.y1 - real.y1)
    columns = (real.x0 - padded.x0, padded.x1 - real.x1)
    rgb = np.pad(rgb, (rows, columns, (0, 0)), mode="symmetric")
    return rgb, window.slices(padded), valid[window.slices(real)]


def describe_window(image: Image, window: Window, base: Segmenter) -> tuple[Described, np.ndarray]:
    """Give a window's features, and which of its pixels are valid."""
    rgb, part, valid = read_with_halo(image, window, base.card)
    pixels, wanted = describe_pixels(rgb, base, part)
    return pixels.part(*wanted), valid


def sample_shapes(
    image: Image, shapes: Sequence[shapely.Geometry], base: Segmenter
) -> list[tuple[Features, Features] | None]:
    """Give the pixels under and round each point, line or polygon, or None if it marks no valid pixel."""
    by_tile: dict[Window, list[tuple[int, np.ndarray, int]]] = defaultdict(list)
    for number, shape in enumerate(shapes):
        xy = _chosen_pixels(shape, image.window)
        tiles, of_pixel = np.unique(_tiles_under(xy, image.window), axis=0, return_inverse=True)
        places = np.random.default_rng(0).permutation(len(tiles))[:_MOST_TILES]
        for place in places:
            own = xy[of_pixel.ravel() == place]
            by_tile[Window(*tiles[place].tolist())].append((number, own, _PIXELS_AROUND // len(places)))
    found: dict[int, list[tuple[Features, Features]]] = defaultdict(list)
    for tile, parts in sorted(by_tile.items()):
        features, valid = describe_window(image, tile, base)
        for number, xy, count in parts:
            # Seeded by the scribble, so that each draws its own pixels, whatever is drawn beside it.
            around = np.random.default_rng(xy[0]).integers(tile[:2], tile[2:], (count, 2))
            marked, unmarked = (_valid_at(each - tile[:2], features, valid) for each in (xy, around))
            if len(marked.base):
                found[number].append((marked, unmarked))
    return [_both_joined(found[number]) if number in found else None for number in range(len(shapes))]


def joined(parts: Sequence[Features]) -> Features:
    """Put flat pixels end to end."""
    return Features(*map(np.hstack, zip(*parts, strict=True)))


def _both_joined(pairs: list[tuple[Features, Features]]) -> tuple[Features, Features]:
    return joined([marked for marked, _ in pairs]), joined([around for _, around in pairs])


def _valid_at(xy: np.ndarray, features: Described, valid: np.ndarray) -> Features:
    x, y = xy[valid[xy[:, 1], xy[:, 0]]].T
    return features.at(y, x)


def _tiles_under(xy: np.ndarray, whole: Window) -> np.ndarray:
    """Give the corners of each pixel's tile. Tiles divide the image evenly, so that none is a sliver."""
    size = np.array(whole[2:])
    sides = -(-size // np.maximum(np.rint(size / _TILE_PX).astype(np.int64), 1))
    corners = xy // sides * sides
    return np.hstack([corners, np.minimum(corners + sides, size)])


def _chosen_pixels(shape: shapely.Geometry, whole: Window) -> np.ndarray:
    """Give the columns and rows of a seeded choice of the pixels that a shape marks."""
    rng = np.random.default_rng(0)
    shape = shapely.intersection(shape, shapely.box(*whole))
    if shape.is_empty:
        return np.empty((0, 2), np.int64)
    if shape.area:
        xy = _centres_within(shape, rng)
    else:
        xy = shapely.get_coordinates(shapely.segmentize(shape, max(1, shape.length / _MOST_PIXELS)))
    pixels = np.unique(np.floor(xy).astype(np.int64).clip(0, np.subtract(whole[2:], 1)), axis=0)
    return rng.permutation(pixels)[:_MOST_PIXELS]


def _centres_within(shape: shapely.Geometry, rng: np.random.Generator) -> np.ndarray:
    """Draw pixel centres in a polygon. One that is smaller than a pixel marks the pixel that it lies in."""
    shapely.prepare(shape)
    low, high = np.reshape(shape.bounds, (2, 2))
    centres = np.floor(rng.uniform(low, high, (_TRIES * _MOST_PIXELS, 2))) + 0.5
    inside = centres[shapely.contains_xy(shape, *centres.T)]
    return inside if len(inside) else shapely.get_coordinates(shape.representative_point())
