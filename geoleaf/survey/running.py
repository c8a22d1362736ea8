"""Setting up where a run's tiles are worked on, and the checkpoint that lets it resume."""

import contextlib
import hashlib
import importlib.util
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from geoleaf.core.errors import GeoleafError, Interrupted
from geoleaf.core.events import Listener
from geoleaf.core.threads import default_workers
from geoleaf.core.version import __version__
from geoleaf.engine.checkpoint import Checkpoint, Resuming, open_checkpoint
from geoleaf.engine.runner import Runner, Threads
from geoleaf.models.backends import open_predictor
from geoleaf.models.remote import RemoteModel
from geoleaf.survey.model_choice import ModelChoice

if TYPE_CHECKING:
    from geoleaf.engine.cluster import Cluster, Opener


class Remote(NamedTuple):
    """A cluster that takes whole pictures, how its workers open each model, and the run's checkpoint."""

    cluster: "Cluster"
    openers: Sequence["Opener"]
    checkpoint: Checkpoint | None


@dataclass(frozen=True)
class Machines:
    """The options that say where the work runs. None of them changes what is measured."""

    device: str
    workers: int | None
    scheduler: str | None

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise GeoleafError(f"--workers is {self.workers}. Give 1 or more.")
        if self.scheduler and not importlib.util.find_spec("distributed"):
            raise GeoleafError("--scheduler needs Dask. Install geoleaf with its cluster extra.")

    def settings(self, runner: Runner) -> dict[str, object]:
        """Their entries in `run.json`."""
        if self.scheduler:
            return {"device": self.device, "cluster": True}
        return {"device": runner.model.device, "workers": self.workers or default_workers()}


def fingerprint(files: Sequence[Path], *settings: object) -> str | None:
    """Changes when a file or a setting does. None if there is no telling, as in object storage."""
    try:
        stats = [(file.resolve(), file.stat()) for file in files]
    except OSError:
        return None
    states = [(file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for file, stat in stats]
    return hashlib.sha256(repr((__version__, states, settings)).encode()).hexdigest()


@contextlib.contextmanager
def open_runners(
    choice: ModelChoice, machines: Machines, staged: Path, inputs: str | None, progress: Listener
) -> Iterator[tuple[list[Runner], Remote | None]]:
    """Open a runner for each model, and the cluster if there is one. `inputs` is the images' fingerprint.

    The checkpoint is kept unless the run ends or its input is refused, so it outlives a kill or a full disk.
    """
    checkpoint = staged.with_name("checkpoint")
    try:
        with contextlib.ExitStack() as stack:
            runners, clusters = _start(choice, machines, progress, stack)
            store = None
            if inputs:
                device = machines.settings(runners[0])["device"]
                same_run = fingerprint([], inputs, choice.sha256, choice.cards, choice.lesions, device)
                store = stack.enter_context(open_checkpoint(checkpoint, str(same_run), progress))
                runners = [Resuming(runner, store) for runner in runners]
            openers = [cluster.opener for cluster in clusters]
            yield runners, Remote(clusters[0], openers, store) if clusters else None
    except Interrupted:
        raise
    except GeoleafError:
        shutil.rmtree(checkpoint, ignore_errors=True)
        raise
    shutil.rmtree(checkpoint, ignore_errors=True)


def _start(
    choice: ModelChoice, machines: Machines, progress: Listener, stack: contextlib.ExitStack
) -> tuple[list[Runner], list["Cluster"]]:
    """Start a runner for each model. Those that are clusters are listed again."""
    refinement = choice.refinement
    if not machines.scheduler:
        predictors = [open_predictor(model, machines.device, progress, refinement) for model in choice.models]
        return [Threads(predictor, machines.workers, pack=True) for predictor in predictors], []
    from geoleaf.engine.cluster import connected

    clusters = []
    for model in choice.models:
        opener = RemoteModel.of(model, machines.device, refinement).open
        local = open_predictor(model, "cpu", refinement=refinement)
        clusters.append(stack.enter_context(connected(machines.scheduler, local, opener, progress)))
    return [*clusters], clusters
