"""`geoleaf labels tasks`: from an expert's lines to a batch of crops for workers to outline."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice, ignore, tracked
from geoleaf.core.threads import in_threads
from geoleaf.files.atomic import staged_folder
from geoleaf.files.inputs import protects_inputs
from geoleaf.files.records import write_record
from geoleaf.labels.two_step import label_studio, mturk
from geoleaf.labels.two_step.batch import BATCH_FILE, CROP_FOLDER, MAX_PADDING_PX, Batch
from geoleaf.labels.two_step.crops import write_crops
from geoleaf.labels.two_step.lines import read_lines
from geoleaf.labels.two_step.marking import marked_pictures

CONSENSUS_FILE = "consensus.json"
PICTURES_AT_ONCE = 2
"""Decoding a 24-megapixel picture takes about 300 MB."""
_LEAST_PADDING_PX = 8


@dataclass(frozen=True)
class Tasks:
    folder: Path
    batch: Batch

    @property
    def files(self) -> dict[str, Path]:
        names = {
            "crops": CROP_FOLDER,
            "Label Studio tasks": label_studio.TASKS_FILE,
            "Label Studio setup": label_studio.CONFIG_FILE,
            "Mechanical Turk input": mturk.INPUT_FILE,
            "Mechanical Turk template": mturk.TEMPLATE_FILE,
        }
        return {what: self.folder / name for what, name in names.items()}


@protects_inputs
def labels_tasks(
    lines: str | Path,
    output: str | Path,
    *,
    images: str | Path | None = None,
    url: str | None = None,
    padding_px: int = 150,
    ignore_exif: bool = False,
    overwrite: bool = False,
    progress: Listener = ignore,
) -> Tasks:
    """Write a crop of each line in the table `lines`, and the files that both platforms import.

    The pictures are below `images`, or else below the table's folder. `url` is where the crops will be
    served. With `ignore_exif`, the lines were drawn on the pictures as stored, not as a viewer turns them.
    """
    source, folder, crop_url = Path(lines), Path(output), _crop_url(url)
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
        for platform in (label_studio, mturk):
            platform.write_batch(batch.tasks, crop_url, staged)
        write_record(batch, staged / BATCH_FILE)
    if crop_url is None:
        progress(
            Notice(
                "With no --url, Label Studio must serve the crops as local files. For Mechanical Turk, "
                f"replace {mturk.NO_HOST} in {mturk.TEMPLATE_FILE} with their address."
            )
        )
    return Tasks(folder, batch)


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
