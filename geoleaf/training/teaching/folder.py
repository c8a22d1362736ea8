"""Writing a taught model's folder, which holds its own copy of the base model."""

import shutil
from dataclasses import replace
from pathlib import Path

from geoleaf.core.card import ModelCard
from geoleaf.files.records import write_record
from geoleaf.models.store import BASE_FOLDER, CARD_FILE, LESSON_FILE, ONNX_FILE, WEIGHTS_FILE, Model
from geoleaf.models.taught.features import taught_halo_px
from geoleaf.models.taught.lesson import Lesson
from geoleaf.training.teaching.checking import HeldOut

_LIMIT = "Where a picture is unlike every scribble, the answer is that of the model that it was taught from."
_NOTE = "On scribbles held out by plot or photo. Scribbles avoid edges, so whole pictures are harder."


def taught_card(base: ModelCard, name: str, credit: str, held_out: HeldOut | None) -> ModelCard:
    """Describe the taught model. The base model's accuracy is not this one's, so it is dropped."""
    changes = {
        "name": name,
        "measures": f"What {credit} showed it, and elsewhere what {base.name} measures. {base.measures}",
        "halo_px": taught_halo_px(base),
        "training_data": [*base.training_data, credit],
        "accuracy": {"held_out_scribbles": {"note": _NOTE, **held_out.model_dump()}} if held_out else {},
        "limits": list(dict.fromkeys([*base.limits, _LIMIT])),
    }
    return base.model_copy(update=changes)


def write_taught(folder: Path, card: ModelCard, lesson: Lesson, base: Model) -> None:
    """Write the model into a staged folder."""
    write_record(card, folder / CARD_FILE)
    replace(lesson, base_sha256=base.sha256).write(folder / LESSON_FILE)
    _copy_model(base, folder)


def _copy_model(base: Model, folder: Path) -> None:
    if base.path.is_file():
        shutil.copyfile(base.path, folder / f"{BASE_FOLDER}.onnx")
        return
    (folder / BASE_FOLDER).mkdir()
    for name in (CARD_FILE, LESSON_FILE, ONNX_FILE, WEIGHTS_FILE):
        if (base.path / name).is_file():
            shutil.copyfile(base.path / name, folder / BASE_FOLDER / name)
    if base.base:
        _copy_model(base.base, folder / BASE_FOLDER)
