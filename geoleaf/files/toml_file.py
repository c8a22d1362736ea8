"""A TOML file that a person typed, whose faults are reported with their line."""

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from geoleaf.core.errors import GeoleafError
from geoleaf.files.text import read_text

_HEADER = re.compile(r"""\s*\[\[?\s*["']?([\w-]+)["']?\s*\]""")


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(text.splitlines()) + "\n")
    except (ValueError, RecursionError) as error:
        raise GeoleafError(
            f'{path} is not valid TOML: {error}. Put text in straight quotes ("), write numbers with a '
            "decimal point, and use / in paths."
        ) from error


@dataclass(frozen=True)
class Section:
    """The top of a TOML file, or one of its tables. `start` is the index of its first line."""

    path: Path
    values: dict[str, Any]
    lines: list[str] = field(repr=False)
    start: int = 0

    @classmethod
    def read(cls, path: Path) -> "Section":
        text = read_text(path)
        return cls(path, parse_toml(text, path), text.splitlines())

    def tables(self, name: str) -> list["Section"]:
        """Return the tables of this name, whether written `[name]`, `[[name]]` or inline."""
        value = self.values.get(name, [])
        tables = value if isinstance(value, list) else [value]
        if not all(isinstance(each, dict) for each in tables):
            raise self.fault(name, f"'{name}' is a heading. Write [[{name}]] on a line, with its keys below.")
        starts = [n for n, line in enumerate(self.lines) if (head := _HEADER.match(line)) and head[1] == name]
        if len(starts) != len(tables):
            starts = [self._line_of(name)] * len(tables)
        return [
            Section(self.path, *each) for each in zip(tables, [self.lines] * len(tables), starts, strict=True)
        ]

    def line(self, key: str | None = None) -> int:
        """Return the number of a key's line, or of the heading's if the key is not there."""
        return 1 + (self._line_of(key) if key in self.values and key else self.start)

    def fault(self, key: str | None, message: str) -> GeoleafError:
        return GeoleafError(f"{self.path}, line {self.line(key)}: {message}")

    def _line_of(self, key: str) -> int:
        written = re.compile(rf"""[^#]*?(?<![\w-])["']?{re.escape(key)}["']?\s*[=.\]]""")
        return next(
            (n for n in range(self.start, len(self.lines)) if written.match(self.lines[n])), self.start
        )
