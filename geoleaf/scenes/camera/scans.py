"""The scale of a flatbed scan, from its dots per inch."""

import math

from geoleaf.scenes.camera.metadata import Metadata

_INCH_M = 0.0254
_PAGES_M = [(0.210, 0.297), (0.216, 0.279), (0.216, 0.297), (0.216, 0.356), (0.297, 0.420), (0.279, 0.432)]
"""A4, Letter, the whole glass of a scanner for both, Legal, A3 and Tabloid."""
_PAGE_TOLERANCE = 0.015
_LEAST_DPI = 99
"""Screens' 72 and 96 are what programs write when they know none."""


def scan_gsd_m(tags: Metadata) -> float | None:
    """Return the size of a pixel, if the picture is a whole page at its stated dots per inch.

    Photos carry a resolution too, and a resized scan keeps its old one, so the tag alone shows nothing.
    """
    if tags.text("FocalLength", "FocalLengthIn35mmFilm", "ExposureTime", "FNumber") or not tags.dpi:
        return None
    across, down = tags.dpi
    if not (across >= _LEAST_DPI and math.isclose(across, down, rel_tol=0.001)):
        return None
    gsd_m = _INCH_M / across
    short_m, long_m = (side * gsd_m for side in sorted(tags.size))
    misfit = min(max(abs(short_m / width - 1), abs(long_m / length - 1)) for width, length in _PAGES_M)
    return gsd_m if misfit <= _PAGE_TOLERANCE else None
