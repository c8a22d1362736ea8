"""Opening a file that a person saved, within the size limits."""

import math
import unicodedata
from pathlib import Path

import charset_normalizer

from geoleaf.core.errors import GeoleafError
from geoleaf.files.inputs import note_inputs

MAX_BYTES = 200_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # likeliest first


def read_bytes(path: Path) -> bytes:
    """A table's or a settings file's bytes."""
    note_inputs([path])
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise GeoleafError(
                f"{path} is {size / 1e6:,.0f} MB, and the limit for a table is {MAX_BYTES / 1e6:.0f} MB. "
                "Keep only this trial's rows and columns."
            )
        return path.read_bytes()
    except OSError as error:
        raise GeoleafError(f"{path} could not be read: {error.strerror}. Check the path.") from error


def decode(content: bytes, path: Path) -> str:
    """Text from UTF-8, UTF-16 or Windows-1252, with accents in their composed form."""
    # A few short cells are too little to judge a language by, hence the short list and no threshold.
    matches = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None or "\0" in str(match):
        raise GeoleafError(
            f"{path} is not text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark. "
            "Save it again as UTF-8."
        )
    return unicodedata.normalize("NFC", str(match))


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)
