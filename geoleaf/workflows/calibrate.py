"""`geoleaf calibrate`: scores on a rater's own scale, from a run and some rated plots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from geoleaf.api.arguments import Made, Table, as_calibration, as_path
from geoleaf.api.command import command, show
from geoleaf.breeding.calibrating import calibration_of, canopies_of, refuse_too_few, scale_of_ratings
from geoleaf.breeding.ratings import RatingOptions, read_ratings
from geoleaf.breeding.score_tables import ScoreTable, as_list
from geoleaf.breeding.scoring_scale import (
    CALIBRATION_FILE,
    ScoringScale,
    calibrated,
    open_calibration,
    working_gsd_mm,
)
from geoleaf.breeding.sources import PlotResults, open_source, with_meaning
from geoleaf.breeding.table_run import as_run
from geoleaf.core.columns import PLOT_ID, free_names, has_flag
from geoleaf.core.concerns import Concern
from geoleaf.core.errors import GeoleafError, counted, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.journal import Journal
from geoleaf.core.result import Result
from geoleaf.core.run import RUN_FILE, Run
from geoleaf.core.scales import parse_scale
from geoleaf.core.trait_catalogue import SCORE
from geoleaf.files.atomic import copy_written_files, staged_file, staged_folder, written_files
from geoleaf.files.own_csv import read_csv
from geoleaf.files.records import write_record
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import files_of, kept_in
from geoleaf.outputs.run_folder import write_run
from geoleaf.outputs.tables import write_csv
from geoleaf.reports import calibration as calibration_report
from geoleaf.traits.calibration import (
    OUTSIDE,
    Calibration,
    Canopies,
)
from geoleaf.traits.cross_validation import compare
from geoleaf.traits.plots_to_rate import plots_to_rate

TO_RATE_FILE = "plots_to_rate.csv"
_OWN_FILES = {CALIBRATION_FILE, *calibration_report.FILES}
_RATED_SETTING = "rated_plots"


@dataclass(frozen=True, repr=False)
class Calibrated(Result):
    """A run with scores on a rater's scale. Give it wherever a run, or a calibration, is taken.

    Attributes:
        run: The run with every plot scored. With `suggest`, it is unchanged.
        calibration: The fit and its cross-validated error. None with `suggest` or the published equation.
        to_rate: The ids of the plots that would add the most if they were rated.

    Example:
        >>> geoleaf.score("later.tif", plots="plots.gpkg", calibration=calibrated)
    """

    record_file = RUN_FILE

    run: Run
    calibration: Calibration | None
    to_rate: list[str]

    @property
    def concerns(self) -> Sequence[Concern]:
        return self.run.concerns

    def describe(self) -> str:
        plots = self.run.plots
        if self.to_rate and not self.calibration:
            return f"Rate these {len(self.to_rate)} plots: {listing(self.to_rate)}."
        summary = f"Scored {plots[SCORE.column].count():,} of {len(plots):,} plots."
        if fit := self.calibration:
            summary += (
                f" On {fit.n_plots:,} rated plots the {fit.method} fit had a cross-validated RMSE of "
                f"{fit.cv_rmse:.2f}, against {fit.mean_rmse:.2f} for their mean."
            )
        return summary

    def main_table(self) -> pd.DataFrame:
        return self.run.plots


@command
def calibrate(
    run: PlotResults,
    ratings: Table | None = None,
    output: str | Path | None = None,
    *,
    trait: str | Sequence[str] | None = None,
    scale: str | None = None,
    predictor: str | Sequence[str] | None = None,
    apply: Made | Calibration | None = None,
    suggest: bool = False,
    plot_id: str | None = None,
    rater: str | None = None,
    where: str | Sequence[str] | None = None,
    ignore_dates: bool = False,
    overwrite: bool = False,
    progress: Listener = show,
) -> Calibrated:
    """Fit a run's scores to `ratings`, `apply` an earlier fit, or `suggest` which plots to rate.

    Args:
        run: A run, its folder, or a table of the plots' fractions or predictors as a file or a DataFrame.
        ratings: Visual ratings of some plots, as a file or a DataFrame.
        output: The folder to write. Without it, the files are temporary until `save` is called.
        trait: The column of the ratings, or one column for each rater.
        scale: The ratings' scale with its healthy end first, such as `"1-9"`, `"9-1"` or `"percent"`.
        predictor: The columns of a plain table, or of the field book, that the fit may learn from.
        apply: A `calibration.json`, the result of an earlier call, or `peanut-leaf-spot`.
        suggest: Write only a sheet of the plots to rate.
        plot_id: The ratings' column that names each plot.
        rater: The column that names the raters.
        where: Use only the rows of the ratings that meet each `"COLUMN=VALUE"`.
        ignore_dates: Use ratings that were made over a week from the images.
        overwrite: Replace geoleaf's earlier results there.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The whole run again with every plot scored, and the fit.

    Example:
        >>> geoleaf.calibrate(run, ratings, trait="rating", scale="1-9").run.plots["score"]
    """
    if (ratings is not None or suggest) == (apply is not None):
        raise GeoleafError(
            "Give one of these: a RATINGS table with --trait COLUMN, to fit; --apply FILE, "
            "to use an earlier fit; or --suggest, to list the plots to rate."
        )
    source = open_source(run, lesions=True)
    output = output_path(output, "calibrated")
    measured = as_run(source)
    journal = Journal(progress)
    canopies = canopies_of(measured, source, as_list(predictor), as_list(trait), journal)
    by_rater = None
    if ratings is not None:
        table = ScoreTable.read(as_path(ratings, "ratings")).where(as_list(where))
        if not trait:
            raise GeoleafError(f"Name the ratings in {table.path} with --trait: {listing(table.cells, 30)}.")
        chosen = parse_scale(scale) if scale else None
        options = RatingOptions(as_list(trait), chosen, plot_id, rater, ignore_dates)
        by_rater = read_ratings(table, measured.plots, options, journal)
    if suggest or TO_RATE_FILE in written_files(output, RUN_FILE):
        _refuse_to_blank(output / TO_RATE_FILE)
    if suggest:
        return _suggest(measured, canopies, by_rater, output, overwrite)
    with staged_folder(output, RUN_FILE, overwrite=overwrite) as staged:
        if by_rater is None:
            assert apply is not None
            result = _apply(measured, as_calibration(apply), journal)
            calibration_report.write_applied(result.run, result.calibration, journal.notices, staged)
        else:
            result, evidence = _fit(measured, canopies, by_rater, table.path, options, journal)
            calibration_report.write_fitted(result.run, evidence, journal.notices, staged)
        _write(result, measured, staged)
    return kept_in(replace(result, run=kept_in(with_meaning(result.run), output)), output)


def _refuse_to_blank(path: Path) -> None:
    """Stop if a sheet to rate is there, and is not still blank. Ratings cannot be made again."""
    if not path.is_file():
        return
    sheet = read_csv(path)
    if "rating" not in sheet or (sheet.loc[:, "rating":] != "").any(axis=None):
        raise GeoleafError(
            f"{path} has been filled in, and would be replaced. Move it, or choose another -o."
        )


def _suggest(
    run: Run, canopies: Canopies, by_rater: pd.DataFrame | None, output: Path, overwrite: bool
) -> Calibrated:
    """A sheet to take to the field. It shows no measurement, which would sway the rater."""
    is_rated = run.plots[PLOT_ID].isin(run.record.settings.get(_RATED_SETTING, ())).to_numpy()
    if by_rater is not None:
        is_rated = is_rated | by_rater.notna().any(axis=1).to_numpy()
    chosen = np.sort(plots_to_rate(canopies, is_rated))
    if not len(chosen):
        raise GeoleafError("Every measured plot is rated already. Leave out --suggest.")
    sheet = pd.DataFrame(run.plots.iloc[chosen][[PLOT_ID, *run.record.input_columns]])
    sheet.columns = [PLOT_ID, *free_names(run.record.input_columns, [PLOT_ID, "rating", "rater", "date"])]
    with staged_file(output / TO_RATE_FILE, overwrite=overwrite) as staged:
        write_csv(sheet.assign(rating="", rater="", date=""), staged)
    return kept_in(Calibrated(run, None, list(sheet[PLOT_ID])), output / TO_RATE_FILE)


def _apply(run: Run, spec: str | Path | Calibration, progress: Listener) -> Calibrated:
    opened = open_calibration(spec, run.record.model, run.record.model_sha256, working_gsd_mm(run))
    scored = _scored(run, opened, progress)
    used = scored.record.calibration
    return Calibrated(scored, Calibration.model_validate(used) if used else None, [])


def _fit(
    run: Run,
    canopies: Canopies,
    by_rater: pd.DataFrame,
    path: Path,
    options: RatingOptions,
    progress: Listener,
) -> tuple[Calibrated, calibration_report.Evidence]:
    is_rated = by_rater.notna().any(axis=1).to_numpy()
    used = is_rated & canopies.measured
    if (unseen := is_rated & ~used).any():
        progress(
            Notice(f"These plots are rated but were not measured: {listing(run.plots[PLOT_ID][unseen])}.")
        )
    ratings = by_rater[used].mean(axis=1).to_numpy(float)
    refuse_too_few(canopies[used], ratings, path)
    scale = scale_of_ratings(canopies[used], by_rater[used], options, path, progress)
    comparison = compare(canopies[used], ratings, scale, progress)
    calibration = calibration_of(run, comparison, ", ".join(options.traits), canopies.predictors)
    to_rate = list(run.plots[PLOT_ID].iloc[plots_to_rate(canopies, is_rated)])
    evidence = calibration_report.Evidence(calibration, comparison, by_rater[used], to_rate)
    settings = run.record.settings | {_RATED_SETTING: list(run.plots[PLOT_ID][is_rated])}
    run = replace(run, record=run.record.model_copy(update={"settings": settings}))
    return Calibrated(_scored(run, calibration, progress), calibration, to_rate), evidence


def _scored(run: Run, calibration: ScoringScale, progress: Listener) -> Run:
    scored = calibrated(run, calibration)
    for concern in scored.record.concerns:
        progress(concern)
    if (outside := has_flag(scored.plots["flags"], OUTSIDE)).any():
        progress(
            Notice(
                f"The flag {OUTSIDE} marks {counted(outside.sum(), 'plot')} outside the rated range: "
                f"{listing(scored.plots[PLOT_ID][outside])}. Their intervals may be too narrow."
            )
        )
    return scored


def _write(result: Calibrated, source: Run, staged: Path) -> None:
    """The run, and a copy of each file of the source that does not depend on scores, such as class maps."""
    write_run(result.run, staged)
    if result.calibration:
        write_record(result.calibration, staged / CALIBRATION_FILE)
    if source.stored:
        copy_written_files(files_of(source), RUN_FILE, staged, leave_out=_OWN_FILES)
