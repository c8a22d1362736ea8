"""The tables and messages that surveys of photos and of frames have in common."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
from pyproj import CRS

from geoleaf.core import ground
from geoleaf.core.card import ModelCard
from geoleaf.core.columns import (
    LESION_COUNT,
    LESION_DENSITY,
    LESION_SIZE,
    PLOT_ID,
    class_count_column,
    with_flag,
)
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.meter import Meter
from geoleaf.scenes.camera.picture import Picture
from geoleaf.scenes.dates import MAX_SPAN_DAYS, survey_date
from geoleaf.survey.model_choice import ModelChoice
from geoleaf.survey.pictures.reading import ImageRow, overlay_file
from geoleaf.traits.fractions import NO_CANOPY_BELOW, fractions_of
from geoleaf.traits.lesions import counted_classes, where_known
from geoleaf.traits.spectra import Views

_PASSED_TO_PLOTS = ("no_scale", "blurred", "badly_exposed", "sources_disagree")
_NOT_SCORED = ("unreadable", "too_coarse", "false_colour", "other_camera", "no_model")


def no_plots() -> gpd.GeoDataFrame:
    return gpd.GeoDataFrame({PLOT_ID: pd.Series(dtype=str)}, geometry=[])


def unread_rows(unread: Mapping[str, str], flags: Mapping[str, str]) -> list[ImageRow]:
    return [
        ImageRow(name, flags=[flags.get(name, "unreadable")], notes=[reason])
        for name, reason in unread.items()
    ]


def visit_date(pictures: Sequence[Picture]) -> datetime.date | None:
    """The visit's first day. A refusal names whole folders where each visit has its own."""
    dates = [picture.date for picture in pictures if picture.date]
    if not dates or (max(dates) - min(dates)).days <= MAX_SPAN_DAYS:
        return min(dates, default=None)
    below: dict[Path, set[datetime.date]] = defaultdict(set)
    for picture in pictures:
        for path in (picture.path, *picture.path.parents):
            below[path].update([picture.date] if picture.date else [])
    one_visit = {path: min(d) for path, d in below.items() if d and (max(d) - min(d)).days <= MAX_SPAN_DAYS}
    survey_date((path, day) for path, day in one_visit.items() if path.parent not in one_visit)
    return survey_date((picture.path, picture.date) for picture in pictures)


def fraction_table(rows: Sequence[ImageRow], cards: Sequence[ModelCard]) -> pd.DataFrame:
    """Each picture's fractions, by the model that measured it."""
    parts = []
    for card in cards:
        own = {place: row.counts for place, row in enumerate(rows) if row.card == card}
        counts = np.array(list(own.values()), float).reshape(-1, len(card.classes))
        parts.append(fractions_of(counts, card).set_axis(list(own)))
    return pd.concat(parts).reindex(range(len(rows)))


def spectra_of(rows: Sequence[ImageRow], meter: Meter, *, by_plot: bool = False) -> Views:
    """Return the meter's sums over each whole picture, under its own name or its plot's."""
    views = [
        Views(row.sums[None], np.array([row.plot_id if by_plot else row.image], object), np.ones(1))
        for row in rows
        if row.sums is not None
    ]
    return Views.joined(views, meter)


def tally_table(rows: Sequence[ImageRow], counting: Sequence[ModelCard]) -> pd.DataFrame:
    """Each picture's lesion columns. There are none if no model counts lesions."""
    counts = [class_count_column(name) for card in counting for name in counted_classes(card)]
    kinds = {LESION_COUNT: "Int64", LESION_DENSITY: "float64", LESION_SIZE: "float64"} if counting else {}
    kinds |= dict.fromkeys(counts, "Int64")
    records: list[dict[str, float]] = [
        {} if row.tally is None else row.tally.astype(float).iloc[0].to_dict() for row in rows
    ]
    table = pd.DataFrame(records, range(len(rows)), list(kinds), float).astype(kinds)
    if not counting:
        return table
    is_bare = fraction_table(rows, counting)["plant_frac"] < NO_CANOPY_BELOW
    return where_known(table, np.ones(len(rows), bool), is_bare.to_numpy())


def images_table(
    rows: Sequence[ImageRow], own: pd.DataFrame, choice: ModelChoice, crs: CRS | None, plots_crs: CRS | None
) -> gpd.GeoDataFrame:
    """The rows in name order, with empty scores. `own` has the columns of this kind of picture, by image."""
    valid_px = np.array([0 if row.counts is None else row.counts.sum() for row in rows])
    names, working_m = [row.image for row in rows], _numbers(row.working_gsd_m for row in rows)
    first = {
        "image": names,
        PLOT_ID: _texts(row.plot_id for row in rows),
        "date": _texts(row.date and row.date.isoformat() for row in rows),
        "gsd_mm": (1000 * _numbers(row.gsd_m for row in rows)).round(4),
        "area_m2": (valid_px * working_m**2).round(4),
    }
    scores = pd.DataFrame(np.nan, range(len(rows)), ["score", "score_low", "score_high", "score_basis"])
    last = {
        "position_source": _texts(row.position_source for row in rows),
        "position_error_m": _numbers(row.position_error_m for row in rows).round(3),
        "working_gsd_mm": (1000 * working_m).round(4),
        "blur_px": _numbers(row.quality and row.quality.blur_px for row in rows).round(2),
        "used": [row.used for row in rows],
        "overlay": _texts(None if row.counts is None else overlay_file(row.image) for row in rows),
        "flags": [";".join(row.flags) for row in rows],
        "note": _texts("; ".join(row.notes) or None for row in rows),
    }
    own = own.reindex(names).reset_index(drop=True)
    values = fraction_table(rows, choice.cards), tally_table(rows, choice.counting)
    table = pd.concat([pd.DataFrame(first), *values, scores, own, pd.DataFrame(last)], axis=1)
    table["flags"] = with_flag(table["flags"], "no_canopy", table["plant_frac"] < NO_CANOPY_BELOW)
    images = gpd.GeoDataFrame(table, geometry=[row.geometry for row in rows], crs=crs or ground.LONLAT)
    return images.to_crs(plots_crs or ground.LONLAT).sort_values("image", ignore_index=True)


def with_image_flags(
    measured: pd.DataFrame, plot_ids: pd.Series, observations: pd.DataFrame, rows: Sequence[ImageRow]
) -> pd.DataFrame:
    """A plot takes the flags of pictures that have a real part in its values."""
    shares = observations["weight"] / observations.groupby(PLOT_ID)["weight"].transform("sum")
    counted, flags = observations[shares > 0.02], measured["flags"]
    for flag in _PASSED_TO_PLOTS:
        flagged = counted["image"].isin([row.image for row in rows if flag in row.flags])
        flags = with_flag(flags, flag, plot_ids.isin(counted[PLOT_ID][flagged]))
    return measured.assign(flags=flags)


def report_unscored(rows: Sequence[ImageRow], progress: Listener) -> None:
    """One bad file never stops a folder, but a folder with nothing else is refused."""
    failed = [row for row in rows if row.counts is None]
    if len(failed) == len(rows):
        reasons = "\n".join(f"  {row.image}: {row.notes[-1]}" for row in failed[:5])
        raise GeoleafError(f"No image could be scored.\n{reasons}")
    for flag in _NOT_SCORED:
        report(failed, flag, "not scored", progress)


def report(
    rows: Sequence[ImageRow], flag: str, consequence: str, progress: Listener, advice: str = ""
) -> None:
    if names := [row.image for row in rows if flag in row.flags]:
        verb = "image is" if len(names) == 1 else "images are"
        message = f"{len(names):,} {verb} flagged {flag} and {consequence}: {listing(names, 3)}."
        progress(Notice(f"{message} {advice or 'The note in images.csv says why.'}"))


def input_entries(pictures: Iterable[Picture]) -> list[dict[str, Any]]:
    return [
        {"image": each.name, "path": str(each.path), "size_px": list(each.tags.size)} for each in pictures
    ]


def _numbers(values: Iterable[Any]) -> np.ndarray:
    return np.array([np.nan if value is None else value for value in values], float)


def _texts(values: Iterable[Any]) -> pd.Series:
    return pd.Series(list(values), dtype=object)
