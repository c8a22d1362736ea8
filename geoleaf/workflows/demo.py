"""`geoleaf demo`: the whole chain, from images to a ranking, on a simulated season."""

from dataclasses import dataclass
from pathlib import Path

from geoleaf.breeding.season.folder import Season
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Event, Listener, Progress, ignore, tracked
from geoleaf.core.run import RUN_FILE, Run
from geoleaf.reports.genotypes import Genotypes
from geoleaf.simulation import simulate_trial
from geoleaf.simulation.field import CHECKS
from geoleaf.workflows.calibrate import Calibrated, calibrate
from geoleaf.workflows.export import export
from geoleaf.workflows.genotypes import genotypes
from geoleaf.workflows.score import score
from geoleaf.workflows.season import season

TRIAL, EARLIER, CALIBRATED, SEASON, GENOTYPES = "trial", "earlier", "calibrated", "season", "genotypes"
WORKBOOK = "exports/scores.xlsx"


@dataclass(frozen=True)
class Demo:
    """Each step's result. `run` is that of the last flight."""

    run: Run
    calibrated: Calibrated
    season: Season
    genotypes: Genotypes


def demo(
    output: str | Path = "geoleaf-demo", *, overwrite: bool = False, progress: Listener = ignore
) -> Demo:
    """Simulate four flights over a trial, then score, calibrate, follow the season, rank and export.

    `output` itself is the last flight's run. The other steps are in folders within it.
    """
    folder = Path(output)
    if (folder / RUN_FILE).exists() and not overwrite:
        raise GeoleafError(f"{folder} already holds results. Choose another folder, or add --overwrite.")

    def bars_only(event: Event) -> None:
        """The steps' notices are in their reports, and would bury the few lines that a newcomer needs."""
        if isinstance(event, Progress):
            progress(event)

    trial = simulate_trial(folder / TRIAL, overwrite=overwrite, progress=bars_only)
    runs = [*(folder / EARLIER / date.isoformat() for date in trial.dates[:-1]), folder]
    flights = tracked(zip(trial.orthomosaics, runs, strict=True), "Scoring the flights", len(runs), progress)
    scored = [score(ortho, run, plots=trial.plots, overwrite=overwrite) for ortho, run in flights]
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
    export(folder / CALIBRATED, folder / WORKBOOK, overwrite=overwrite)
    return Demo(scored[-1], on_scale, curves, ranking)
