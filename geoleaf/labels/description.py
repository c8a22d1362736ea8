"""`dataset.toml`: what a data set's own files do not say."""

import re
import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from geoleaf.core.errors import GeoleafError
from geoleaf.files.records import explain
from geoleaf.files.text import read_text
from geoleaf.labels.entries import LABEL_FOLDERS, split_named

DESCRIPTION_FILE = "dataset.toml"
DESCRIPTION_FORMAT = 1


class Description(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format_version: int = Field(default=DESCRIPTION_FORMAT, le=DESCRIPTION_FORMAT)
    folder: str = "."
    """Where the data is, from this file's folder."""
    name: str | None = None
    credit: str = ""
    gsd: str | None = None
    group: re.Pattern[str] | None = None
    """Finds the plot or source image in a picture's path."""
    classes: dict[str, str] = {}


def find_description(path: Path) -> tuple[Path, Description]:
    """Find the labels' folder or file, and their description. A split's folder shares its parent's."""
    if path.suffix.lower() == ".toml" and path.is_file():
        description = _read(path)
        return path.parent / description.folder, description
    folder = (path if path.is_dir() else path.parent).resolve()
    if (folder / DESCRIPTION_FILE).is_file():
        description = _read(folder / DESCRIPTION_FILE)
        return path / description.folder if path.is_dir() else path, description
    is_part = split_named([folder.name]) or folder.name.lower() in LABEL_FOLDERS
    if is_part and (folder.parent / DESCRIPTION_FILE).is_file():
        return path, _read(folder.parent / DESCRIPTION_FILE)
    return path, Description()


def _read(path: Path) -> Description:
    try:
        return Description.model_validate(tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise GeoleafError(
            f'{path} is not valid TOML: {error}. Put text in straight quotes, as in 2 = "infected".'
        ) from error
    except ValidationError as error:
        keys = ", ".join(Description.model_fields)
        raise GeoleafError(f"{path} is not valid: {explain(error)}. Its keys are {keys}.") from error
