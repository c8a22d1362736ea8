"""`geoleaf demo`: the whole chain, from images to a ranking, on a simulated season."""

from dataclasses import dataclass, field
from pathlib import Path

from geoleaf.api.command import command, show
from geoleaf.breeding.scoring_scale import CALIBRATION_FILE
from geoleaf.breeding.season.folder import Season
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Event, Listener, Progress, ignore
from geoleaf.core.result import Result
from geoleaf.core.run import RUN_FILE, Run
from geoleaf.files.atomic import copy_written_files, staged_file, staged_folder
from geoleaf.files.records import read_record
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.reports.genotypes import Genotypes
from geoleaf.simulation import SimulatedTrial, simulate_trial
from geoleaf.simulation.field import CHECKS
from geoleaf.traits.calibration import Calibration
from geoleaf.trial.file import RESULTS_FOLDER, TRIAL_FILE, TRIAL_FILE_FORMAT
from geoleaf.trial.finding.draft import Draft
from geoleaf.trial.result import CALIBRATED_FOLDER, SURVEYS_FOLDER, Trial
from geoleaf.workflows.calibrate import Calibrated
from geoleaf.workflows.export import export
from geoleaf.workflows.read import read
from geoleaf.workflows.run import run

TRIAL, EARLIER, CALIBRATED, SEASON, GENOTYPES = "trial", "earlier", "calibrated", "season", "genotypes"
WORKBOOK = "exports/scores.xlsx"
_FIRST_LINE = "Written by geoleaf demo. The trial is simulated."


@dataclass(frozen=True, repr=False)
class Demo(Result):
    """The result of each step of the demo.

    Attributes:
        trial: The simulated images, plots and ratings.
        runs: The run of each flight, earliest first.
        calibrated: The last flight, on the simulated rater's scale.
        season: The flights' progress curves.
        genotypes: The ranking by AUDPC.
        results: What `run` made of the trial. The attributes above are copies of its steps.

    Example:
        >>> geoleaf.demo(None).genotypes.table
    """

    record_file = RUN_FILE

    trial: SimulatedTrial
    runs: list[Run]
    calibrated: Calibrated
    season: Season
    genotypes: Genotypes
    results: Trial = field(kw_only=True)

    @property
    def run(self) -> Run:
        """The last flight's run."""
        return self.runs[-1]

    def describe(self) -> str:
        return f"{self.trial.describe()} Ranked {self.genotypes.describe()}"

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Save each step's result in the folder that `demo` gives it, and the trial file."""
        folder = Path(folder)
        _refuse_to_replace_a_trial(folder)
        steps = [self.trial, *self.runs, self.calibrated, self.season, self.genotypes]
        places = [folder / TRIAL, *_run_folders(folder, self.trial)]
        places += [folder / name for name in (CALIBRATED, SEASON, GENOTYPES)]
        for step, place in zip(steps, places, strict=True):
            step.save(place, overwrite=overwrite)
        _write_trial_file(self.trial, folder)
        export(self.calibrated, folder / WORKBOOK, overwrite=overwrite, progress=ignore)
        return folder


@command
def demo(
    output: str | Path | None = "geoleaf-demo", *, overwrite: bool = False, progress: Listener = show
) -> Demo:
    """Simulate four flights over a trial, describe it in a `geoleaf.toml`, and `run` that.

    Args:
        output: The trial's folder. Besides `results`, it gets copies of the steps for trying the single
            commands on: the last flight's run is at its top. With None, the files are temporary.
        overwrite: Replace geoleaf's earlier results there.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The simulated trial, and the result of each step.

    Example:
        >>> geoleaf.demo().season
    """
    folder = output_path(output, "geoleaf-demo")
    if (folder / RUN_FILE).exists() and not overwrite:
        raise GeoleafError(f"{folder} already holds results. Choose another folder, or add --overwrite.")
    _refuse_to_replace_a_trial(folder)

    def bars_only(event: Event) -> None:
        """The steps' notices are in their reports, and would bury the few lines that a newcomer needs."""
        if isinstance(event, Progress):
            progress(event)

    trial = simulate_trial(folder / TRIAL, overwrite=overwrite, progress=bars_only)
    _write_trial_file(trial, folder)
    whole = run(folder, progress=bars_only)
    if failures := [each.message for each in whole.concerns if each.code.endswith("_failed")]:
        raise GeoleafError(" ".join(failures))
    runs = _run_folders(folder, trial)
    copies = {f"{SURVEYS_FOLDER}/{date}": place for date, place in zip(trial.dates, runs, strict=True)}
    copies[f"{CALIBRATED_FOLDER}/{trial.dates[-1]}"] = folder / CALIBRATED
    copies |= {name: folder / name for name in (SEASON, GENOTYPES)}
    for name, place in copies.items():
        record = {SEASON: Season.record_file, GENOTYPES: Genotypes.record_file}.get(name, RUN_FILE)
        with staged_folder(place, record, overwrite=overwrite) as staged:
            copy_written_files(folder / RESULTS_FOLDER / name, record, staged)
    calibration = read_record(folder / CALIBRATED / CALIBRATION_FILE, Calibration)
    on_scale = kept_in(Calibrated(read(folder / CALIBRATED), calibration, []), folder / CALIBRATED)
    export(folder / CALIBRATED, folder / WORKBOOK, overwrite=overwrite, progress=ignore)
    steps = (read(folder / name) for name in (SEASON, GENOTYPES))
    return kept_in(Demo(trial, list(map(read, runs)), on_scale, *steps, results=whole), folder)


def _write_trial_file(trial: SimulatedTrial, folder: Path) -> None:
    draft = Draft(folder)
    draft.comment(_FIRST_LINE)
    draft.key("format_version", TRIAL_FILE_FORMAT)
    draft.key("title", "A simulated trial")
    draft.key("plots", folder / TRIAL / trial.plots.name)
    for date, ortho in zip(trial.dates, trial.orthomosaics, strict=True):
        draft.heading("[[surveys]]")
        draft.key("name", str(date))
        draft.key("images", folder / TRIAL / ortho.name)
        if date == trial.dates[0]:
            draft.key("plots_fit", True, "the other flights are registered to this one")
    draft.heading("[[ratings]]")
    draft.key("file", folder / TRIAL / trial.ratings.name)
    draft.key("trait", "rating")
    draft.key("scale", "1-9")
    draft.heading("[genotypes]")
    draft.key("checks", list(CHECKS))
    with staged_file(folder / TRIAL_FILE, overwrite=True) as staged:
        staged.write_text("\n".join(draft.lines) + "\n", encoding="utf-8")


def _refuse_to_replace_a_trial(folder: Path) -> None:
    path = folder / TRIAL_FILE
    if path.exists() and _FIRST_LINE.encode() not in path.read_bytes():
        raise GeoleafError(f"{folder} holds a trial of your own. Choose another folder for the demo.")


def _run_folders(folder: Path, trial: SimulatedTrial) -> list[Path]:
    return [*(folder / EARLIER / date.isoformat() for date in trial.dates[:-1]), folder]
