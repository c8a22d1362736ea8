"""One list of an image's objects, from what a detector saw in each of its tiles.

An object belongs to the core that holds its centre. But two tiles never give quite the same box, and neither
sees all of an object that is larger than the halo, so near a seam their sightings are matched first.
"""

from typing import NamedTuple

import numpy as np
import shapely

from geoleaf.core.card import ModelCard
from geoleaf.core.grid import Window
from geoleaf.core.objects import Detector, Objects
from geoleaf.core.observation import Lesions
from geoleaf.core.scene import Image
from geoleaf.core.threads import in_threads
from geoleaf.engine.detection import detect_around, no_objects, view_of
from geoleaf.engine.joining import Rim, matched
from geoleaf.engine.plan import Tile, plan_tiles
from geoleaf.engine.tile import TileResult, core_size

_OUTWARD = np.array([-1, -1, 1, 1])
_JITTER_PX = 4
"""How far two tiles may differ on where a box's side is."""
_CUT_WITHIN_PX = 2
_SAME_CLASS_IOU, _ANY_CLASS_IOU, _FRAGMENT_SHARE = 0.3, 0.5, 0.7


class _Sightings(NamedTuple):
    boxes: np.ndarray
    classes: np.ndarray
    confidence: np.ndarray
    areas_px: np.ndarray
    outlines: np.ndarray
    """None where there is none, or it will not be needed."""
    cores: np.ndarray
    cut: np.ndarray
    """Which sides of the box lie on an edge of the tile's view, past which the image goes on."""

    def where(self, chosen: np.ndarray) -> "_Sightings":
        return _Sightings(*(field[chosen] for field in self))

    @property
    def centres(self) -> np.ndarray:
        return (self.boxes[:, :2] + self.boxes[:, 2:]) / 2


class Detections:
    """Takes tiles in any order. `watched`, in the image's pixels, is where another raster may take over."""

    wants_confidence = False
    rim_reach_px = 3.0

    def __init__(
        self,
        card: ModelCard,
        image: Window,
        watched: shapely.Geometry | None = None,
        *,
        keep_outlines: bool = False,
    ) -> None:
        self._card, self._image, self._watched, self._keep_outlines = card, image, watched, keep_outlines
        self._seen: list[_Sightings] = []
        self.add_objects(image, no_objects(card))

    def add(self, tile: Tile, result: TileResult) -> None:
        if result.objects is not None:
            self.add_objects(tile.core, result.objects)

    def add_objects(self, core: Window, objects: Objects) -> None:
        objects = objects[box_areas(_common(objects.boxes, np.array(core.grown(_JITTER_PX)))) > 0]
        view = np.array(view_of(core, self._image, self._card))
        cut = (np.abs(objects.boxes - view) <= _CUT_WITHIN_PX) & (view != self._image)
        outlines = np.full(len(objects), None) if objects.outlines is None else objects.outlines
        kept = np.where(cut.any(axis=1) | self._keep_outlines, outlines, np.array(None))
        areas, cores = shapely.area(outlines), np.tile(core, (len(objects), 1))
        self._seen.append(
            _Sightings(objects.boxes, objects.classes, objects.confidence, areas, kept, cores, cut)
        )

    def objects(self) -> Objects:
        found = self._merged()
        outlines = found.outlines if self._card.task == "instance" else None
        return Objects(found.boxes, found.classes, found.confidence, outlines)

    def finish(self) -> tuple[Lesions, Rim]:
        """An object that still ends at the edge of a view has an unknown area."""
        found = self._merged()
        areas = np.where(found.cut.any(axis=1), np.nan, found.areas_px)
        lesions = Lesions(found.classes, found.confidence, areas, found.centres, found.boxes)
        if self._watched is None:
            return lesions, Rim(np.empty((0, 2)), np.empty(0, int))
        edges = shapely.boundary(shapely.box(*found.boxes.T))
        near = np.flatnonzero(shapely.intersects(self._watched, edges))
        points, owners = shapely.get_coordinates(shapely.segmentize(edges[near], 1), return_index=True)
        return lesions, Rim(points, near[owners])

    def _merged(self) -> _Sightings:
        seen = _Sightings(*map(np.concatenate, zip(*self._seen, strict=True)))
        seen = seen.where(np.lexsort((*seen.boxes.T, *seen.cores.T)))  # the order of arrival must not matter
        tiles = np.unique(seen.cores, axis=0, return_inverse=True)[1]
        groups = matched(tiles, self._pairs(seen, tiles))
        in_core = (seen.centres >= seen.cores[:, :2]) & (seen.centres < seen.cores[:, 2:])
        is_owned, is_cut = in_core.sum(axis=1) == 2, seen.cut.sum(axis=1) > 0
        order = np.lexsort((-seen.confidence, ~is_owned, is_cut, groups))
        _, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
        best = order[starts]
        found = seen.where(best)
        for group in np.flatnonzero(is_cut[best] & (sizes > 1)).tolist():
            _piece_together(seen.where(order[starts[group] : starts[group] + sizes[group]]), found, group)
        found = found.where(is_owned[best] | (sizes > 1))
        return found.where(np.lexsort(found.boxes[:, :2].T))

    def _pairs(self, seen: _Sightings, tiles: np.ndarray) -> np.ndarray:
        """Sightings from two tiles that could be one object, the likeliest first."""
        near = np.flatnonzero(((seen.boxes - seen.cores) * _OUTWARD > -2 * _JITTER_PX).any(axis=1))
        grown = seen.boxes + _OUTWARD * np.where(seen.cut, _CUT_WITHIN_PX + 1, 0)
        shapes = shapely.box(*grown[near].T)
        pairs = near[shapely.STRtree(shapes).query(shapes)]
        pairs = pairs[:, tiles[pairs[0]] < tiles[pairs[1]]]
        # Boxes are compared only where both tiles could see them.
        views = seen.cores[pairs] + _OUTWARD * (self._card.margin_px + 1)
        boxes = _common(grown[pairs], _common(*views))
        shared, areas = box_areas(_common(*boxes)), box_areas(boxes)
        overlap = shared / np.maximum(areas.sum(axis=0) - shared, 1e-9)
        runs_on = (seen.cut[pairs] & ((views[::-1] - views) * _OUTWARD > 0)).any(axis=2)
        is_fragment = runs_on.all(axis=0) | (runs_on & (shared >= _FRAGMENT_SHARE * areas)).any(axis=0)
        is_alike = np.equal(*seen.classes[pairs])
        is_one = (overlap >= np.where(is_alike, _SAME_CLASS_IOU, _ANY_CLASS_IOU)) | is_alike & is_fragment
        order = np.lexsort((-overlap, ~is_alike))
        return pairs.T[order[(is_one & (shared > 0))[order]]]


def find_objects(
    image: Image, detector: Detector, *, workers: int | None = None, min_confidence: float | None = None
) -> Objects:
    """The objects of a whole image, as scoring finds them."""
    size = core_size(detector, image.window)
    cores = [tile.core for tile in plan_tiles(image.window, np.array([shapely.box(*image.window)]), size)]
    found = Detections(detector.card, image.window, keep_outlines=True)
    results = in_threads(lambda core: detect_around(image, detector, core, min_confidence), cores, workers)
    for core, (objects, _) in zip(cores, results, strict=True):
        found.add_objects(core, objects)
    return found.objects()


def _piece_together(pieces: _Sightings, found: _Sightings, row: int) -> None:
    """Make a row of `found` the union of pieces, none of which is the whole object."""
    reach = pieces.boxes * _OUTWARD
    found.boxes[row] = reach.max(axis=0) * _OUTWARD
    found.cut[row] = (pieces.cut | (reach < reach.max(axis=0) - _JITTER_PX)).all(axis=0)
    found.confidence[row] = pieces.confidence.max()
    found.classes[row] = pieces.classes[pieces.confidence.argmax()]
    if pieces.outlines[0] is not None:
        found.outlines[row] = shapely.union_all(shapely.make_valid(pieces.outlines))
        found.areas_px[row] = found.outlines[row].area


def _common(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.minimum(one * _OUTWARD, other * _OUTWARD) * _OUTWARD


def box_areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).clip(min=0).prod(axis=-1)
