"""What judging pixels and judging objects share: the models' names, the split, and what to warn of."""

from collections.abc import Sequence
from pathlib import Path

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Event, Listener, Notice
from geoleaf.labels.entries import split_named
from geoleaf.labels.groups import AnySample


class Recorder:
    """A listener that passes events on, and keeps the notices for the report."""

    def __init__(self, progress: Listener) -> None:
        self._progress = progress
        self.notices: list[str] = []

    def __call__(self, event: Event) -> None:
        if isinstance(event, Notice):
            self.notices.append(event.message)
        self._progress(event)


def model_names(specs: Sequence[str | Path]) -> list[str]:
    short = [Path(spec).resolve().name for spec in specs]
    return short if len(set(short)) == len(short) else [str(spec) for spec in specs]


def chosen_split(name: str, samples: Sequence[AnySample], split: str) -> tuple[str, list[AnySample]]:
    present: list[str] = [each for each in ("test", "val", "train") if any(s.split == each for s in samples)]
    if split == "auto":
        split = next((each for each in present if each != "train"), "all")
    if split not in (*present, "all"):
        raise GeoleafError(f"{name} has no split '{split}'. Choose from {listing([*present, 'all'])}.")
    return split, [sample for sample in samples if split in ("all", sample.split)]


def split_cautions(name: str, split: str, samples: Sequence[AnySample]) -> list[str]:
    if any(sample.split == "train" for sample in samples) or split_named(name.split("/")) == "train":
        return ["These include training pictures, which flatter any model that was trained on them."]
    if split == "all" and not split_named(name.split("/")):
        return ["No labels are marked as held out. The figures flatter a model that was trained on them."]
    return []
