"""Opening a file that a person saved, within the size limits."""

import re
import unicodedata
from pathlib import Path

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import announce
from geoleaf.files.inputs import note_inputs

MAX_BYTES = 200_000_000
_UTF_8 = ("ascii", "utf-8", "utf-8-sig")
# One Latin code page only: a few names cannot tell them apart, and Peña would become the Polish Peńa.
_SAVED_BY_WINDOWS = ("utf-16", "cp1252", "cp1251", "cp932", "cp949", "gb18030")
_FOREIGN_WORD = re.compile(r"\w{0,20}[^\0-\x7f]\w{0,20}")


def read_bytes(path: Path) -> bytes:
    """Read a table or a settings file, and refuse one that is past the size limit."""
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


def encoding_of(content: bytes) -> str | None:
    """Name the likeliest encoding of some text, or None if it is no text."""
    import chardet  # slow to load, and many surveys have no text to read

    return chardet.detect(
        content,
        max_bytes=MAX_BYTES,
        include_encodings=_UTF_8 + _SAVED_BY_WINDOWS,
        compat_names=False,
    )["encoding"]


def decode(content: bytes, path: Path) -> str:
    """Turn a file's bytes into text with composed accents, and announce any encoding other than UTF-8."""
    encoding = encoding_of(content)
    try:
        text = unicodedata.normalize("NFC", content.decode(encoding or "utf-8"))
    except UnicodeDecodeError:
        encoding = None
    if encoding is None:
        raise GeoleafError(f"{path} is not text in an encoding that geoleaf knows. Save it again as UTF-8.")
    if encoding not in _UTF_8:
        example = f", which gives '{word[0]}'" if (word := _FOREIGN_WORD.search(text)) else ""
        announce(f"{path} was read as {encoding}{example}. If that is wrong, save it as UTF-8.", encoding)
    return text


def read_text(path: Path) -> str:
    return decode(read_bytes(path), path)
