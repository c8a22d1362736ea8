"""The point of each shape at which to write its name and to which to send a visitor."""

import numpy as np
import shapely

_SEARCH_STEPS = 400


def middles(shapes: np.ndarray) -> np.ndarray:
    """Return a point well inside each shape.

    It is the centroid, unless that lies outside or near the edge, as in a plot of two parts or an L. Then it
    is the centre of the largest circle that fits.
    """
    points = shapely.centroid(shapes)
    is_intricate = (shapely.get_num_coordinates(shapes) > 5) & (shapely.area(shapes) > 0)
    for row in np.flatnonzero(is_intricate):
        shape = shapes[row]
        centroid = points[row]
        # A long strip's middle is area / perimeter from its edge, so this asks for half of that.
        clearance = shape.area / shape.length / 2
        if not (shapely.intersects(shape, centroid) and shape.boundary.distance(centroid) > clearance):
            radius = shapely.maximum_inscribed_circle(shape, shape.length / _SEARCH_STEPS)
            points[row] = shapely.get_point(radius, 0)
    return points
