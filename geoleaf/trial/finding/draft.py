"""A trial file that is being written, with its comments."""

import datetime
import json
from dataclasses import dataclass, field
from pathlib import Path

MARK = "CHECK"


@dataclass
class Draft:
    """The lines of a trial file in `folder`, and the things in them that the user must settle."""

    folder: Path
    lines: list[str] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)

    def comment(self, text: str) -> None:
        self.lines.append("# " + "".join(letter if letter.isprintable() else " " for letter in text))

    def check(self, text: str) -> None:
        """Mark the lines that follow as the user's to settle."""
        self.checks.append(f"line {len(self.lines) + 1}: {text}")
        self.comment(f"{MARK}: {text}")

    def heading(self, text: str, *, is_off: bool = False) -> None:
        self.lines += ["", "# " * is_off + text]

    def key(self, name: str, value: object, remark: str = "", *, is_off: bool = False) -> None:
        """Add a key. One that `is_off` is a comment, until the user takes away its #."""
        line = f"{'# ' * is_off}{name} = {self._written(value)}"
        self.lines.append(f"{line:<30}  # {remark}" if remark else line)

    def name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _written(self, value: object) -> str:
        if isinstance(value, list):
            return (
                self._written(value[0])
                if len(value) == 1 and isinstance(value[0], Path)
                else f"[{', '.join(map(self._written, value))}]"
            )
        if isinstance(value, datetime.date):
            return value.isoformat()
        return json.dumps(self.name(value) if isinstance(value, Path) else value, ensure_ascii=False)
