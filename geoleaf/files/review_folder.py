"""The folder in which `geoleaf review` keeps a user's work, and where `geoleaf run` looks for it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from geoleaf.core.scene import Kind
from geoleaf.files.atomic import staged_file
from geoleaf.files.records import read_record, write_record

REVIEW_FOLDER = "review"
REVIEW_RECORD = "review.json"
RATING_COLUMN = "rating"


class ReviewRecord(BaseModel):
    """The contents of `review.json`."""

    format_version: int = 1
    scale: str | None = None
    """The scale of the ratings, as `--scale` takes it."""
    image_folders: dict[str, str] = {}
    """Where the images of a survey have moved to, by its name."""


@dataclass(frozen=True)
class ReviewFolder:
    """The names of the files. Each is made when there is first something to save in it."""

    path: Path

    def scribbles(self, survey: str) -> Path:
        return self.path / "scribbles" / f"{survey}.gpkg"

    def exclusions(self, survey: str) -> Path:
        return self.path / "exclusions" / f"{survey}.gpkg"

    def ratings(self, survey: str) -> Path:
        return self.path / "ratings" / f"{survey}.csv"

    def model(self, kind: Kind) -> Path:
        """All the flights of a trial share one taught model, so that they can be compared."""
        return self.path / ("photo-model" if kind == "photo" else "model")

    @property
    def earlier(self) -> Path:
        """It holds a numbered copy of the results from before each time that they were scored again."""
        return self.path / "earlier"

    def record(self) -> ReviewRecord:
        file = self.path / REVIEW_RECORD
        return read_record(file, ReviewRecord) if file.exists() else ReviewRecord()

    def update(self, **fields: Any) -> None:
        record = self.record().model_copy(update=fields)
        with staged_file(self.path / REVIEW_RECORD, overwrite=True) as staged:
            write_record(record, staged)

    def calibration_options(self) -> dict[str, Any]:
        """Return the options with which `calibrate` reads the ratings, which are of the images themselves."""
        return {"trait": RATING_COLUMN, "scale": self.record().scale, "ignore_dates": True}


def stamp(*paths: Path) -> tuple[object, ...]:
    """Return a value that changes whenever one of these files is written, by any program."""
    files = [each for path in paths for each in (path, path.with_name(f"{path.name}-wal"))]
    states = []
    for file in files:
        try:
            stat = file.stat()
        except OSError:
            continue
        if stat.st_size:
            states.append((file.name, stat.st_mtime_ns, stat.st_size))
    return tuple(states)
