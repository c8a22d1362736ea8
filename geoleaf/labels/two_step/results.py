"""Reading the files of answers, from either platform and any number of rounds."""

from collections.abc import Collection, Sequence
from pathlib import Path

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.files.tables import read_table
from geoleaf.files.text import read_text
from geoleaf.labels.two_step import label_studio, mturk
from geoleaf.labels.two_step.answers import Answer, standing


def read_answers(paths: Sequence[Path], lesion_ids: Collection[str], progress: Listener) -> list[Answer]:
    """Read one answer for each worker and lesion. Where there are two, the later file's stands."""
    answers: list[Answer] = []
    for path in paths:
        found = _read(path)
        ours = [each for each in found if each and each.task.lesion_id in lesion_ids]
        if found and not ours:
            raise GeoleafError(
                f"{path} has no answer to a task of this batch. Give the batch that it answers, "
                "and keep the crops' file names as they were written."
            )
        if n_others := len(found) - len(ours):
            progress(Notice(f"{path}: {n_others:,} answers are to tasks of another batch, and are left out."))
        if n_rejected := sum(each.is_rejected for each in ours):
            progress(Notice(f"{path}: {n_rejected:,} answers are marked as rejected, and are left out."))
        answers += ours
    if not any(each.polygons or each.is_rejected for each in answers):
        raise GeoleafError(
            f"There is no polygon in {listing(paths)}. Export the results once workers have submitted some. "
            "Boxes and brush strokes are not read."
        )
    return standing(answers)


def _read(path: Path) -> list[Answer | None]:
    if path.suffix.lower() == ".json":
        return list(label_studio.read_json(read_text(path), path))
    table = read_table(path)
    for platform in (mturk, label_studio):
        if platform.matches(table):
            return list(platform.read_table(table, path))
    raise GeoleafError(
        f"{path} has no column WorkerId or annotator. Give Mechanical Turk's results as CSV, "
        "or Label Studio's export as JSON."
    )
