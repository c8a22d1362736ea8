"""`geoleaf labels consensus`: from workers' polygons to masks, a report and the lesions to send again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from geoleaf.api.arguments import (
    Made,
    Table,
    as_paths,
)
from geoleaf.api.command import command, show
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice, tracked
from geoleaf.core.result import Result
from geoleaf.core.threads import in_threads
from geoleaf.core.version import __version__
from geoleaf.files.atomic import staged_folder
from geoleaf.files.inputs import note_inputs
from geoleaf.files.own_csv import write_csv
from geoleaf.files.records import read_record, write_record
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.labels.checking import parse_gsd_m
from geoleaf.labels.two_step import masks, tables
from geoleaf.labels.two_step.agreement import Compared, Rules, Verdict, compare, judge
from geoleaf.labels.two_step.answers import Answer
from geoleaf.labels.two_step.batch import BATCH_FILE, Batch, Lesion, MarkedPicture, joined
from geoleaf.labels.two_step.marking import relocated
from geoleaf.labels.two_step.results import read_answers
from geoleaf.labels.two_step.screening import Standing, Worker, screen
from geoleaf.reports.label_agreement import write_report
from geoleaf.reports.page import REPORT_FILE
from geoleaf.workflows.labels_tasks import CONSENSUS_FILE, PICTURES_AT_ONCE


class ConsensusRecord(BaseModel):
    """The contents of `consensus.json`."""

    format_version: int = 1
    geoleaf_version: str = __version__
    batches: list[Path]
    answers: list[Path]
    rules: Rules
    trusted: list[str]
    rejected: list[str]


@dataclass(frozen=True, repr=False)
class Consensus(Result):
    """A data set made of the outlines on which people agree. Give it to `train`.

    Attributes:
        folder: The data set's folder.
        lesions: A row for each lesion, with its status.
        workers: A row for each worker, with the result of the screening.
        again: The lesions that are not settled, as `labels_tasks` takes them.

    Example:
        >>> geoleaf.train(geoleaf.labels_consensus("batch", "answers.json"))
    """

    record_file = CONSENSUS_FILE

    folder: Path
    lesions: pd.DataFrame
    workers: pd.DataFrame
    again: pd.DataFrame

    @property
    def flagged(self) -> list[str]:
        return list(self.workers["worker"][self.workers["status"] == Standing.flagged])

    @property
    def files(self) -> dict[str, Path]:
        again = {"to send again": self.folder / tables.AGAIN_FILE} if len(self.again) else {}
        return {"data set": self.folder, "report": self.folder / REPORT_FILE, **again}

    def describe(self) -> str:
        return f"{len(self.lesions) - len(self.again):,} of {len(self.lesions):,} lesions are settled."

    def main_table(self) -> pd.DataFrame:
        return self.workers


@command
def labels_consensus(
    batches: Made | Iterable[Made],
    answers: Table | Iterable[Table],
    output: str | Path | None = None,
    *,
    images: str | Path | None = None,
    gsd: str | float | None = None,
    min_worker_iou: float = Rules.min_worker_iou,
    min_pair_iou: float = Rules.min_pair_iou,
    outlines: int = Rules.n_outlines,
    trust: str | Iterable[str] = (),
    reject: str | Iterable[str] = (),
    overwrite: bool = False,
    progress: Listener = show,
) -> Consensus:
    """Screen people's outlines of lesions, and make a data set of those that agree.

    Args:
        batches: The folders or the results of `labels_tasks`.
        answers: The exported results of every round, oldest first, as files or DataFrames.
        output: The folder to write. Without it, the files are temporary until `save` is called.
        images: Where the pictures are now, if they have moved.
        gsd: The ground size of the pictures' pixels, as in `"0.3mm"`.
        min_worker_iou: A worker whose mean overlap with the others is lower is flagged.
        min_pair_iou: The overlap from which two outlines agree.
        outlines: How many outlines each lesion needs.
        trust: Workers whose outlines are used, whatever the screening finds.
        reject: Workers whose outlines are left out.
        overwrite: Replace geoleaf's earlier results there.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The data set, with its tables of lesions and workers.

    Example:
        >>> geoleaf.labels_consensus("batch", "answers.json", "dataset").flagged
    """
    record = ConsensusRecord(
        batches=_paths(batches, "batches", "the folder that geoleaf labels tasks wrote"),
        answers=_paths(answers, "answers", "the file of answers from Label Studio"),
        rules=Rules(min_worker_iou, min_pair_iou, outlines),
        trusted=_names(trust),
        rejected=_names(reject),
    )
    folder = output_path(output, "dataset")
    gsd_m = parse_gsd_m(gsd, "--gsd")
    read = [_read_batch(each) for each in record.batches]
    pictures = relocated(joined(read), None if images is None else Path(images))
    lesions = [lesion for each in pictures for lesion in each.lesions]
    given = read_answers(record.answers, {each.id for each in lesions}, progress)
    _check_named_workers(record, {each.worker for each in given})
    note_inputs([*record.answers, *(each.path for each in pictures)])
    with staged_folder(folder, CONSENSUS_FILE, overwrite=overwrite) as staged:
        compared = _compare_all(lesions, given, read, progress)
        workers, verdicts = _decide(compared, record)
        names = _write_dataset(pictures, verdicts, gsd_m, staged, progress)
        lesion_table = tables.lesion_table(verdicts, names)
        result = Consensus(
            folder, lesion_table, tables.worker_table(workers, verdicts), tables.again_table(lesion_table)
        )
        _write_tables(result, compared, staged)
        write_report(verdicts, result.lesions, result.workers, record.rules, staged / REPORT_FILE)
        write_record(record, staged / CONSENSUS_FILE)
    if len(result.again) == len(lesions):
        progress(Notice(f"No lesion is settled yet, so there is nothing to train on. See {REPORT_FILE}."))
    return kept_in(result, folder)


def _compare_all(
    lesions: Sequence[Lesion], answers: Sequence[Answer], batches: Sequence[Batch], progress: Listener
) -> list[Compared]:
    by_lesion = defaultdict(list)
    for each in answers:
        by_lesion[each.task.lesion_id].append(each)
    padding_px = dict(sorted(task for batch in batches for task in batch.tasks))
    done = (compare(each, by_lesion[each.id], padding_px[each.id]) for each in lesions)
    return list(tracked(done, "Comparing outlines", len(lesions), progress))


def _decide(compared: Sequence[Compared], record: ConsensusRecord) -> tuple[list[Worker], list[Verdict]]:
    workers = screen(
        (outline.worker for each in compared for outline in each.outlines),
        (pair for each in compared for pair in each.pairs),
        record.rules.min_worker_iou,
        record.trusted,
        record.rejected,
    )
    used = {each.name for each in workers if each.is_used}
    return workers, [judge(each, used, record.rules) for each in compared]


def _write_dataset(
    pictures: Sequence[MarkedPicture],
    verdicts: Sequence[Verdict],
    gsd_m: float | None,
    folder: Path,
    progress: Listener,
) -> dict[str, Path]:
    """Returns each picture's name in the data set, by its digest."""
    names = dict(zip((each.sha256 for each in pictures), masks.dataset_names(pictures), strict=True))
    by_picture = defaultdict(list)
    for verdict in verdicts:
        by_picture[verdict.lesion.picture.sha256].append(verdict)

    def write(picture: MarkedPicture) -> set[int]:
        return masks.write_labelled(picture, by_picture[picture.sha256], names[picture.sha256], folder)

    done = tracked(in_threads(write, pictures, PICTURES_AT_ONCE), "Writing masks", len(pictures), progress)
    masks.write_description(set().union(*done), gsd_m, folder)
    return names


def _write_tables(result: Consensus, compared: Sequence[Compared], folder: Path) -> None:
    write_csv(result.lesions, folder / tables.LESIONS_FILE)
    write_csv(result.workers, folder / tables.WORKERS_FILE)
    write_csv(result.again, folder / tables.AGAIN_FILE)
    write_csv(tables.pair_table(compared), folder / tables.PAIRS_FILE)


def _paths(given: object, name: str, what: str) -> list[Path]:
    paths = as_paths(given, name)
    if not paths:
        raise GeoleafError(f"A consensus needs a batch and its answers. Give {what}.")
    return paths


def _names(given: str | Iterable[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else map(str, given)
    return sorted({name.strip() for text in texts for name in text.split(",")} - {""})


def _read_batch(folder: Path) -> Batch:
    if not (folder / BATCH_FILE).is_file():
        raise GeoleafError(
            f"{folder} holds no {BATCH_FILE}. Give the folder that geoleaf labels tasks wrote."
        )
    return read_record(folder / BATCH_FILE, Batch)


def _check_named_workers(record: ConsensusRecord, known: set[str]) -> None:
    if both := sorted(set(record.trusted) & set(record.rejected)):
        raise GeoleafError(f"Both --trust and --reject name {listing(both)}. Choose one.")
    if unknown := sorted({*record.trusted, *record.rejected} - known):
        raise GeoleafError(
            f"No answer that stands is by {listing(unknown)}. Name workers as {tables.WORKERS_FILE} does: "
            f"{listing(sorted(known))}."
        )
