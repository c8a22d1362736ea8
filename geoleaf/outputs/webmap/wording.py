"""The sentences that say how far a map can be believed."""

import re

from geoleaf.core.card import ModelCard
from geoleaf.core.concerns import BLIND_TO_CANOPY
from geoleaf.core.lesion_measures import is_blind_to_canopy
from geoleaf.core.trait_catalogue import SCORE
from geoleaf.core.units import format_length
from geoleaf.outputs.webmap.content import Survey


def model_line(survey: Survey) -> str:
    """Which model measured, and at what scale."""
    gsd_mm = survey.plots.reindex(columns=["gsd_mm"])["gsd_mm"].dropna().astype(float)
    scale = f", on {format_length(gsd_mm.median() / 1000)} pixels" if len(gsd_mm) else ""
    return f"Model: {survey.record.model.name}{scale}."


def gist(card: ModelCard) -> str:
    """The first clause of what a model measures, for the legend."""
    clause = re.split(r"[.:;](?:\s|$)", card.measures, maxsplit=1)[0].strip()
    return f"{clause}." if clause else ""


def is_calibrated(survey: Survey) -> bool:
    if "score_basis" in survey.plots:
        return bool(survey.plots["score_basis"].eq("calibrated").any())
    return survey.record.calibration is not None


def basis(survey: Survey) -> str:
    """What the values rest on, as a headline."""
    if is_blind_to_canopy(survey.plots):
        return "Lesions only"
    return "Calibrated" if is_calibrated(survey) else "Not calibrated"


def lesion_line(survey: Survey, noun: str) -> str:
    """Which of the lesions are marked on the map, unless all are."""
    marks = survey.lesions
    if marks is None or marks.is_whole:
        return ""
    owners = marks.table["owner"].nunique()
    where = f"the {noun} that has most" if owners == 1 else f"the {owners:,} {noun}s that have most"
    return (
        f"To stay small, this file marks {len(marks.table):,} of the {marks.totals.sum():,} lesions, "
        f"in {where}. The counts and results.gpkg have them all."
    )


def score_line(survey: Survey) -> str:
    """Where the scores come from, if there are any."""
    if is_blind_to_canopy(survey.plots):
        return BLIND_TO_CANOPY.message
    if is_calibrated(survey):
        error = (survey.record.calibration or {}).get("cv_rmse")
        typical = "" if error is None else f" (cross-validated error {error:.2g})"
        return f"Scores are calibrated to visual ratings{typical}."
    if SCORE.column in survey.plots and survey.plots[SCORE.column].notna().any():
        return "Scores are not calibrated: they come from the published peanut equation."
    return "Not calibrated to visual ratings."
