"""Turning Mask R-CNN's small masks into outlines."""

import contourpy
import numpy as np
import shapely

# torchvision cuts its training masks with pixel centres on whole numbers, and ours are on halves.
_MASK_SHIFT_PX = 0.5
_TOLERANCE_PX = 0.05


def outline_of(chances: np.ndarray, box: np.ndarray, size_px: tuple[int, int]) -> shapely.Geometry:
    """Outline the likelier-than-not part of a square mask that spans `box`, in a picture of this size.

    An object that was found has some extent, so a mask that is unsure everywhere gives its likeliest part.
    """
    cells = len(chances)
    steps = np.concatenate([[0], np.arange(cells) + 0.5, [cells]]) / cells
    x, y = (box[axis] + steps * (box[axis + 2] - box[axis]) + _MASK_SHIFT_PX for axis in (0, 1))
    contours = contourpy.contour_generator(x, y, np.pad(chances, 1, "edge"), fill_type="OuterOffset")
    level = 0.5 if chances.max() > 0.55 else chances.max() / 2
    pieces = [
        np.split(points, starts[1:-1]) for points, starts in zip(*contours.filled(level, 2), strict=True)
    ]
    whole = shapely.MultiPolygon([(rings[0], rings[1:]) for rings in pieces]).simplify(_TOLERANCE_PX)
    inside = shapely.make_valid(whole, method="structure", keep_collapsed=False) & shapely.box(0, 0, *size_px)
    polygons = [part for part in shapely.get_parts(inside) if part.area]
    if not polygons:
        return shapely.box(*box)
    return polygons[0] if len(polygons) == 1 else shapely.MultiPolygon(polygons)
