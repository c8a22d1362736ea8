"""The page's data, as JSON values. `js/data.js` is its only reader."""

import base64
import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from geoleaf.core import ground
from geoleaf.core.columns import FLAGS, PLOT_ID
from geoleaf.outputs import palette
from geoleaf.outputs.webmap import pictures, wording
from geoleaf.outputs.webmap.content import Content, MapSurvey
from geoleaf.outputs.webmap.lesions import clear_from_px_per_m
from geoleaf.outputs.webmap.middles import middles
from geoleaf.outputs.webmap.shapes import outlines
from geoleaf.outputs.webmap.short_names import short_names
from geoleaf.outputs.webmap.traits import ShownTrait

Json = dict[str, Any]

PICTURE_BUDGET_BYTES = 9_500_000
"""For all dates together. As text in the page they take a third more."""
_BACKDROP_SHARE = 0.35
_LATEST_DATE_WEIGHT = 3
_DETAIL_COLUMNS = ("score_low", "score_high", "area_m2", "coverage", "gsd_mm", "n_images", "severity_sd")
_SEASON_COLUMNS = ("audpc", "raudpc", "audps", "infection_rate")
_STEPS_PER_M = 1000
_EARTH_RADIUS_M = 6378137


def payload(content: Content) -> Json:
    record = content.record
    card = record.model
    columns = [trait.column for trait in content.traits if not trait.whole_season] + list(_DETAIL_COLUMNS)
    weights = np.array([1] * (len(content.surveys) - 1) + [_LATEST_DATE_WEIGHT])
    budgets = PICTURE_BUDGET_BYTES * weights / weights.sum()
    return {
        "noun": content.noun,
        "rows_are_images": content.noun == record.kind,
        "image_noun": record.kind,
        "simulated": any(survey.record.simulated for survey in content.surveys),
        "is_diagram": content.is_diagram,
        "thinning_note": content.thinning_note,
        "is_blocked": any(concern.level == "blocking" for concern in content.concerns),
        "concern_plots": [concern.plots for concern in content.concerns],
        "lesion_noun": wording.lesion_noun(content.surveys[-1]),
        "measures": card.measures,
        "gist": wording.gist(card),
        "limits": card.limits,
        "classes": list(zip(card.class_names, palette.class_colours(card), strict=True)),
        "colours": {
            "lost": palette.LOST_CANOPY,
            "unmeasured": palette.UNMEASURED,
            "flagged": palette.FLAGGED,
        },
        "flags": list(FLAGS.items()),
        "lost_flags": palette.LOST_CANOPY_FLAGS,
        "traits": [_trait(trait) for trait in content.traits],
        **_names(content.fields.index),
        "fields": [(str(name), _texts(values)) for name, values in content.fields.items()],
        "fields_note": wording.fields_line(content.fields_left_out),
        "genotype_column": content.genotype_column,
        "season": None if content.season is None else _measures(content.season, list(_SEASON_COLUMNS)),
        "steps_per_m": _STEPS_PER_M,
        "surveys": [
            _survey(survey, columns, budget) | _lesions(survey, content.noun)
            for survey, budget in zip(content.surveys, budgets, strict=True)
        ],
    }


def _trait(trait: ShownTrait) -> Json:
    fields = asdict(trait)
    return fields.pop("ramp") | fields | {"high_is_bad": trait.ramp.high_is_bad}


def _names(index: pd.Index) -> Json:
    ids = _texts(index)
    short = short_names(ids)
    return {"ids": ids, "short_ids": None if short == ids else short}


def _survey(survey: MapSurvey, columns: list[str], budget_bytes: float) -> Json:
    images = None
    if survey.images is not None:
        images = _table(survey.images, columns) | _names(survey.images.index)
        images["plots"] = _plots_of_images(survey, survey.images.index)
    shown = _pictures(survey.pictures, budget_bytes)
    return {
        "date": survey.date,
        "last_date": survey.last_date,
        "imagery_line": wording.imagery_line(survey, _drawn_pixel_m(shown["backdrop"])),
        "model_line": wording.model_line(survey),
        "score_line": wording.score_line(survey),
        "basis": wording.basis(survey),
        "is_calibrated": wording.is_calibrated(survey),
        "plots": _table(survey.plots, columns),
        "images": images,
        **shown,
    }


def _plots_of_images(survey: MapSurvey, images: pd.Index) -> list[list[int]]:
    """List the rows of the plots that each image shows."""
    rows: list[list[int]] = [[] for _ in images]
    image_rows = images.get_indexer(survey.sightings["image"]).tolist()
    plot_rows = survey.plots.index.get_indexer(survey.sightings[PLOT_ID]).tolist()
    for image, plot in zip(image_rows, plot_rows, strict=True):
        if image >= 0 and plot >= 0:
            rows[image].append(plot)
    return rows


def _drawn_pixel_m(backdrop: Json | None) -> float | None:
    """Return the ground size of the finest pixels of imagery that the page holds."""
    if backdrop is None:
        return None
    level = min(tile["level"] for tile in backdrop["tiles"])
    return float(backdrop["pixel_m"] * 2**level / math.cosh(backdrop["north"] / _EARTH_RADIUS_M))


def _lesions(survey: MapSurvey, noun: str) -> Json:
    """Each plot's marks lie together, from its `firsts` on."""
    if survey.lesions is None:
        return {"lesions": None}
    table, ids = survey.lesions.table, survey.plots.index
    steps = np.round(table[["x", "y"]].to_numpy() * _STEPS_PER_M).astype(np.int64)
    area = table["area_mm2"]
    firsts = pd.Series(np.arange(len(table)), table["owner"]).groupby(level=0).min()
    by_plot = {"firsts": firsts, "marked": table["owner"].value_counts(), "totals": survey.lesions.totals}
    lesions = {name: values.reindex(ids, fill_value=0).tolist() for name, values in by_plot.items()} | {
        "moves": np.diff(steps, axis=0, prepend=0).ravel().tolist(),
        "classes": table["class"].tolist(),
        # These are many, so they are rounded here, to the digits that the page shows.
        "confidence": _numbers(table["confidence"].round(2)),
        "area_mm2": _numbers(area.round(2).where(area < 10, area.round())),
        "clear_from_px_per_m": clear_from_px_per_m(survey.plots),
        "note": wording.lesion_line(survey, noun),
    }
    return {"lesions": lesions}


def _table(table: gpd.GeoDataFrame, columns: list[str]) -> Json:
    rings = outlines(table.geometry)
    steps = np.round(rings.xy * _STEPS_PER_M).astype(np.int64)
    return _measures(table, columns) | {
        # Each vertex is a step from the one before, which takes a third of the digits.
        "moves": np.diff(steps, axis=0, prepend=0).ravel().tolist(),
        "ring_sizes": rings.ring_sizes.tolist(),
        "ring_counts": np.bincount(rings.ring_owners, minlength=len(table)).tolist(),
        "middles": _odd_middles(table.geometry),
        **_of_images(table),
    }


def _odd_middles(shapes: gpd.GeoSeries) -> list[list[int]]:
    """List the row, x and y of each shape's middle, but for parallelograms, whose box gives it."""
    rows = np.flatnonzero(shapely.area(shapes.to_numpy()) > 0)
    polygons = shapes.to_numpy()[rows]
    xy = shapely.get_coordinates(middles(polygons))
    low, high = np.hsplit(shapely.bounds(polygons), 2)
    is_plain = (np.abs(xy - (low + high) / 2) <= (high - low) / 1000).all(axis=1)
    is_odd = ~is_plain | (shapely.get_num_coordinates(polygons) > 5)
    xy = xy[is_odd]
    if shapes.crs is not None and len(xy):
        xy = ground.reproject(xy, shapes.crs, pictures.MERCATOR)
    return np.column_stack([rows[is_odd], np.round(xy * _STEPS_PER_M)]).astype(np.int64).tolist()


def _of_images(table: pd.DataFrame) -> Json:
    """Return each row's own date and overlay, if the rows are photos or frames."""
    if table.index.name != "image":
        return {}
    cells = table.reindex(columns=["date", "overlay"])
    return {"dates": [date[:10] for date in _texts(cells["date"])], "overlays": _texts(cells["overlay"])}


def _measures(table: pd.DataFrame, columns: list[str]) -> Json:
    return {
        "values": [(name, _numbers(table[name])) for name in columns if name in table],
        "flags": _texts(table["flags"]) if "flags" in table else [""] * len(table),
    }


def _numbers(values: pd.Series) -> list[float | None]:
    """Return the table's own values, so that the page rounds them once. Only a float's noise is dropped."""
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan).round(12)
    return [number if math.isfinite(number) else None for number in numbers.tolist()]


def _texts(values: pd.Series | pd.Index) -> list[str]:
    return ["" if blank else _text(value) for value, blank in zip(values, pd.isna(values), strict=True)]


def _text(value: object) -> str:
    """A whole number stays one, though a gap in its column made it a float."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _pictures(files: Mapping[str, bytes], budget_bytes: float) -> Json:
    """The backdrop may take what the crops do not need, and at least its share; crops get the rest."""
    index = pictures.read_index(files)
    backdrop = None
    if index.backdrop and index.backdrop.tiles:
        spare = budget_bytes - sum(pictures.size_of(crop, files) for crop in index.crops)
        tiles = pictures.tiles_within(index.backdrop.tiles, files, max(spare, budget_bytes * _BACKDROP_SHARE))
        budget_bytes -= sum(pictures.size_of(tile, files) for tile in tiles)
        backdrop = index.backdrop.model_dump(exclude={"tiles"}) | {
            "tile_px": pictures.TILE_PX,
            "tiles": [tile._asdict() | _pair(tile, files) for tile in tiles],
        }
    crops = pictures.crops_within(index.crops, files, budget_bytes)
    return {
        "backdrop": backdrop,
        "crops": [{"subject": crop.subject, "name": crop.name} | _pair(crop, files) for crop in crops],
    }


def _pair(item: pictures.MapTile | pictures.Crop, files: Mapping[str, bytes]) -> Json:
    return {"imagery": _data_url(item.imagery, files), "classes": _data_url(item.classes, files)}


def _data_url(name: str, files: Mapping[str, bytes]) -> str | None:
    if name not in files:
        return None
    return f"data:image/{name.rpartition('.')[2]};base64,{base64.b64encode(files[name]).decode('ascii')}"
