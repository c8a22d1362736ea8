"""What `geoleaf train` does alike for every task."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from geoleaf.core.events import Listener, Notice
from geoleaf.core.objects import ObjectDataset
from geoleaf.core.sample import Dataset
from geoleaf.models.store import Model
from geoleaf.training.history import Record

if TYPE_CHECKING:
    from geoleaf.training.loop import Loop

Source = str | Path | Dataset | ObjectDataset
NOTHING_HELD_OUT = "Too few separate images to hold any out: there is no early stopping or accuracy."


@dataclass(frozen=True)
class Job:
    name: str
    base: Model | None
    device: str
    staged: Path
    """Where the model's files are written."""
    checkpoint: Path
    resume: bool


def run_to_end(loop: "Loop", job: Job, record: Record, progress: Listener) -> None:
    if job.resume:
        loop.resume(job.checkpoint)
    try:
        loop.run(job.checkpoint, progress)
    except KeyboardInterrupt:
        if record.epochs:
            progress(Notice(f"To go on from {job.checkpoint}, repeat the command with --resume."))
        raise


def unique_names(names: Sequence[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name} ({n})" for n, name in enumerate(names, 1)]
