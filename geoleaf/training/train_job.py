"""What `geoleaf train` does alike for every task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.objects import ObjectDataset
from geoleaf.core.sample import Dataset
from geoleaf.models.store import Model
from geoleaf.training import pool
from geoleaf.training.history import Record
from geoleaf.training.settings import CommonSettings

if TYPE_CHECKING:
    from geoleaf.training.loop import Loop

Source = str | Path | Dataset | ObjectDataset
AnyDataset = TypeVar("AnyDataset", Dataset, ObjectDataset)


@dataclass(frozen=True)
class Job:
    """One run of training: what it starts from, and where it computes and writes."""

    name: str
    base: Model | None
    device: str
    staged: Path
    """Where the model's files are written."""
    checkpoint: Path
    resume: bool

    def split(
        self,
        samples: Sequence[pool.Member],
        settings: CommonSettings,
        datasets: Sequence[Dataset | ObjectDataset],
        progress: Listener,
    ) -> tuple[list[pool.Member], list[pool.Member]]:
        """Split the samples into training and validation, and say so if either side is empty."""
        training, validation = pool.split(samples, settings.validation_share, settings.seed)
        if not training:
            names = listing(each.name for each in datasets)
            raise GeoleafError(f"{names} has no labelled picture outside its val and test splits. Add some.")
        if not validation and settings.validation_share:
            progress(
                Notice("Too few separate images to hold any out: there is no early stopping or accuracy.")
            )
        return training, validation

    def facts(
        self, training: Sequence[pool.Splittable], validation: Sequence[pool.Splittable]
    ) -> dict[str, Any]:
        """Fill in the fields of `training.json` that do not depend on the task."""
        return {
            "started_from_sha256": self.base.sha256 if self.base else None,
            "device": self.device,
            "n_training_samples": len(training),
            "validation_samples": [f"{each.source}: {each.sample.name}" for each in validation],
        }

    def run(self, loop: "Loop", record: Record, progress: Listener) -> None:
        """Train to the end, from the checkpoint if the job resumes."""
        if self.resume:
            loop.resume(self.checkpoint)
        try:
            loop.run(self.checkpoint, progress)
        except KeyboardInterrupt:
            if record.epochs:
                progress(Notice(f"To go on from {self.checkpoint}, repeat the command with --resume."))
            raise


def named_apart(datasets: Sequence[AnyDataset]) -> list[AnyDataset]:
    """Number the data sets that share a name."""
    names = [each.name for each in datasets]
    return [
        each if names.count(each.name) == 1 else replace(each, name=f"{each.name} ({number})")
        for number, each in enumerate(datasets, 1)
    ]


def tell_of_unknown_scale(
    datasets: Sequence[Dataset | ObjectDataset], effect: str, progress: Listener
) -> None:
    if unknown := [each.name for each in datasets if any(sample.gsd_m is None for sample in each.samples)]:
        progress(Notice(f"{listing(unknown)}: pictures of unknown scale {effect}. --gsd gives the scale."))
