"""The report and tables that say how far to trust a calibrated run."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from geoleaf.breeding.scoring_scale import score_scale
from geoleaf.core.columns import PLOT_ID, has_flag
from geoleaf.core.run import Run
from geoleaf.outputs.run_folder import MAP_FILE
from geoleaf.outputs.tables import write_csv
from geoleaf.outputs.webmap.field_columns import shown_columns
from geoleaf.reports import calibration_figures as figures
from geoleaf.reports.page import REPORT_FILE, Report
from geoleaf.traits import calibration_checks as checks
from geoleaf.traits.agreement import agreement
from geoleaf.traits.calibration import OUTSIDE, Calibration
from geoleaf.traits.cross_validation import FOLDS, Comparison
from geoleaf.traits.lost_canopy import is_thin
from geoleaf.traits.rating_fits import FEATURES, Line

LEFT_OUT_FILE, FITS_FILE = "cross_validation.csv", "fits.csv"
FILES = (REPORT_FILE, LEFT_OUT_FILE, FITS_FILE)
_GOOD_SHARE_OF_MEAN_ERROR = 0.5


@dataclass(frozen=True)
class Evidence:
    """`by_rater` has the run's index, for the plots in the comparison."""

    calibration: Calibration
    comparison: Comparison
    by_rater: pd.DataFrame
    to_rate: list[str]


def write_fitted(run: Run, evidence: Evidence, notices: list[str], folder: Path) -> None:
    rated, fits = _rated_plots(run, evidence), checks.method_table(evidence.comparison)
    write_csv(rated.round(6), folder / LEFT_OUT_FILE)
    write_csv(fits.round(6), folder / FITS_FILE)
    report = _begin(run, f"Calibration to {evidence.calibration.trait}", notices)
    if not any(concern.level == "blocking" for concern in run.record.concerns):
        _add_verdict(report, evidence.calibration)
    _add_accuracy(report, rated, evidence)
    _add_fits(report, fits, evidence.calibration)
    if of_fractions := evidence.comparison.of_fractions():
        _add_fractions(report, rated)
        _add_photos(report, run, rated, of_fractions)
    _add_raters(report, evidence)
    _add_scores(report, run)
    _add_plots_to_rate(report, run, evidence.to_rate)
    report.write(folder / REPORT_FILE)


def write_applied(run: Run, calibration: Calibration | None, notices: list[str], folder: Path) -> None:
    report = _begin(run, f"Scores as {calibration.trait}" if calibration else "Published scores", notices)
    if calibration:
        report.text(
            f"The calibration was fitted on {calibration.n_plots:,} rated plots, where its cross-validated "
            f"RMSE was {calibration.cv_rmse:.2f}. No rating was compared with this run: under other light "
            "or at another growth stage, the error may be larger than the intervals say."
        )
    else:
        report.text("The peanut leaf spot equation was fitted to another network, and gives no intervals.")
    _add_scores(report, run)
    report.write(folder / REPORT_FILE)


def _begin(run: Run, title: str, notices: list[str]) -> Report:
    scale = score_scale(run.record).describe()
    report = Report(
        title, f"{run.record.title}, measured by {run.record.model.name}. Scale: {scale}.", MAP_FILE
    )
    report.cautions(run.record.model_copy(update={"notices": notices}))
    return report


def _rated_plots(run: Run, evidence: Evidence) -> pd.DataFrame:
    comparison, plots = evidence.comparison, pd.DataFrame(run.plots.loc[evidence.by_rater.index])
    low, high = comparison.left_out_intervals()
    rated = plots[[PLOT_ID]].assign(
        rating=comparison.ratings,
        n_raters=evidence.by_rater.count(axis=1),
        cv_score=comparison.kept.left_out_scores,
        cv_low=low,
        cv_high=high,
    )
    return rated.join(plots[[*checks.FRACTIONS, "flags"]])


def _add_verdict(report: Report, calibration: Calibration) -> None:
    """Say in words how far the scores can be trusted."""
    errors = (
        f"A score is typically {calibration.cv_rmse:.2f} from a plot's rating, against "
        f"{calibration.mean_rmse:.2f} for giving every plot the mean rating."
    )
    if calibration.cv_rmse <= _GOOD_SHARE_OF_MEAN_ERROR * calibration.mean_rmse:
        report.verdict(f"The scores follow the ratings closely, and can stand in for them here. {errors}")
    else:
        report.verdict(
            f"The scores follow the ratings only roughly. {errors} Use them to tell the best plots from "
            "the worst, and rate close cases by eye."
        )


def _add_plots_to_rate(report: Report, run: Run, plot_ids: list[str]) -> None:
    """List the plots with their places in the field, and with no score, which would sway the rater."""
    if not plot_ids:
        return
    report.heading("Plots to rate next")
    report.text("These are least like the plots rated so far, the most useful first.")
    plots = pd.DataFrame(run.plots).set_index(PLOT_ID).loc[plot_ids]
    report.table(plots[shown_columns(run.record.input_columns, ())].reset_index(), digits=0)


def _add_accuracy(report: Report, rated: pd.DataFrame, evidence: Evidence) -> None:
    calibration, found = evidence.calibration, agreement(rated["cv_score"], rated["rating"])
    held = rated["rating"].between(rated["cv_low"] - 1e-9, rated["cv_high"] + 1e-9)
    report.heading("How well the scores match the ratings")
    report.facts(
        {
            "Rated plots": len(rated),
            "RMSE": found.rmse,
            "RMSE of the mean rating": calibration.mean_rmse,
            "Bias": found.bias,
            "Lin's concordance": found.concordance,
            "Spearman": found.spearman,
            "Within the 90% interval": f"{held.mean():.0%}",
            "Mean interval width": (rated["cv_high"] - rated["cv_low"]).mean(),
        }
    )
    report.text(
        f"Each plot was scored by a fit that was chosen and fitted without it ({FOLDS} nested folds). "
        "The errors include the raters' own, so an interval says what they would give the plot."
    )
    ends = calibration.scale.low, calibration.scale.high
    figure = figures.scores_against_ratings(rated, is_thin(rated["flags"]).to_numpy(), ends)
    report.figure(figure, "Left-out scores against ratings, and the errors. The line is perfect agreement.")
    errors = (rated["cv_score"] - rated["rating"]).abs()
    worst = rated.loc[errors.nlargest(5).index, [PLOT_ID, "rating", "cv_score", "flags"]]
    report.table(worst, "The largest disagreements. Look at these plots on the map.", digits=2)


def _add_fits(report: Report, fits: pd.DataFrame, calibration: Calibration) -> None:
    report.heading("The fits compared")
    report.table(
        fits.drop(columns="method"),
        "Simplest first. The one kept is the simplest within 3%, or one standard error, of the best. "
        "The ridge must beat that one by as much.",
    )
    if calibration.ridge:
        report.table(
            checks.strongest_predictors(calibration.ridge),
            f"The strongest of the ridge's {len(calibration.ridge.terms)} predictors, per standard "
            "deviation. They hold only for this flight's light.",
        )
    if calibration.linear is None:
        return
    report.bullets(
        [
            f"The linear fit: {_equation(calibration.linear)}.",
            "A plot flagged low_cover or no_canopy gets the worse of the kept fit and "
            f"{_equation(calibration.thin_canopy)}, since the leaves it has lost cannot be seen.",
        ]
    )


def _add_fractions(report: Report, rated: pd.DataFrame) -> None:
    by_rating = checks.fractions_by_rating(rated)
    report.heading("Fractions by rating")
    report.figure(figures.fractions_by_rating(rated, by_rating), "Each rated plot, and the means.")
    report.table(by_rating, "Mean fractions at each rating.")
    report.table(checks.correlations(rated), "Pearson correlations over the rated plots.", digits=2)


def _add_photos(report: Report, run: Run, rated: pd.DataFrame, comparison: Comparison) -> None:
    if run.record.kind != "photo" or run.images is None:
        return
    report.heading("Error against photos per plot")
    errors = checks.error_by_photos(comparison, rated[PLOT_ID], run.images)
    if errors.empty:
        report.text("Too few rated plots have several photos to show how the error falls with more.")
        return
    report.figure(figures.error_by_photos(errors), "The same plots, scored from photos drawn at random.")
    report.table(errors)


def _add_raters(report: Report, evidence: Evidence) -> None:
    report.heading("Agreement between raters")
    if evidence.by_rater.shape[1] == 1:
        report.text("There was one rater, so their own error cannot be told from that of the scores.")
        return
    report.table(
        checks.rater_table(evidence.by_rater, evidence.comparison.kept.left_out_scores),
        "Bias is the first minus the second. The fit is to each plot's mean rating.",
        digits=2,
    )


def _add_scores(report: Report, run: Run) -> None:
    plots, scale = run.plots, score_scale(run.record)
    thin, scores = is_thin(plots["flags"]).to_numpy(), plots["score"].to_numpy(float)
    report.heading("Scores of the whole run")
    report.facts(
        {
            "Plots scored": int(np.isfinite(scores).sum()),
            "Without a score": int(np.isnan(scores).sum()),
            "Thin or bare": int(thin.sum()),
            "Outside the rated range": int(has_flag(plots["flags"], OUTSIDE).sum()),
        }
    )
    report.figure(figures.score_histogram(scores, thin, (scale.low, scale.high)), "All plots by score.")


def _equation(line: Line) -> str:
    terms = [(slope, name) for slope, name in zip(line.slopes, FEATURES, strict=True) if slope]
    return f"{line.intercept:.4f}" + "".join(f" {'+' if s > 0 else '-'} {abs(s):.4f} x {n}" for s, n in terms)
