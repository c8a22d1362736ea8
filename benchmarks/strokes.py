"""Brush strokes and clicks simulated from a picture's mask."""

import cv2
import numpy as np
import shapely

_STROKES_PER_CLASS = 4
_CLICKS_PER_CLASS = 10
_STEPS = 12
_STEP_PX = 3
_RADIUS_PX = 1.5


def simulate_clicks(mask: np.ndarray, rng: np.random.Generator) -> list[tuple[int, shapely.Geometry]]:
    """Return each click's class and place. They lie anywhere in their class, clear of its edge."""
    clicks = []
    for value in np.unique(mask):
        inside = cv2.erode((mask == value).view(np.uint8), np.ones((5, 5)), borderValue=0)
        places = rng.permutation(np.argwhere(inside))[:_CLICKS_PER_CLASS, ::-1] + 0.5
        clicks += [(int(value), shapely.Point(place)) for place in places]
    return clicks


def simulate_strokes(
    mask: np.ndarray, rng: np.random.Generator, aim: np.ndarray | None = None
) -> list[tuple[int, shapely.Geometry]]:
    """Return each stroke's class and outline. Each wanders within its class, and keeps clear of the edge.

    They start anywhere, or only on the pixels that `aim` marks, as a user starts on the model's mistakes.
    """
    strokes = []
    for value in np.unique(mask):
        inside = cv2.erode((mask == value).view(np.uint8), np.ones((3, 3)), borderValue=0)
        starts = np.argwhere(inside if aim is None else inside & aim)[:, ::-1] + 0.5
        for start in rng.permutation(starts)[:_STROKES_PER_CLASS]:
            path = [start]
            heading = rng.uniform(0, 2 * np.pi)
            for _ in range(_STEPS):
                heading += rng.normal(0, 0.5)
                ahead = path[-1] + _STEP_PX * np.array([np.cos(heading), np.sin(heading)])
                x, y = ahead.astype(int).clip(0, np.subtract(mask.shape[::-1], 1))
                if inside[y, x]:
                    path.append(ahead)
            strokes.append((int(value), shapely.LineString([start, *path]).buffer(_RADIUS_PX)))
    return strokes
