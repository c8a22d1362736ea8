"""Find every concern that geoleaf can raise, by reading its source for calls of `Concern`."""

import ast
import functools
import importlib
from pathlib import Path

import geoleaf

_PACKAGE = Path(geoleaf.__file__).parent


def find_concerns() -> dict[str, tuple[str, str]]:
    """Return each code's level and message. Parts of a message that are filled in later become "…"."""
    found: dict[str, tuple[str, str]] = {}
    for path in sorted(_PACKAGE.rglob("*.py")):
        if "Concern(" in path.read_text(encoding="utf-8"):
            for texts in _Source(path).concerns():
                found.setdefault(texts["code"], (texts.get("level", "warning"), texts["message"]))
    return found


class _Source:
    """One module's source, with what is needed to work out the text of its expressions."""

    def __init__(self, path: Path) -> None:
        self._nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        self._module = importlib.import_module(
            ".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts)
        )

    def concerns(self) -> list[dict[str, str]]:
        concerns = []
        for call in self._nodes:
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "Concern":
                given = dict(zip(("message", "code", "level"), call.args, strict=False))
                given |= {each.arg: each.value for each in call.keywords}
                concerns.append({name: self._text(value) for name, value in given.items()})
        return concerns

    def _text(self, node: ast.expr) -> str:
        constant = functools.reduce(
            lambda owner, name: getattr(owner, name, None), ast.unparse(node).split("."), self._module
        )
        if isinstance(constant, str):
            return constant
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.JoinedStr(values=parts):
                return "".join(map(self._text, parts))
            case ast.FormattedValue(value=ast.Name(id=name) as value) if name.isupper():
                return self._text(value)
            case ast.IfExp(body=first, orelse=second):
                return f"{self._text(first)} or {self._text(second)}"
            case ast.Name() if earlier := self._assignments_before(node):
                return self._text(max(earlier, key=lambda each: each.lineno).value)
        return "…"

    def _assignments_before(self, name: ast.Name) -> list[ast.Assign]:
        assignments = (
            each for each in self._nodes if isinstance(each, ast.Assign) and each.lineno < name.lineno
        )
        return [each for each in assignments if ast.unparse(each.targets[0]) == name.id]
