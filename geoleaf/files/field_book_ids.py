"""Unique ids for the Field Book app, which refuses an id that is on the device already or holds a slash."""

import hashlib
import re
from urllib.parse import unquote

_OURS = re.compile(r"(.+)-geoleaf-[0-9a-f]{6}", re.DOTALL)


def fresh_ids(ids: list[str], field_content: str) -> list[str]:
    """Return an id for each plot that no field with other content shares."""
    mark = hashlib.sha256(field_content.encode()).hexdigest()[:6]
    escaped = (re.sub(r"[/\\%]", lambda found: f"%{ord(found[0]):02X}", each) for each in ids)
    return [f"{each}-geoleaf-{mark}" for each in escaped]


def original_id(text: str) -> str:
    """Return the id that one of `fresh_ids` stands for. Any other text stays as it is."""
    found = _OURS.fullmatch(text)
    return unquote(found[1]) if found else text
