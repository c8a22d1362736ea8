"""`geoleaf.read`: open any folder of results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from geoleaf.breeding.season.folder import SEASON_RECORD
from geoleaf.breeding.sources import read_results, with_meaning
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.result import Result
from geoleaf.core.run import RUN_FILE
from geoleaf.files.own_csv import read_typed_csv
from geoleaf.files.records import read_record
from geoleaf.files.stored import kept_in
from geoleaf.labels.two_step import tables
from geoleaf.labels.two_step.batch import Batch
from geoleaf.models.store import open_model
from geoleaf.reports.genotypes import Genotypes, read_genotypes
from geoleaf.training import history
from geoleaf.training.evaluation import Evaluation
from geoleaf.training.objects.evaluation import ObjectEvaluation
from geoleaf.training.objects.settings import ObjectRecord
from geoleaf.trial.result import Trial, read_trial
from geoleaf.workflows.evaluate import Evaluated
from geoleaf.workflows.labels_consensus import Consensus
from geoleaf.workflows.labels_tasks import Tasks
from geoleaf.workflows.train import Trained


def read(folder: str | Path) -> Any:
    """Open the results that a command wrote, with this release of geoleaf or an earlier one.

    Args:
        folder: The command's `output`.

    Returns:
        A `Run`, `Season`, `Genotypes`, `Trial`, `Trained`, `Evaluated`, `Tasks` or `Consensus`.
        The folder that `calibrate` writes is a `Run`.

    Example:
        >>> geoleaf.genotypes(geoleaf.read("season")).table
    """
    folder = Path(folder)
    for record_file, reader in _READERS.items():
        if (folder / record_file).is_file():
            return kept_in(reader(folder), folder)
    raise GeoleafError(
        f"{folder} is not a folder of results: it has none of {listing(_READERS, 20)}. "
        "Give the folder that a command wrote."
    )


def _read_plots(folder: Path) -> Result:
    return with_meaning(read_results(folder))


def _read_model(folder: Path) -> Trained:
    card = open_model(folder).card
    schema = ObjectRecord if card.finds_objects else history.TrainingRecord
    return Trained(folder, card, read_record(folder / history.RECORD_FILE, schema))


class _Judged(BaseModel):
    """The part of `metrics.json` that says which kind of figures it holds."""

    format_version: int = Evaluation.model_fields["format_version"].default
    judged: str = "pixels"


def _read_evaluation(folder: Path) -> Evaluated:
    path = folder / Evaluated.record_file
    if read_record(path, _Judged).judged == "objects":
        return Evaluated(read_record(path, ObjectEvaluation))
    return Evaluated(read_record(path, Evaluation))


def _read_tasks(folder: Path) -> Tasks:
    return Tasks(folder, read_record(folder / Tasks.record_file, Batch))


def _read_consensus(folder: Path) -> Consensus:
    names = (tables.LESIONS_FILE, tables.WORKERS_FILE, tables.AGAIN_FILE)
    lesions, workers, again = (read_typed_csv(folder / name, ["image", "worker"]) for name in names)
    return Consensus(folder, lesions, workers, again)


_READERS: dict[str, Callable[[Path], Result]] = {
    Trial.record_file: read_trial,
    SEASON_RECORD: _read_plots,
    RUN_FILE: _read_plots,
    Genotypes.record_file: read_genotypes,
    history.RECORD_FILE: _read_model,
    Evaluated.record_file: _read_evaluation,
    Tasks.record_file: _read_tasks,
    Consensus.record_file: _read_consensus,
}
