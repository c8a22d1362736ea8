"""Finding a model by name or path, and choosing one for the imagery."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from geoleaf.core.card import LEAF_SCALE_GSD_M, ModelCard
from geoleaf.core.errors import GeoleafError
from geoleaf.core.field import METHOD
from geoleaf.files.records import read_record
from geoleaf.models.taught.lesson import Lesson

CARD_FILE = "card.json"
WEIGHTS_FILE = "weights.safetensors"
ONNX_FILE = "model.onnx"
LESSON_FILE = "lesson.npz"
BASE_FOLDER = "base"
BUILT_IN_FOLDER = Path(__file__).parent / "builtin"
BUILT_IN_NAMES = ("leaf", "canopy", "leaf-0.2", "canopy-0.2")
"""The last two are as 0.2 had them, byte for byte, for its calibrations and seasons."""


@dataclass(frozen=True)
class Model:
    """A model on disk: a folder, or a bare ONNX file. `sha256` is that of its ONNX file, if it has one.

    An object model has none, and its weights stand in. One that reads the field has its method's hash.
    A taught model is a `base` model and a `lesson` that corrects it, and has the hash of both.
    """

    card: ModelCard
    path: Path
    sha256: str
    base: "Model | None" = None
    lesson: Lesson | None = field(default=None, compare=False)

    @property
    def onnx_path(self) -> Path:
        if self.base:
            return self.base.onnx_path
        return self.path / ONNX_FILE if self.path.is_dir() else self.path

    def as_network(self) -> "Model":
        """Return the folder's network, which judges each colour alike in every field."""
        return replace(self, card=self.card.model_copy(update={"reads_field": False}))

    @property
    def runs_on_torch(self) -> bool:
        return self.card.network is not None and (self.path / WEIGHTS_FILE).is_file()


def open_model(spec: str | Path, roles: Mapping[str, str] | None = None) -> Model:
    """Open `leaf`, `canopy`, a model folder or a Deepness ONNX file, whose classes `roles` can explain."""
    path = BUILT_IN_FOLDER / spec if spec in BUILT_IN_NAMES else Path(spec)
    if path.is_file() and path.suffix.lower() == ".onnx":
        from geoleaf.models.deepness import card_from_onnx

        return Model(card_from_onnx(path, roles or {}), path, _sha256(path))
    if not path.is_dir():
        raise GeoleafError(f"{spec} is not a model. Give leaf, canopy, a model folder or an .onnx file.")
    if roles:
        raise GeoleafError(f"--roles is for .onnx files. The roles of {spec} are in its {CARD_FILE}.")
    card = read_record(_file_in(path, CARD_FILE), ModelCard)
    if (path / LESSON_FILE).exists() or (card.reads_field and (path / BASE_FOLDER / CARD_FILE).exists()):
        return _open_taught(path, card)
    if card.reads_field:
        return Model(card, path, hashlib.sha256(METHOD.encode()).hexdigest())
    return Model(card, path, _sha256(_file_in(path, WEIGHTS_FILE if card.finds_objects else ONNX_FILE)))


def name_for(folder: Path) -> str:
    """Name a new model after its folder. `--model` and `review` would take a built-in name for that model."""
    name = folder.resolve().name
    if name in BUILT_IN_NAMES:
        raise GeoleafError(f"'{name}' is a built-in model's name. Choose another for -o, such as my-{name}.")
    return name


def built_in_for(gsd_m: float | None) -> str:
    """Name the model that `auto` takes for a run whose coarsest image has this GSD."""
    slack = 1.01  # a map projection's scale error must not decide the model
    return "leaf" if gsd_m is None or gsd_m <= LEAF_SCALE_GSD_M * slack else "canopy"


def how_to_get(sha256: str) -> str:
    """Return a sentence that names the built-in model with this hash, or nothing if none has it."""
    names = (name for name in BUILT_IN_NAMES if open_model(name).sha256 == sha256)
    return next((f" The model {sha256[:12]} is --model {name}." for name in names), "")


def _open_taught(folder: Path, card: ModelCard) -> Model:
    """Open a taught model with its own copy of its base. Only a field reader's method is not in the copy."""
    lesson = Lesson.read(folder / LESSON_FILE, len(card.classes))
    bare = folder / f"{BASE_FOLDER}.onnx"
    roles = dict(zip(card.class_names, card.roles, strict=True))
    base = open_model(bare, roles) if bare.is_file() else open_model(folder / BASE_FOLDER)
    if base.sha256 != lesson.base_sha256:
        raise GeoleafError(
            f"{folder} corrects the mistakes of another version of '{base.card.name}' than this one. Teach "
            "it again from the same scribbles, or score with the geoleaf that taught it."
        )
    return Model(card, folder, lesson.digest, base, lesson)


def _file_in(folder: Path, name: str) -> Path:
    if not (folder / name).is_file():
        raise GeoleafError(f"{folder} has no {name}. Give a folder that `geoleaf train` wrote.")
    return folder / name


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
