"""Find every concern that geoleaf can raise, by reading its source for calls of `Concern`."""

import ast
from pathlib import Path

import geoleaf


def find_concerns() -> dict[str, tuple[str, str]]:
    """Return each code's level and message. Parts of a message that are filled in later become "…"."""
    found: dict[str, tuple[str, str]] = {}
    for path in sorted(Path(geoleaf.__file__).parent.rglob("*.py")):
        source = path.read_text(encoding="utf-8")
        if "Concern(" not in source:
            continue
        nodes = list(ast.walk(ast.parse(source)))
        assignments = [node for node in nodes if isinstance(node, ast.Assign)]
        for call in nodes:
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "Concern":
                given = dict(zip(("message", "code", "level"), call.args, strict=False))
                given |= {each.arg: each.value for each in call.keywords}
                texts = {name: _text(value, assignments) for name, value in given.items()}
                # A code that is not written here is another module's constant, and is found there.
                if texts.get("code", "…") != "…":
                    found.setdefault(texts["code"], (texts.get("level", "warning"), texts["message"]))
    return found


def _text(node: ast.expr, assignments: list[ast.Assign]) -> str:
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.JoinedStr(values=parts):
            return "".join(_text(part, assignments) for part in parts)
        case ast.IfExp(body=first, orelse=second):
            return f"{_text(first, assignments)} or {_text(second, assignments)}"
        case ast.Name(id=name):
            earlier = [
                each
                for each in assignments
                if ast.unparse(each.targets[0]) == name and each.lineno < node.lineno
            ]
            if earlier:
                return _text(max(earlier, key=lambda each: each.lineno).value, assignments)
    return "…"
