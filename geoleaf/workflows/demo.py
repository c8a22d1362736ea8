"""`geoleaf demo`: the whole chain, from images to a ranking, on a simulated season."""

from dataclasses import dataclass
from pathlib import Path

from geoleaf.api.command import command, show
from geoleaf.breeding.season.folder import Season
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Event, Listener, Progress, ignore, tracked
from geoleaf.core.result import Result
from geoleaf.core.run import RUN_FILE, Run
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.reports.genotypes import Genotypes
from geoleaf.simulation import SimulatedTrial, simulate_trial
from geoleaf.simulation.field import CHECKS
from geoleaf.workflows.calibrate import Calibrated, calibrate
from geoleaf.workflows.export import export
from geoleaf.workflows.genotypes import genotypes
from geoleaf.workflows.score import score
from geoleaf.workflows.season import season

TRIAL, EARLIER, CALIBRATED, SEASON, GENOTYPES = "trial", "earlier", "calibrated", "season", "genotypes"
WORKBOOK = "exports/scores.xlsx"


@dataclass(frozen=True, repr=False)
class Demo(Result):
    """The result of each step of the demo.

    Attributes:
        trial: The simulated images, plots and ratings.
        runs: The run of each flight, earliest first.
        calibrated: The last flight, on the simulated rater's scale.
        season: The flights' progress curves.
        genotypes: The ranking by AUDPC.

    Example:
        >>> geoleaf.demo(None).genotypes.table
    """

    record_file = RUN_FILE

    trial: SimulatedTrial
    runs: list[Run]
    calibrated: Calibrated
    season: Season
    genotypes: Genotypes

    @property
    def run(self) -> Run:
        """The last flight's run."""
        return self.runs[-1]

    def describe(self) -> str:
        return f"{self.trial.describe()} Ranked {self.genotypes.describe()}"

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Path:
        """Save each step's result in the folder that `demo` gives it."""
        folder = Path(folder)
        steps = [self.trial, *self.runs, self.calibrated, self.season, self.genotypes]
        places = [folder / TRIAL, *_run_folders(folder, self.trial)]
        places += [folder / name for name in (CALIBRATED, SEASON, GENOTYPES)]
        for step, place in zip(steps, places, strict=True):
            step.save(place, overwrite=overwrite)
        export(self.calibrated, folder / WORKBOOK, overwrite=overwrite, progress=ignore)
        return folder


@command
def demo(
    output: str | Path | None = "geoleaf-demo", *, overwrite: bool = False, progress: Listener = show
) -> Demo:
    """Simulate four flights over a trial, then score, calibrate, follow the season, rank and export.

    Args:
        output: The folder of the last flight's run. The other steps are in folders within it. With None, the
            files are temporary until `save` is called.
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

    def bars_only(event: Event) -> None:
        """The steps' notices are in their reports, and would bury the few lines that a newcomer needs."""
        if isinstance(event, Progress):
            progress(event)

    trial = simulate_trial(folder / TRIAL, overwrite=overwrite, progress=bars_only)
    runs = _run_folders(folder, trial)
    flights = tracked(zip(trial.orthomosaics, runs, strict=True), "Scoring the flights", len(runs), progress)
    scored = [
        score(ortho, run, plots=trial.plots, overwrite=overwrite, progress=ignore) for ortho, run in flights
    ]
    on_scale = calibrate(
        folder,
        trial.ratings,
        folder / CALIBRATED,
        trait="rating",
        scale="1-9",
        overwrite=overwrite,
        progress=bars_only,
    )
    curves = season(runs, folder / SEASON, overwrite=overwrite, progress=bars_only)
    ranking = genotypes(
        folder / SEASON,
        folder / GENOTYPES,
        trait="audpc",
        checks=list(CHECKS),
        overwrite=overwrite,
        progress=bars_only,
    )
    export(folder / CALIBRATED, folder / WORKBOOK, overwrite=overwrite, progress=ignore)
    return kept_in(Demo(trial, scored, on_scale, curves, ranking), folder)


def _run_folders(folder: Path, trial: SimulatedTrial) -> list[Path]:
    return [*(folder / EARLIER / date.isoformat() for date in trial.dates[:-1]), folder]
