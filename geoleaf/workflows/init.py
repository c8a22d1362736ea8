"""`geoleaf init`: a trial file for a folder of flights, plots and tables."""

from dataclasses import dataclass
from pathlib import Path

from geoleaf.api.command import command, show
from geoleaf.core.errors import GeoleafError, counted
from geoleaf.core.events import Listener
from geoleaf.core.result import Result
from geoleaf.files.atomic import staged_file
from geoleaf.files.stored import kept_in
from geoleaf.trial.file import TRIAL_FILE
from geoleaf.trial.finding.drafting import draft_trial


@dataclass(frozen=True, repr=False)
class Drafted(Result):
    """The trial file that `init` wrote.

    Attributes:
        path: The file.
        n_surveys: How many surveys it lists.
        checks: What the user must settle in it, each with its line.

    Example:
        >>> print(*geoleaf.init("wheat").checks, sep="\\n")
    """

    path: Path
    n_surveys: int
    checks: list[str]

    def describe(self) -> str:
        rest = f"{counted(len(self.checks), 'line')} to check" if self.checks else "nothing to check"
        return f"Found {counted(self.n_surveys, 'survey')}, and {rest}."


@command
def init(folder: str | Path = ".", *, overwrite: bool = False, progress: Listener = show) -> Drafted:
    """Look through a trial's folder, and write a commented `geoleaf.toml` in it for `run`.

    Args:
        folder: Holds the flights, surface models, photos, plots, field book and ratings, at any depth.
        overwrite: Replace a `geoleaf.toml` that is there. The old one is kept as `geoleaf.toml.old`.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The file, and what is left to settle in it.

    Example:
        >>> geoleaf.run(geoleaf.init("wheat").path)
    """
    folder = Path(folder)
    path = folder / TRIAL_FILE
    if not folder.is_dir():
        raise GeoleafError(f"{folder} is not a folder. Give the one that holds the trial's images.")
    if path.exists() and not overwrite:
        raise GeoleafError(
            f"{path} already exists. Add a new flight to it by hand, or start again with --overwrite."
        )
    with staged_file(path, overwrite=overwrite) as staged:
        draft, surveys = draft_trial(folder)
        staged.write_text("\n".join(draft.lines) + "\n", encoding="utf-8")
        if path.exists():
            path.with_name(f"{TRIAL_FILE}.old").write_bytes(path.read_bytes())
    return kept_in(Drafted(path, len(surveys), draft.checks), path)
