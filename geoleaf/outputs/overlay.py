"""A photo or a frame beside what the model made of it."""

import math
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont

from geoleaf.core.card import NOT_MEASURED, ModelCard
from geoleaf.outputs.palette import class_colours, to_rgb

_PANEL_PX = 1200
_LEGEND_PX = 34
_MARGIN_PX = 10
_SWATCH_PX = 22
_LEFT_OUT = (190, 60, 220)
_OPACITY = {"non_plant": 0.75, "healthy": 0.45, "infected": 0.9, "dead": 0.9}
_OBJECT_OPACITY = {"instance": 0.6, "detect": 1.0}
"""A detector's classes are only the edges of its boxes."""


def write_overlay(
    rgb: np.ndarray,
    classes: np.ndarray,
    card: ModelCard,
    outlines: Iterable[shapely.Geometry],
    path: Path,
    numbered: Iterable[np.ndarray] = (),
) -> None:
    """Write a picture beside its classes, which cover it at any scale.

    `outlines`, and the points that are `numbered` from 1, are in the picture's own pixels.
    """
    scale = min(1.0, _PANEL_PX / max(rgb.shape[:2]))
    size = max(1, round(rgb.shape[1] * scale)), max(1, round(rgb.shape[0] * scale))
    plain = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    legend = dict(zip(card.class_names, map(to_rgb, class_colours(card)), strict=True))
    colours, opacities = np.zeros((256, 3), np.uint8), np.zeros(256, np.float32)
    colours[: len(legend)], opacities[: len(legend)] = (
        list(legend.values()),
        [_OPACITY[r] for r in card.roles],
    )
    if card.finds_objects:
        opacities[: len(legend)] = [0.0] + [_OBJECT_OPACITY[card.task]] * (len(legend) - 1)
        del legend[card.class_names[0]]
    colours[NOT_MEASURED], opacities[NOT_MEASURED] = _LEFT_OUT, 0.7
    small: np.ndarray = cv2.resize(classes, size, interpolation=cv2.INTER_NEAREST_EXACT)
    tinted = cv2.blendLinear(colours[small], plain, opacities[small], 1 - opacities[small])
    rings = shapely.get_rings(shapely.get_parts(np.array(list(outlines), object)))
    lines = [(shapely.get_coordinates(ring) * scale).astype(np.int32) for ring in rings]
    for panel in (plain, tinted):
        cv2.polylines(panel, lines, True, (255, 255, 255), 2, cv2.LINE_AA)
    strip = _legend_strip(legend | {"left out": _LEFT_OUT}, 2 * size[0])
    sheet = Image.new("RGB", (strip.width, size[1] + strip.height), "white")
    sheet.paste(strip, (0, size[1]))
    sheet.paste(Image.fromarray(np.hstack([plain, tinted])))
    _draw_numbers(sheet, [point * scale + (size[0], 0) for point in numbered])
    path.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(path, quality=82)


def _draw_numbers(sheet: Image.Image, points: list[np.ndarray]) -> None:
    draw = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(22)
    for number, (x, y) in enumerate(points, 1):
        draw.text((x, y), str(number), "white", font, anchor="mm", stroke_width=3, stroke_fill="black")


def _legend_strip(legend: dict[str, tuple[int, int, int]], width_px: int) -> Image.Image:
    """Draw the key to the colours, on as many lines as it needs. The strip widens for a longer name."""
    font = ImageFont.load_default(16)
    widths = [_SWATCH_PX + font.getlength(name) + _MARGIN_PX for name in legend]
    width_px = max(width_px, math.ceil(_MARGIN_PX + max(widths)))
    strip = Image.new("RGB", (width_px, len(legend) * _LEGEND_PX), "white")
    draw = ImageDraw.Draw(strip)
    x: float = _MARGIN_PX
    y = _LEGEND_PX // 2
    for (name, colour), width in zip(legend.items(), widths, strict=True):
        if x + width > width_px:
            x = _MARGIN_PX
            y += _LEGEND_PX
        draw.rectangle((x, y - 8, x + 16, y + 8), colour)
        draw.text((x + _SWATCH_PX, y), name, "black", font, anchor="lm")
        x += width + _MARGIN_PX
    return strip.crop((0, 0, width_px, y + _LEGEND_PX // 2))
