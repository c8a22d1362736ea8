"""`geoleaf run`: a whole trial, from its `geoleaf.toml` to its results."""

import functools
from dataclasses import replace
from pathlib import Path

from geoleaf.api.command import command, show
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener
from geoleaf.survey.running import Machines
from geoleaf.trial.file import RESULTS_FOLDER, TRIAL_FILE, Commands, read_trial_file
from geoleaf.trial.joining import trial_concerns, write_joined
from geoleaf.trial.ledger import key_of, open_ledger
from geoleaf.trial.plan import plan_trial
from geoleaf.trial.result import TRIAL_RECORD, Trial, read_trial
from geoleaf.trial.steps import Steps
from geoleaf.workflows.calibrate import calibrate
from geoleaf.workflows.genotypes import genotypes, rank_each
from geoleaf.workflows.score import score
from geoleaf.workflows.season import season

COMMANDS = Commands(score, calibrate, season, genotypes, rank_each)


@command
def run(
    trial: str | Path = TRIAL_FILE,
    output: str | Path | None = None,
    *,
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Listener = show,
) -> Trial:
    """Place the plots on each flight, score, calibrate, follow the season, and rank genotypes on every trait.

    Only what has changed since the last run is done again. A survey that fails becomes a concern of the
    result, and the others go on.

    Args:
        trial: A trial file, as `init` writes one, or the folder that holds it.
        output: The folder for the results. Without it, they go in `results` beside the file.
        device: Where the model runs: auto, cpu, cuda or mps.
        workers: The number of threads. One for each core if not given.
        scheduler: The address of a Dask scheduler, whose workers then score the tiles.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The tables that join all the surveys, and what became of each.

    Example:
        >>> trial = geoleaf.run("wheat/geoleaf.toml")
        >>> trial.genotypes.query("trait == 'audpc'").head()
    """
    file = read_trial_file(Path(trial), COMMANDS)
    machines = vars(Machines(device, workers, scheduler))
    folder = file.folder / RESULTS_FOLDER if output is None else Path(output)
    with open_ledger(folder) as ledger:
        outcome = Steps(file, COMMANDS, ledger, machines, progress).run(plan_trial(file, ledger, progress))
        concerns = trial_concerns(file, outcome)
        if not any(survey.folder for survey in outcome.surveys):
            ledger.remove_step("")
            raise GeoleafError(
                "\n".join(["No survey could be scored.", *(each.message for each in concerns)])
            )
        key = key_of(file.title, outcome.folders, outcome.surveys, concerns)
        ledger.step("", TRIAL_RECORD, key, functools.partial(write_joined, file.title, outcome, concerns))
        result = replace(read_trial(folder), scored=outcome.scored)
    for concern in result.concerns:
        progress(concern)
    return result
