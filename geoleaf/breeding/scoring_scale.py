"""Scoring a run on a rating scale: the user's own calibration, or the published peanut equation."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from geoleaf.breeding.predictors import predictors_of
from geoleaf.core.card import ROLES, ModelCard
from geoleaf.core.columns import with_flag, without_flag
from geoleaf.core.concerns import WEAK_CALIBRATION, calibration_concerns, merged
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import announce
from geoleaf.core.run import Run, RunRecord
from geoleaf.core.scales import Scale
from geoleaf.core.trait_catalogue import PUBLISHED_SCALE, SCORE
from geoleaf.files.records import read_record
from geoleaf.models.store import how_to_get
from geoleaf.traits import published
from geoleaf.traits.calibration import MOST_GSD_RATIO, OUTSIDE, Calibration, with_scores

CALIBRATION_FILE = "calibration.json"
PUBLISHED: Literal["peanut-leaf-spot"] = "peanut-leaf-spot"
ScoringScale = Calibration | Literal["peanut-leaf-spot"]
_OTHER_FLIGHT = (
    "The calibration's fit to colours and indices holds only in its own flight's light, so these scores and "
    "intervals come from its fit to the fractions. For the better fit, rate some plots of this flight."
)


def open_calibration(
    spec: str | Path | Calibration, card: ModelCard, model_sha256: str, gsd_mm: float | None
) -> ScoringScale:
    """Read a calibration, or a calibrated run's, and refuse it unless it suits this model and working GSD."""
    if str(spec) == PUBLISHED:
        if missing := [role for role in ROLES[1:] if role not in card.roles]:
            raise GeoleafError(
                f"The {PUBLISHED} equation needs healthy, infected and dead leaves, and the model "
                f"'{card.name}' has no {' or '.join(missing)} class. Fit your own with `geoleaf calibrate`."
            )
        return PUBLISHED
    path, calibration = ("The calibration", spec) if isinstance(spec, Calibration) else _read(Path(spec))
    if calibration.model_sha256 != model_sha256:
        raise GeoleafError(
            f"{path} was fitted for the model '{calibration.model}' ({calibration.model_sha256[:12]}), and "
            f"these images get '{card.name}' ({model_sha256[:12]}). Another model measures other "
            "fractions: score with the same --model and --refine, or calibrate again."
            + how_to_get(calibration.model_sha256)
        )
    if gsd_mm is not None and np.isfinite(gsd_mm) and not calibration.suits_gsd(np.array([gsd_mm]))[0]:
        raise GeoleafError(
            f"{path} was fitted at a GSD of {calibration.gsd_mm:.3g} mm, and these images are measured at "
            f"{gsd_mm:.3g} mm, more than {MOST_GSD_RATIO} times apart. Fractions change with scale: take "
            "the images from the same height, or calibrate again."
        )
    return calibration


def _read(given: Path) -> tuple[str, Calibration]:
    """Return the path and the contents of a calibration, given its file or its folder."""
    path = given / CALIBRATION_FILE if given.is_dir() else given
    if not path.is_file():
        raise GeoleafError(
            f"{path} does not exist. Give the {CALIBRATION_FILE} that `geoleaf calibrate` wrote, "
            f"or {PUBLISHED} for the published equation."
        )
    return str(path), read_record(path, Calibration)


def calibrated(run: Run, calibration: ScoringScale) -> Run:
    """The run with the scores of its plots and images replaced."""
    predictors = None
    notices = run.record.notices
    if isinstance(calibration, Calibration) and calibration.ridge:
        predictors = predictors_of(
            run, [name for name in calibration.flight if name in run.record.input_columns]
        )
        calibration = _for_flight(calibration, predictors)
        if not calibration.ridge:
            notices = [*notices, _OTHER_FLIGHT]
            announce(_OTHER_FLIGHT, "calibration")
    stored = calibration.model_dump(mode="json") if isinstance(calibration, Calibration) else None
    concerns = [concern for concern in run.record.concerns if concern.code != WEAK_CALIBRATION]
    weakness = []
    if isinstance(calibration, Calibration):
        weakness = calibration_concerns(calibration.cv_rmse, calibration.mean_rmse)
        concerns += [*weakness, *calibration.concerns]

    def scored(table: pd.DataFrame, predictors: pd.DataFrame | None = None) -> pd.DataFrame:
        table = table.assign(flags=without_flag(without_flag(table["flags"], OUTSIDE), WEAK_CALIBRATION))
        if not isinstance(calibration, Calibration):
            return published.with_published_score(table)
        fit = calibration.other_flights if calibration.ridge and predictors is None else calibration
        if fit is None:  # single pictures have no predictors
            return published.unscored(table)
        table = with_scores(table, fit, predictors)
        # The flag keeps the concern with a table that is copied away from its run.
        is_weak = table["score"].notna() & bool(weakness)
        return table.assign(flags=with_flag(table["flags"], WEAK_CALIBRATION, is_weak))

    traits = [trait for trait in run.record.traits if trait.kind != "rating"]  # the run makes those anew
    changes = {"calibration": stored, "concerns": merged(concerns), "traits": traits, "notices": notices}
    return replace(
        run,
        record=run.record.model_copy(update=changes),
        plots=scored(run.plots, predictors),
        images=None if run.images is None else scored(run.images),
    )


def _for_flight(calibration: Calibration, predictors: pd.DataFrame) -> Calibration:
    if fit := calibration.for_flight(predictors):
        return fit
    raise GeoleafError(
        f"The calibration to {calibration.trait} rests on indices or other predictors, which change with the "
        "light, and these are not the plots and flight that it was fitted on. Rate some plots of this "
        "flight, and calibrate again."
    )


def score_scale(record: RunRecord) -> Scale:
    """The scale of a run's `score` column."""
    return record.trait_of(SCORE.column).scale or PUBLISHED_SCALE


def working_gsd_mm(run: Run) -> float | None:
    gsd_mm = run.plots["gsd_mm"].dropna()
    return float(gsd_mm.median()) if len(gsd_mm) else None
