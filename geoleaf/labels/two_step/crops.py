"""The pieces of a picture that workers see, and the same with their outlines for the report."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from geoleaf.core.grid import Window
from geoleaf.labels.pictures import read_picture
from geoleaf.labels.two_step.batch import Lesion, MarkedPicture, Task

Colour = tuple[int, int, int]
LINE_COLOUR: Colour = (255, 0, 0)
_PIXELS_PER_STROKE = 300
_FRACTION_BITS = 4


def write_crops(picture: MarkedPicture, padding_px: int, folder: Path) -> None:
    """Write each lesion's crop, with its own line alone and no tags that would locate the field."""
    if not picture.lines:
        return
    rgb = read_picture(picture.path)
    for lesion in picture.lesions:
        crop = Image.fromarray(drawn_crop(rgb, lesion, lesion.window(padding_px)))
        crop.save(folder / Task(lesion.id, padding_px).file_name, quality=92, subsampling=0)


def drawn_crop(
    rgb: np.ndarray, lesion: Lesion, window: Window, polygons: Iterable[tuple[np.ndarray, Colour]] = ()
) -> np.ndarray:
    """Draw the lesion's line and any polygons, given in the picture's pixels, on a window of it."""
    crop = rgb[window.y0 : window.y1, window.x0 : window.x1].copy()
    stroke_px = max(1, round(max(window.width, window.height) / _PIXELS_PER_STROKE))
    for points, colour in [*polygons, (np.reshape(lesion.line, (2, 2)), LINE_COLOUR)]:
        # OpenCV puts a pixel's centre on whole numbers.
        fixed = ((points - window[:2] - 0.5) * (1 << _FRACTION_BITS)).round().astype(np.int32)
        cv2.polylines(crop, [fixed], True, colour, stroke_px, cv2.LINE_8, _FRACTION_BITS)
    return crop
