"""Reading the JSON files that geoleaf stores, each of which carries a format version."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from geoleaf.core.errors import GeoleafError
from geoleaf.files.inputs import note_inputs

Record = TypeVar("Record", bound=BaseModel)


def read_record(path: Path, schema: type[Record]) -> Record:
    """Read and check a record. The default of the schema's `format_version` is the newest we know."""
    note_inputs([path])
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise GeoleafError(f"{path} could not be read: {error}. Check the path, or restore it.") from error
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise GeoleafError(f"{path} has no format_version, so geoleaf did not write it. Check the path.")
    if version > schema.model_fields["format_version"].default:
        raise GeoleafError(f"{path} has format {version}, from a newer geoleaf. Upgrade geoleaf to open it.")
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        raise GeoleafError(f"{path} is not valid: {explain(error)}. Correct it, or restore it.") from error


def write_record(record: BaseModel, path: Path) -> None:
    path.write_text(record.model_dump_json(indent=2) + "\n", encoding="utf-8")


def explain(error: ValidationError) -> str:
    """Put a validation failure on one line, key by key."""
    faults = [(".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:5]]
    return "; ".join(f"{key}: {message}" if key else message for key, message in faults)
