"""The record of a batch of tasks: its pictures, their lines, and the crop that shows each line."""

import hashlib
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.grid import Window
from geoleaf.labels.entries import Size
from geoleaf.labels.outlines import Coordinate

BATCH_FILE = "batch.json"
BATCH_FORMAT = 1
CROP_FOLDER = "crops"
MAX_PADDING_PX = 9999
_TASK_NAME = re.compile(r"lesion-([0-9a-f]{12})-p(\d{1,4})(?!\d)")


class LesionLine(NamedTuple):
    """A line down a lesion's long axis, in pixels from the top left corner of the upright picture."""

    x1: Coordinate
    y1: Coordinate
    x2: Coordinate
    y2: Coordinate

    @property
    def length_px(self) -> float:
        return math.hypot(self.x2 - self.x1, self.y2 - self.y1)

    def normal(self) -> "LesionLine":
        """Give the line in one form, whichever end was drawn first and however a spreadsheet rounded it."""
        x1, y1, x2, y2 = (round(value, 1) + 0.0 for value in self)
        return min(LesionLine(x1, y1, x2, y2), LesionLine(x2, y2, x1, y1))


class Task(NamedTuple):
    """One lesion, as shown to workers.

    Its name says all that is needed to place an outline, so answers from any round fit the first batch.
    It says nothing of the picture's own name, as crops are often made public.
    """

    lesion_id: str
    padding_px: int

    @property
    def name(self) -> str:
        return f"lesion-{self.lesion_id}-p{self.padding_px}"

    @property
    def file_name(self) -> str:
        return f"{self.name}.jpg"

    @classmethod
    def named_in(cls, text: str) -> "Task | None":
        """Find the task whose name is in a cell or a crop's address."""
        match = _TASK_NAME.search(text)
        return cls(match[1], int(match[2])) if match else None


class MarkedPicture(BaseModel):
    """A picture that the expert has looked at. One with no line has no lesion."""

    model_config = ConfigDict(frozen=True)

    path: Path
    sha256: str
    size_px: tuple[PositiveInt, PositiveInt]
    """Width and height, when upright."""
    lines: tuple[LesionLine, ...]

    @property
    def size(self) -> Size:
        return Size(*self.size_px)

    @property
    def lesions(self) -> list["Lesion"]:
        return [Lesion(_lesion_id(self.sha256, line), self, line) for line in self.lines]

    def with_lines(self, more: Sequence[LesionLine]) -> "MarkedPicture":
        return self.model_copy(update={"lines": tuple(dict.fromkeys([*self.lines, *more]))})


class Lesion(NamedTuple):
    id: str
    picture: MarkedPicture
    line: LesionLine

    def window(self, padding_px: int) -> Window:
        """Give a line's crop: its box and the padding, as far as the picture goes."""
        x1, y1, x2, y2 = self.line
        box = Window.around(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2))
        return box.grown(padding_px).clipped(Window(0, 0, *self.picture.size))


class Batch(BaseModel):
    """The contents of `batch.json`."""

    format_version: int = BATCH_FORMAT
    padding_px: Annotated[int, Field(ge=1, le=MAX_PADDING_PX)]
    is_repeat: bool = False
    """Whether it holds only the lesions that were sent out again, and not all those of its pictures."""
    pictures: list[MarkedPicture]

    @property
    def tasks(self) -> list[Task]:
        return [Task(lesion.id, self.padding_px) for each in self.pictures for lesion in each.lesions]


def joined(batches: Sequence[Batch]) -> list[MarkedPicture]:
    """List each picture once, with the lines of every batch."""
    pictures: dict[str, MarkedPicture] = {}
    for batch in sorted(batches, key=lambda batch: batch.is_repeat):
        if batch.is_repeat and (new := [p.path.name for p in batch.pictures if p.sha256 not in pictures]):
            raise GeoleafError(
                f"{listing(new)}: the batch holds only the lesions that were sent out again, so the others "
                "would pass for healthy. Give the first batch too, and the answers of every round."
            )
        for each in batch.pictures:
            pictures[each.sha256] = pictures.get(each.sha256, each).with_lines(each.lines)
    return list(pictures.values())


def _lesion_id(picture_sha256: str, line: LesionLine) -> str:
    text = picture_sha256 + "".join(f" {value:.1f}" for value in line)
    return hashlib.sha256(text.encode()).hexdigest()[:12]
