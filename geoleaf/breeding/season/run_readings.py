"""A season's readings from runs, which must be of one field and measured in one way."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geoleaf.breeding import lesion_values
from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.breeding.scoring_scale import score_scale, working_gsd_mm
from geoleaf.breeding.season.readings import Readings
from geoleaf.core import ground
from geoleaf.core.columns import LESION_DENSITY, PLOT_ID, free_names, has_flag
from geoleaf.core.concerns import Concern
from geoleaf.core.errors import GeoleafError, counted, listing
from geoleaf.core.events import Listener
from geoleaf.core.lesion_measures import is_blind_to_canopy, leading_measure
from geoleaf.core.run import Run, RunRecord
from geoleaf.core.total_severity import SLIVER_BELOW, cover_in_close_ups, has_close_ups, total_severity_pct
from geoleaf.core.trait import Trait
from geoleaf.core.trait_catalogue import TOTAL_SEVERITY
from geoleaf.core.units import format_length
from geoleaf.models.store import how_to_get
from geoleaf.traits import lost_canopy
from geoleaf.traits.calibration import MOST_GSD_RATIO

MOST_DRIFT_M = 5.0
"""How far a whole layout may move between flights, whose positions are rarely exact."""
_ADDED_COLUMNS = ["defoliation", TOTAL_SEVERITY.column]

Runs = dict[Path, Run]


def comparable(runs: Runs) -> Runs:
    """The runs in order of date, with `defoliation` and total severity taken from each plot's own peak."""
    by_day = _counts_in_days(runs)
    runs = dict(sorted(runs.items(), key=lambda item: _days(*item, by_day=by_day).median()))
    for pair in itertools.combinations(runs.items(), 2):
        _refuse_other_measurement(dict(pair))
    for pair in itertools.pairwise(runs.items()):
        _refuse_other_field(dict(pair))
    return _with_defoliation(runs) if runs else runs


def usual_trait(runs: Runs) -> str:
    """Total severity, unless the model counts lesions and cannot give it."""
    tables = [run.plots for run in runs.values()]
    return leading_measure(tables) if any(map(is_blind_to_canopy, tables)) else TOTAL_SEVERITY.column


def run_readings(runs: Runs, trait: str, progress: Listener) -> list[Readings]:
    if trait == "score":
        _refuse_other_scores(runs)
    _refuse_other_counts(runs, trait)
    _refuse_other_reflectance(runs)
    by_day = _counts_in_days(runs)
    if not runs:
        return []
    readings = []
    emerged = pd.concat([run.plots.set_index(PLOT_ID)["defoliation"] for run in runs.values()]).dropna().index
    for path, run in runs.items():
        values = _values(path, run, trait, run.plots[PLOT_ID].isin(emerged), progress)
        rows = run.plots[[PLOT_ID, "defoliation", "flags"]].assign(
            day=_days(path, run, by_day=by_day), value=values
        )
        details = pd.DataFrame(run.plots).set_index(PLOT_ID)[run.record.input_columns]
        readings.append(Readings(path, rows, details, is_dated=not by_day))
    for path, run in list(runs.items())[-1:]:
        lesion_values.report_limits(ScoreTable(path, run.plots), [trait], progress)
        _report_lost_leaves(run.record.trait_of(trait), readings, progress)
    return readings


def _values(path: Path, run: Run, trait: str, ever_emerged: pd.Series, progress: Listener) -> pd.Series:
    """Return the trait as measured. Bare ground before a plot emerges is no disease, and has no rating."""
    plots = pd.DataFrame(run.plots).drop(columns="geometry")
    meaning = run.record.trait_of(trait)
    values = lesion_values.over_whole_plots(ScoreTable(path, plots), meaning, progress)
    is_bare = has_flag(plots["flags"], "no_canopy")
    if values.isna().all() and not is_bare.any():
        raise GeoleafError(f"The run in {path} has no {trait} for any plot. Choose another --trait.")
    is_unemerged = is_bare & plots["defoliation"].isna()
    return values.mask(is_unemerged & (~ever_emerged | (meaning.kind == "rating")))


def _report_lost_leaves(trait: Trait, readings: list[Readings], progress: Listener) -> None:
    rows = pd.concat([each.rows for each in readings])
    stripped = rows[PLOT_ID][rows["defoliation"] > lost_canopy.MUCH_LOST].unique()
    if len(stripped) and not trait.counts_lost_leaves:
        message = (
            f"{trait.column} describes only the leaves that remain, so it flatters or omits the "
            f"{len(stripped):,} plots that lost over a third of their canopy: {listing(stripped)}. "
            f"{TOTAL_SEVERITY.column} counts lost leaves."
        )
        progress(Concern(message, lost_canopy.LOST_CANOPY).about(stripped))


def _counts_in_days(runs: Runs) -> bool:
    """Whether every run has a day after planting, and their dates are missing or say otherwise."""
    days = pd.Series([run.record.settings.get("day") for run in runs.values()], dtype=float)
    dates = pd.Series([ScoreTable(path, run.plots).day_numbers("date").min() for path, run in runs.items()])
    return bool(len(days) and days.notna().all() and (dates.isna().any() or (dates - days).nunique() > 1))


def _days(path: Path, run: Run, *, by_day: bool) -> pd.Series:
    if by_day:
        return pd.Series(float(run.record.settings["day"]), run.plots.index)
    days = ScoreTable(path, run.plots).day_numbers("date")
    if days.isna().all():
        raise GeoleafError(
            f"The run in {path} has no date. Score it again with --date, or every run with --day."
        )
    return days.fillna(days.median() // 1)


def _with_defoliation(runs: Runs) -> Runs:
    def by_date(column: str) -> pd.DataFrame:
        each = [run.plots.set_index(PLOT_ID)[column] for run in runs.values()]
        return pd.concat(each, axis=1, ignore_index=True).astype(float)

    cover = by_date("plant_frac")
    if any(has_close_ups(run.plots) for run in runs.values()):
        cover = cover.apply(cover_in_close_ups)
    coverage = by_date("coverage").to_numpy()
    glimpsed = (coverage < SLIVER_BELOW) & (coverage >= SLIVER_BELOW).any()
    losses = pd.DataFrame(lost_canopy.loss_from_peak(cover.to_numpy(), ~glimpsed), cover.index)
    extended = {}
    for number, (path, run) in enumerate(runs.items()):
        ours = [name for name in run.plots if name not in run.record.input_columns]
        theirs = free_names(run.record.input_columns, ours + _ADDED_COLUMNS)
        plots = run.plots.rename(columns=dict(zip(run.record.input_columns, theirs, strict=True)))
        loss = plots[PLOT_ID].map(losses[number]).astype(float)
        # A model that cannot tell plants from the ground sees no loss.
        seen_loss = loss if cover.notna().any(axis=None) else loss.fillna(0)
        total = total_severity_pct(plots["severity_pct"], seen_loss)
        loss = loss.fillna(lesion_values.missing_foliage(ScoreTable(path, plots)))
        plots = plots.assign(defoliation=loss.round(6), **{TOTAL_SEVERITY.column: total.round(4)})
        record = run.record.model_copy(update={"input_columns": theirs})
        extended[path] = replace(run, record=record, plots=plots)
    return extended


def _refuse_other_measurement(pair: Runs) -> None:
    (first_path, first), (second_path, second) = pair.items()
    if first.record.model_sha256 != second.record.model_sha256:
        models = [f"'{run.record.model.name}' ({run.record.model_sha256[:12]})" for run in (first, second)]
        raise GeoleafError(
            f"{first_path} was measured by the model {models[0]} and {second_path} by {models[1]}, so a "
            "change between them need not be disease. Score every date with the same --model, --refine "
            "and --min-confidence." + "".join(how_to_get(run.record.model_sha256) for run in (first, second))
        )
    if first.record.model.roles != second.record.model.roles:
        raise GeoleafError(
            f"{first_path} and {second_path} give the model's classes different roles, so a change between "
            "them need not be disease. Score every date with the same --roles."
        )
    buffers = [run.record.settings.get("buffer_m") or 0.0 for run in (first, second)]
    if not np.isclose(buffers[0], buffers[1]):
        raise GeoleafError(
            f"{first_path} was scored with a buffer of {format_length(buffers[0])} and {second_path} with "
            f"{format_length(buffers[1])}, so cover would seem to change. Score every date with the "
            "same --buffer."
        )
    one, other = working_gsd_mm(first), working_gsd_mm(second)
    if one and other and max(one / other, other / one) > MOST_GSD_RATIO:
        raise GeoleafError(
            f"{first_path} was measured at a GSD of {one:.3g} mm and {second_path} at {other:.3g} mm, more "
            f"than {MOST_GSD_RATIO} times apart, so a change between them need not be disease. Leave one "
            "out, or export its images at the other's resolution and score them again."
        )


def _refuse_other_reflectance(runs: Runs) -> None:
    """Refuse dates whose files were guessed to store a reflectance of 1 as different numbers."""
    guesses = {
        image["encoding"]["full_scale"]: path
        for path, run in runs.items()
        for image in run.record.inputs.get("images", [])
        if image.get("encoding", {}).get("scale_is_guessed")
    }
    if len(guesses) > 1:
        each = " and ".join(f"{scale:,.0f} in {path}" for scale, path in guesses.items())
        raise GeoleafError(
            f"A reflectance of 1 was guessed to be {each}, so a change between them need not be real. "
            "Export the flights as floats, or set their scale with gdal_translate -a_scale, and score again."
        )


def _refuse_other_counts(runs: Runs, trait: str) -> None:
    """Counts agree only if the same objects count, and over the same thing."""
    records = {path: run.record for path, run in runs.items()}
    first = next(iter(records.values()), None)
    measure = first.trait_of(trait) if first and trait in first.lesion_columns else None
    levels = {_least_confidences(record): path for path, record in records.items()}
    if len(levels) > 1:
        raise GeoleafError(
            f"{listing(levels.values())} count objects from different confidences up, so a change between "
            "them need not be disease. Score every date with the same --min-confidence."
        )
    widths = {record.settings.get("min_lesion_m"): path for path, record in records.items()}
    if measure and len(widths) > 1:
        raise GeoleafError(
            f"{listing(widths.values())} were scored with different least sizes of lesion, so a change in "
            f"{trait} need not be disease. Score every date with the same --min-lesion, or none."
        )
    kinds = {record.kind == "photo": path for path, record in records.items()}
    if measure and measure.kind in ("count", "incidence") and len(kinds) > 1:
        raise GeoleafError(
            f"In {kinds[True]}, {trait} is taken over photos, and in {kinds[False]} over whole plots, so "
            f"the two cannot be compared. Use --trait {LESION_DENSITY}, or leave one out."
        )


def _least_confidences(record: RunRecord) -> frozenset[tuple[str | None, float]]:
    cards = [each.card for each in record.models] or [record.model]
    return frozenset((card.part, card.min_confidence) for card in cards if card.finds_objects)


def _refuse_other_scores(runs: Runs) -> None:
    bases = {}
    for path, run in runs.items():
        if run.plots["score"].isna().all():
            raise GeoleafError(f"The run in {path} has no scores. Calibrate it first, or leave out --trait.")
        basis = "calibrated" if run.record.calibration else "published"
        bases[f"{basis}, {score_scale(run.record).describe()}"] = path
    if len(bases) > 1:
        each = "; ".join(f"{path}: {basis}" for basis, path in bases.items())
        raise GeoleafError(
            f"The runs' scores are not on one scale ({each}). Give every run the same calibration with "
            "`geoleaf calibrate RUN --apply FILE`."
        )


def _refuse_other_field(pair: Runs) -> None:
    """Plots must keep their places relative to each other, and the field must stay where it is."""
    both = " and ".join(map(str, pair))
    first, second = (run.plots.set_index(PLOT_ID).geometry for run in pair.values())
    shared = first.index.intersection(second.index)
    if shared.empty:
        raise GeoleafError(f"{both} have no plot id in common. Score every date with the same plots.")
    shared = shared[first[shared].notna() & second[shared].notna()]
    if first.crs is None or second.crs is None or shared.empty:
        return
    before = ground.in_metres(first[shared])
    places, later = (
        each.centroid.get_coordinates().to_numpy() for each in (before, second[shared].to_crs(before.crs))
    )
    drift = np.median(later - places, axis=0)
    if not np.hypot(*drift) <= MOST_DRIFT_M:
        raise GeoleafError(
            f"The plots of {both} have the same ids but lie {np.hypot(*drift):,.0f} m apart, so they are "
            "different fields. Make a season for each."
        )
    # Turning a layout moves its far ends, but leaves each plot with the neighbours it had.
    settled = _turned_onto(later, places)
    if (moved := KDTree(places).query(settled)[0] < np.hypot(*(settled - places).T) - 1e-3).any():
        raise GeoleafError(
            f"In {both}, {counted(moved.sum(), 'plot is', 'plots are')} in different places, "
            f"such as '{shared[moved][0]}'. "
            "Score every date with the same layout and numbering."
        )


def _turned_onto(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The points after the shift, and the turn of at most 5 degrees, that best lays them on the targets."""
    ours, theirs = ((each - each.mean(axis=0)) @ [1, 1j] for each in (points, targets))
    angle = np.clip(np.angle(np.vdot(ours, theirs)), -np.radians(5), np.radians(5))
    turned = ours * np.exp(1j * angle)
    return np.column_stack([turned.real, turned.imag]) + targets.mean(axis=0)
