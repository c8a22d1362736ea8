"""The field map for reports, as PNG and PDF, in the web map's colours."""

import math
import textwrap
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from geoleaf.core.errors import counted
from geoleaf.core.lesion_measures import is_blind_to_canopy
from geoleaf.core.run import Run
from geoleaf.core.units import format_length
from geoleaf.outputs import palette
from geoleaf.outputs.printer import printing
from geoleaf.outputs.sheet import Sheet
from geoleaf.outputs.webmap import wording
from geoleaf.outputs.webmap.content import Content, has_lost_canopy, run_content
from geoleaf.outputs.webmap.middles import middles
from geoleaf.outputs.webmap.shapes import Outlines, outlines
from geoleaf.outputs.webmap.short_names import short_names
from geoleaf.outputs.webmap.traits import ShownTrait

FIELD_MAP_FILES = ("field_map.png", "field_map.pdf")

_WIDTH_IN, _MARGIN_IN, _HEADER_IN, _FOOTER_IN = 8.0, 0.35, 0.9, 1.75
_LINE_IN = 0.15
_MOST_LABELS, _WORST_LABELS = 30, 12
_MOST_OUTLINED = 5000
_EARTH_RADIUS_M = 6378137
_INK, _FAINT = "#1b1f23", "#59626b"
_ALARM = "#b3261e"


def writing_field_map(run: Run, folder: Path) -> AbstractContextManager[None]:
    """Have `FIELD_MAP_FILES` in a folder by the end of a block. They show the web map's first trait."""
    png, pdf = (folder / name for name in FIELD_MAP_FILES)
    return printing(_draw(run_content(replace(run, lesions=None))), png, pdf)


def _draw(content: Content) -> Sheet:
    survey, trait = content.surveys[0], content.traits[0]
    table, rings = survey.plots, outlines(survey.plots.geometry)
    if not len(rings.xy) and survey.images is not None:
        table, rings = survey.images, outlines(survey.images.geometry)
    rings = _in_ground_metres(rings)
    extent = (
        np.maximum(np.ptp(rings.xy, axis=0), 5 * (rings.ring_sizes == 1).all()) if len(rings.xy) else (5, 5)
    )
    width_in = _WIDTH_IN - 2 * _MARGIN_IN
    height_in = float(np.clip(width_in * extent[1] / extent[0], 2, 8))
    metres_per_in = 1.05 * max(extent[0] / width_in, extent[1] / height_in)

    doubts = [line for concern in content.concerns for line in textwrap.wrap(str(concern), 120)]
    header_in = _HEADER_IN + _LINE_IN * len(doubts)
    sheet = Sheet(_WIDTH_IN, _FOOTER_IN + height_in + header_in)
    on_paper = rings.xy / metres_per_in + (_WIDTH_IN / 2, _FOOTER_IN + height_in / 2)
    _draw_plots(sheet, Outlines(on_paper, rings.ring_sizes, rings.ring_owners), table, trait)
    _draw_words(sheet, content, trait, doubts)
    _draw_legend(sheet, trait, sees_canopy=not is_blind_to_canopy(table))
    if not content.is_diagram:
        _draw_scale(sheet, metres_per_in)
    return sheet


def _in_ground_metres(rings: Outlines) -> Outlines:
    """From the middle of the field, with Web Mercator's stretch taken out."""
    if not len(rings.xy):
        return rings
    middle = (rings.xy.min(axis=0) + rings.xy.max(axis=0)) / 2
    return Outlines(
        (rings.xy - middle) / math.cosh(middle[1] / _EARTH_RADIUS_M), rings.ring_sizes, rings.ring_owners
    )


def _draw_plots(sheet: Sheet, rings: Outlines, table: pd.DataFrame, trait: ShownTrait) -> None:
    values = table.reindex(columns=[trait.column])[trait.column].to_numpy(float, na_value=np.nan)
    lost = has_lost_canopy(table)
    is_blue = lost & (np.isnan(values) | (not trait.counts_defoliation))
    fills = np.where(
        np.isnan(values), palette.UNMEASURED, np.array(trait.ramp.colours)[trait.ramp.steps(values)]
    )
    fills = np.where(is_blue, palette.LOST_CANOPY, fills)
    flagged = table["flags"].fillna("").ne("").to_numpy(bool) & ~lost & ~np.isnan(values)
    rings = _visible(rings)
    edge = 0.4 if len(table) <= _MOST_OUTLINED else 0
    for colour in (palette.UNMEASURED, *palette.RAMP, palette.LOST_CANOPY):
        _fill(sheet, rings, fills == colour, facecolor=colour, edgecolor=_FAINT, linewidth=edge)
    for chosen, colour in ((flagged, palette.FLAGGED), (lost & ~is_blue, palette.LOST_CANOPY)):
        _fill(sheet, rings, chosen, facecolor="none", edgecolor=colour, linewidth=0, hatch="//////")
    badness = np.nan_to_num(values if trait.ramp.high_is_bad else -values, nan=-np.inf)
    named = np.argsort(-badness, kind="stable")[
        : _MOST_LABELS if len(table) <= _MOST_LABELS else _WORST_LABELS
    ]
    names = short_names(list(map(str, table.index)))
    _draw_names(sheet, rings, {int(row): names[row] for row in named})


def _visible(rings: Outlines) -> Outlines:
    """Points, and plots that would be specks in a sparse field, become small squares."""
    if not len(rings.xy):
        return rings
    starts = np.cumsum(rings.ring_sizes) - rings.ring_sizes
    sizes_in = (np.maximum.reduceat(rings.xy, starts) - np.minimum.reduceat(rings.xy, starts)).max(axis=1)
    half_in = 0.045 if len(starts) <= 1000 else 0.012
    is_first_ring = np.diff(rings.ring_owners, prepend=-1) > 0
    speck = is_first_ring & (sizes_in < half_in / 2)
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * half_in
    squares = (rings.xy[starts[speck], None] + square).reshape(-1, 2)
    return Outlines(
        np.vstack([rings.xy[np.repeat(~speck, rings.ring_sizes)], squares]),
        np.concatenate([rings.ring_sizes[~speck], np.full(speck.sum(), 4)]),
        np.concatenate([rings.ring_owners[~speck], rings.ring_owners[speck]]),
    )


def _fill(sheet: Sheet, rings: Outlines, chosen: np.ndarray, **style: object) -> None:
    """Draw the chosen rows as one path, which is far quicker than a patch for each."""
    wanted = chosen[rings.ring_owners]
    if wanted.any():
        sheet.rings(rings.xy[np.repeat(wanted, rings.ring_sizes)], rings.ring_sizes[wanted], **style)


def _draw_names(sheet: Sheet, rings: Outlines, names: dict[int, str]) -> None:
    """In the order given, leaving out any that would cover an earlier one."""
    backing = {"boxstyle": "round,pad=0.2", "facecolor": "white", "alpha": 0.85, "linewidth": 0}
    placed: list[tuple[np.ndarray, float]] = []
    for row, name in names.items():
        if row in rings.ring_owners:
            at = _middle(rings, row)
            text = " ".join(name.split())
            half_in = 0.03 * len(text) + 0.02
            if all((np.abs(at - other) > (half_in + half, 0.13)).any() for other, half in placed):
                placed.append((at, half_in))
                sheet.text(at[0], at[1], text, ha="center", va="center", size=6.5, color=_INK, bbox=backing)


def _middle(rings: Outlines, row: int) -> np.ndarray:
    """Return a point well inside a row's shape on the paper."""
    ends = np.cumsum(rings.ring_sizes)
    own = [
        rings.xy[ends[k] - rings.ring_sizes[k] : ends[k]] for k in np.flatnonzero(rings.ring_owners == row)
    ]
    shape = shapely.build_area(shapely.MultiLineString([np.vstack([ring, ring[:1]]) for ring in own]))
    return own[0][0] if shape.is_empty else shapely.get_coordinates(middles(np.array([shape])))[0]


def _draw_words(sheet: Sheet, content: Content, trait: ShownTrait, doubts: list[str]) -> None:
    survey = content.surveys[0]
    top = sheet.height_in
    dates = " to ".join(dict.fromkeys([survey.date, survey.last_date]))
    facts = [trait.label, dates, counted(content.total, content.noun)]
    facts += ["simulated data"] * content.record.simulated + ["diagram, not to scale"] * content.is_diagram
    sheet.text(
        _MARGIN_IN, top - 0.45, _one_line(content.record.title, 60), size=14, weight="bold", color=_INK
    )
    sheet.text(_MARGIN_IN, top - 0.7, "  ·  ".join(filter(None, facts)), size=9.5, color=_FAINT)
    sheet.text(_MARGIN_IN, top - 0.82, "\n".join(doubts), va="top", color=_ALARM, linespacing=1.3)
    notes = [content.thinning_note, wording.model_line(survey), wording.score_line(survey)]
    lines = textwrap.wrap(" ".join([*notes, content.record.model.measures]).strip(), 140, max_lines=5)
    sheet.text(_MARGIN_IN, 0.8, "\n".join(lines), va="top", size=7, color=_FAINT, linespacing=1.35)


def _draw_legend(sheet: Sheet, trait: ShownTrait, *, sees_canopy: bool) -> None:
    step_in, y = 0.44, 1.15
    unit = f" ({trait.unit.strip()})" if trait.unit else ""
    sheet.text(_MARGIN_IN, y + 0.24, trait.label + unit, weight="bold", color=_INK)
    for k, colour in enumerate(trait.ramp.colours):
        sheet.box(_MARGIN_IN + k * step_in, y, step_in, 0.16, fc=colour, ec=_FAINT, lw=0.4)
    for k, value in enumerate(trait.ramp.breaks):
        sheet.text(_MARGIN_IN + k * step_in, y - 0.15, _brief(value * trait.factor), ha="center", color=_INK)
    keys = (
        (3.8, "Little or no canopy", {"fc": palette.LOST_CANOPY, "ec": _FAINT}),
        (5.35, "Flagged", {"fc": "white", "ec": palette.FLAGGED, "hatch": "//////"}),
        (6.3, "Not measured", {"fc": palette.UNMEASURED, "ec": _FAINT}),
    )
    for x, label, style in keys if sees_canopy else keys[1:]:
        sheet.box(x, y, 0.2, 0.16, lw=0.4, **style)
        sheet.text(x + 0.27, y + 0.04, label, color=_INK)


def _draw_scale(sheet: Sheet, metres_per_in: float) -> None:
    power = 10 ** math.floor(math.log10(1.5 * metres_per_in))
    length_m = max(step * power for step in (1, 2, 5) if step * power <= 1.5 * metres_per_in)
    right, y = _WIDTH_IN - _MARGIN_IN - 0.45, _FOOTER_IN - 0.2
    left = right - length_m / metres_per_in
    sheet.box(left, y, right - left, 0.04, color=_INK, lw=0)
    sheet.text(left - 0.08, y - 0.02, format_length(length_m), ha="right", color=_INK)
    sheet.text(right + 0.45, y - 0.02, "N ↑", ha="right", weight="bold", color=_INK)


def _brief(value: float) -> str:
    return f"{value / 1e6:g}M" if value >= 1e6 else f"{value / 1e3:g}k" if value >= 1e4 else f"{value:g}"


def _one_line(text: str, most: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"
