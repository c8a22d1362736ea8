"""`geoleaf labels tasks`: from an expert's lines to a batch of crops for workers to outline."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from geoleaf.api.arguments import (
    Table,
    as_path,
)
from geoleaf.api.command import command, show
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice, tracked
from geoleaf.core.result import Result
from geoleaf.core.threads import in_threads
from geoleaf.files.atomic import staged_folder
from geoleaf.files.records import write_record
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.labels.two_step import label_studio
from geoleaf.labels.two_step.batch import BATCH_FILE, CROP_FOLDER, MAX_PADDING_PX, Batch
from geoleaf.labels.two_step.crops import write_crops
from geoleaf.labels.two_step.lines import read_lines
from geoleaf.labels.two_step.marking import marked_pictures

CONSENSUS_FILE = "consensus.json"
PICTURES_AT_ONCE = 2
"""Decoding a 24-megapixel picture takes about 300 MB."""
_LEAST_PADDING_PX = 8


@dataclass(frozen=True, repr=False)
class Tasks(Result):
    """A batch of crops for people to outline. Give it to `labels_consensus` with their answers.

    Attributes:
        folder: Where the crops and Label Studio's files are.
        batch: The pictures, and the lesions marked in them.

    Example:
        >>> geoleaf.labels_tasks("lines.csv").save("batch")
    """

    record_file = BATCH_FILE

    folder: Path
    batch: Batch

    @property
    def files(self) -> dict[str, Path]:
        names = {
            "crops": CROP_FOLDER,
            "Label Studio tasks": label_studio.TASKS_FILE,
            "Label Studio setup": label_studio.CONFIG_FILE,
        }
        return {what: self.folder / name for what, name in names.items()}

    def describe(self) -> str:
        return f"{len(self.batch.tasks):,} lesions to outline, in {len(self.batch.pictures):,} pictures."


@command
def labels_tasks(
    lines: Table,
    output: str | Path | None = None,
    *,
    images: str | Path | None = None,
    url: str | None = None,
    padding_px: int = 150,
    ignore_exif: bool = False,
    overwrite: bool = False,
    progress: Listener = show,
) -> Tasks:
    """Crop each lesion that an expert marked with a line, for Label Studio.

    Args:
        lines: A file or a DataFrame with the columns `image`, `x1`, `y1`, `x2` and `y2`.
        output: The folder to write. Without it, the files are temporary until `save` is called.
        images: The folder of the pictures. Unless given, the table's folder, or the working one.
        url: The address at which the crops will be served.
        padding_px: How much of the picture to show round each line.
        ignore_exif: The lines were drawn on the pictures as stored, not as a viewer turns them.
        overwrite: Replace geoleaf's earlier results there.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The batch, whose `files` are those that Label Studio imports.

    Example:
        >>> geoleaf.labels_tasks("lines.csv", "batch", images="photos")
    """
    source = as_path(lines, "lines")
    folder = output_path(output, "batch")
    crop_url = _crop_url(url)
    if not _LEAST_PADDING_PX <= padding_px <= MAX_PADDING_PX:
        raise GeoleafError(f"--padding is {padding_px}. Give {_LEAST_PADDING_PX} to {MAX_PADDING_PX} pixels.")
    table = read_lines(source)
    if not any(row.line for row in table.rows):
        raise GeoleafError(f"{source} has only rows of zeros, so there is no lesion to outline. Add lines.")
    with staged_folder(folder, BATCH_FILE, overwrite=overwrite) as staged:
        root = source.parent if images is None else Path(images)
        as_stored = ignore_exif and not table.is_repeat  # geoleaf writes its own lines upright
        pictures = marked_pictures(table, root, (BATCH_FILE, CONSENSUS_FILE), as_stored, progress)
        batch = Batch(padding_px=padding_px, is_repeat=table.is_repeat, pictures=pictures)
        _write_crops(batch, staged / CROP_FOLDER, progress)
        label_studio.write_batch(batch.tasks, crop_url, staged)
        write_record(batch, staged / BATCH_FILE)
    if crop_url is None:
        progress(Notice("With no --url, Label Studio must serve the crops as local files."))
    return kept_in(Tasks(folder, batch), folder)


def _write_crops(batch: Batch, folder: Path, progress: Listener) -> None:
    folder.mkdir()
    done = in_threads(
        lambda each: write_crops(each, batch.padding_px, folder), batch.pictures, PICTURES_AT_ONCE
    )
    list(tracked(done, "Cutting crops", len(batch.pictures), progress))


def _crop_url(url: str | None) -> str | None:
    if url is None:
        return None
    if not re.fullmatch(r"https?://[^/?#\s]+(/[^?#]*)?", url.strip(), re.IGNORECASE):
        raise GeoleafError(
            f"--url '{url}' is not the web address of a folder. Give one such as https://example.org/crops."
        )
    return quote(url.strip().rstrip("/"), safe=":/%@[]") + "/"
