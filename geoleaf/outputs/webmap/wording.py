"""The sentences that say how far a map can be believed."""

import re

from geoleaf.core.card import ModelCard
from geoleaf.core.concerns import BLIND_TO_CANOPY, WEAK_CALIBRATION
from geoleaf.core.lesion_measures import counts_patches, is_blind_to_canopy
from geoleaf.core.trait_catalogue import SCORE
from geoleaf.core.units import format_length
from geoleaf.outputs.webmap.content import MapSurvey

_NOTICEABLY_COARSER = 1.25


def model_line(survey: MapSurvey) -> str:
    """Say which model measured, and at what scale."""
    gsd_m = _measured_gsd_m(survey)
    scale = f", on {_rough_length(gsd_m)} pixels" if gsd_m else ""
    return f"Model: {survey.record.model.name}{scale}."


def imagery_line(survey: MapSurvey, drawn_m: float | None) -> str:
    """Say that the imagery is drawn coarser than it was measured, if it is, and how to see it whole."""
    gsd_m = _measured_gsd_m(survey)
    if not (drawn_m and gsd_m and drawn_m > _NOTICEABLY_COARSER * gsd_m):
        return ""
    whole = "the orthomosaic in QGIS" if survey.record.kind == "orthomosaic" else "a frame's overlay"
    return (
        f"The imagery here has {_rough_length(drawn_m)} pixels, {drawn_m / gsd_m:.1f} times as coarse as "
        f"what was measured. For full detail, tap a plot, or open {whole}."
    )


def fields_line(left_out: int) -> str:
    """Say how many columns of the field book the map does not hold."""
    if not left_out:
        return ""
    return f"This map leaves out {left_out} of its columns. To add some, score with --map-columns."


def lesion_noun(survey: MapSurvey) -> str:
    return "patch" if counts_patches(survey.plots, survey.record.model) else "lesion"


def _measured_gsd_m(survey: MapSurvey) -> float | None:
    gsd_mm = survey.plots.reindex(columns=["gsd_mm"])["gsd_mm"].dropna().astype(float)
    return float(gsd_mm.median()) / 1000 if len(gsd_mm) else None


def _rough_length(metres: float) -> str:
    return format_length(float(f"{metres:.2g}"))


def gist(card: ModelCard) -> str:
    """The first clause of what a model measures, for the legend."""
    clause = re.split(r"[.:;](?:\s|$)", card.measures, maxsplit=1)[0].strip()
    return f"{clause}." if clause else ""


def is_calibrated(survey: MapSurvey) -> bool:
    if "score_basis" in survey.plots:
        return bool(survey.plots["score_basis"].eq("calibrated").any())
    return survey.record.calibration is not None


def basis(survey: MapSurvey) -> str:
    """What the values rest on, as a headline."""
    if is_blind_to_canopy(survey.plots):
        return "Lesions only"
    if survey.record.has_concern(WEAK_CALIBRATION):
        return "Calibration failed"
    return "Calibrated" if is_calibrated(survey) else "Not calibrated"


def lesion_line(survey: MapSurvey, noun: str) -> str:
    """Which of the lesions are marked on the map, unless all are."""
    marks = survey.lesions
    if marks is None or marks.is_whole:
        return ""
    things = "patches" if lesion_noun(survey) == "patch" else "lesions"
    owners = marks.table["owner"].nunique()
    where = f"the {noun} that has most" if owners == 1 else f"the {owners:,} {noun}s that have most"
    return (
        f"To stay small, this file marks {len(marks.table):,} of the {marks.totals.sum():,} {things}, "
        f"in {where}. The counts and results.gpkg have them all."
    )


def score_line(survey: MapSurvey) -> str:
    """Where the scores come from, if there are any."""
    if is_blind_to_canopy(survey.plots):
        return BLIND_TO_CANOPY.message
    if is_calibrated(survey):
        error = (survey.record.calibration or {}).get("cv_rmse")
        typical = "" if error is None else f" (cross-validated error {error:.2g})"
        if survey.record.has_concern(WEAK_CALIBRATION):
            return f"Scores were fitted to visual ratings, and do not predict them{typical}."
        return f"Scores are calibrated to visual ratings{typical}."
    if SCORE.column in survey.plots and survey.plots[SCORE.column].notna().any():
        return "Scores are not calibrated: they come from the published peanut equation."
    return "Not calibrated to visual ratings."
