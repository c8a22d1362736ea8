"""What judging pixels and judging objects share: the split, the run over its pictures, and the record."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Notice, tracked
from geoleaf.core.journal import Journal
from geoleaf.core.objects import ObjectDataset
from geoleaf.core.sample import Dataset
from geoleaf.core.threads import in_threads
from geoleaf.core.version import __version__
from geoleaf.labels.entries import split_named
from geoleaf.labels.groups import AnySample
from geoleaf.models.crf.settings import CrfSettings
from geoleaf.models.store import Model

METRICS_FORMAT = 1


class JudgedModel(BaseModel):
    """The facts that `metrics.json` gives of a model of any task."""

    model: str
    sha256: str
    refine: CrfSettings | None = None
    training_data: list[str]
    size_mb: float
    """The size of the file that was run."""
    ms_per_picture: float


Result = TypeVar("Result", bound=JudgedModel)


class EvaluationRecord(BaseModel, Generic[Result]):
    """The contents of `metrics.json`."""

    format_version: int = METRICS_FORMAT
    geoleaf_version: str = __version__
    judged: str = ""
    """`pixels` or `objects`."""
    dataset: str
    credit: str
    split: str
    """`test`, `val`, `train`, or `all`."""
    n_pictures: int
    notices: list[str]
    models: list[Result]


Record = TypeVar("Record", bound=EvaluationRecord[Any])


class BaseJudge(ABC, Generic[Result]):
    """Compares one model's answers with labelled pictures."""

    def __init__(self, model: Model, name: str, refine: CrfSettings | None) -> None:
        self.model = model
        self.name = name
        self.refine = refine

    @abstractmethod
    def judge_loaded(self, sample: Any, loaded: Any) -> Any:
        """Judge one picture, given what its sample's `load` returned."""

    @abstractmethod
    def summarise(self, judged: Sequence[Any]) -> Result:
        """Pool the verdicts on all pictures."""

    @abstractmethod
    def cautions(self, result: Result) -> list[str]:
        """List what a reader must know before trusting the figures."""

    def _facts(self, file: Path, seconds: Sequence[float]) -> dict[str, Any]:
        """Fill in the fields of `JudgedModel`, from the file that was run and each picture's time."""
        return {
            "model": self.name,
            "sha256": self.model.sha256,
            "refine": self.refine,
            "training_data": self.model.card.training_data,
            "size_mb": file.stat().st_size / 1e6,
            "ms_per_picture": 1000 * sum(seconds) / len(seconds),
        }


def judge_all(
    kind: type[Record],
    judges: Sequence[BaseJudge[Any]],
    dataset: Dataset | ObjectDataset,
    split: str,
    journal: Journal,
) -> tuple[Record, list[tuple[Any, ...]]]:
    """Judge every model on a split, loading each picture once. Return the record and the verdicts."""

    def judge_one(sample: Any) -> list[Any]:
        loaded = sample.load()
        return [judge.judge_loaded(sample, loaded) for judge in judges]

    everything: Sequence[Any] = dataset.samples
    split, samples = _chosen_split(dataset.name, everything, split)
    with contextlib.closing(in_threads(judge_one, samples, None)) as rows:
        verdicts = list(zip(*tracked(rows, "Evaluating", len(samples), journal), strict=True))
    results = [judge.summarise(own) for judge, own in zip(judges, verdicts, strict=True)]
    messages = _split_cautions(dataset.name, split, samples)
    scaled = [judge.name for judge in judges if judge.model.card.gsd_range_m]
    if scaled and any(sample.gsd_m is None for sample in samples):
        messages.append(
            f"The pictures' scale is unknown, so {listing(scaled)} may see them at the wrong one. Add --gsd."
        )
    for judge, result in zip(judges, results, strict=True):
        messages += judge.cautions(result)
    for message in dict.fromkeys(messages):
        journal(Notice(message))
    record = kind(
        dataset=dataset.name,
        credit=dataset.credit,
        split=split,
        n_pictures=len(samples),
        notices=journal.notices,
        models=results,
    )
    return record, verdicts


def model_names(specs: Sequence[str | Path]) -> list[str]:
    short = [Path(spec).resolve().name for spec in specs]
    return short if len(set(short)) == len(short) else [str(spec) for spec in specs]


def _chosen_split(name: str, samples: Sequence[AnySample], split: str) -> tuple[str, list[AnySample]]:
    present: list[str] = [each for each in ("test", "val", "train") if any(s.split == each for s in samples)]
    if split == "auto":
        split = next((each for each in present if each != "train"), "all")
    if split not in (*present, "all"):
        raise GeoleafError(f"{name} has no split '{split}'. Choose from {listing([*present, 'all'])}.")
    return split, [sample for sample in samples if split in ("all", sample.split)]


def _split_cautions(name: str, split: str, samples: Sequence[AnySample]) -> list[str]:
    if any(sample.split == "train" for sample in samples) or split_named(name.split("/")) == "train":
        return ["These include training pictures, which flatter any model that was trained on them."]
    if split == "all" and not split_named(name.split("/")):
        return ["No labels are marked as held out. The figures flatter a model that was trained on them."]
    return []
