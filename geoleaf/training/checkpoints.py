"""A run's state after an epoch, in one safetensors file whose header holds the JSON record."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from geoleaf.core.errors import GeoleafError
from geoleaf.files.atomic import staged_file
from geoleaf.training.history import TRAINING_FORMAT, Record

Tensors = dict[str, Tensor]
_FREE = {"epochs", "card", "memory_gb"}


@dataclass(frozen=True)
class Checkpoint:
    record: Record
    weights: Tensors
    kept_weights: Tensors
    optimiser: dict[int, Tensors]
    """Each parameter's moments, by its position."""


def write_checkpoint(checkpoint: Checkpoint, path: Path) -> None:
    parts = {"weights": checkpoint.weights, "kept": checkpoint.kept_weights}
    parts |= {str(position): moments for position, moments in checkpoint.optimiser.items()}
    flat = {f"{part}/{name}": t.contiguous() for part, named in parts.items() for name, t in named.items()}
    with staged_file(path, overwrite=True) as staged:
        try:
            save_file(flat, staged, metadata={"record": checkpoint.record.model_dump_json()})
        except SafetensorError as error:
            raise OSError(str(error)) from error


def read_checkpoint(path: Path, wanted: Record) -> Checkpoint:
    """Read a checkpoint, and refuse it unless it belongs to the run that `wanted` describes."""
    parts: dict[str, Tensors] = {}
    try:
        with safe_open(path, framework="pt") as file:
            record = wanted.model_validate_json((file.metadata() or {})["record"])
            for key in file.keys():  # noqa: SIM118
                part, name = key.split("/", 1)
                parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
        weights = parts.pop("weights")
        kept = parts.pop("kept")
    except (OSError, KeyError, SafetensorError, ValidationError) as error:
        raise GeoleafError(f"{path} is damaged: {error}. Start again with --overwrite.") from error
    if record.format_version > TRAINING_FORMAT:
        raise GeoleafError(f"{path} is from a newer geoleaf. Upgrade geoleaf to resume it.")
    if changed := _differences(record, wanted):
        raise GeoleafError(
            f"{path} is from a run with other {', '.join(changed)}. "
            "Repeat that run's command with --resume, or start again with --overwrite."
        )
    return Checkpoint(record, weights, kept, {int(position): each for position, each in parts.items()})


def _differences(old: Record, new: Record) -> list[str]:
    """List how two runs differ. A resumed run may change its number of epochs, and nothing else."""
    before, after = (each.settings.model_dump(mode="json", exclude=_FREE) for each in (old, new))
    before |= {"data": old.data_sha256, "classes": old.classes, "--from": old.started_from_sha256}
    after |= {"data": new.data_sha256, "classes": new.classes, "--from": new.started_from_sha256}
    return [name for name in after if before[name] != after[name]]
