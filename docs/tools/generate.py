"""Write the pages in docs/generated/ from the code: python -m docs.tools.generate"""

import ast
import html
import inspect
import itertools
import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel

import geoleaf
from docs.tools.concerns import find_concerns
from geoleaf.cli.app import build_app
from geoleaf.core import columns, indices, trait_catalogue
from geoleaf.models.crf.settings import CrfSettings
from geoleaf.models.detector_options import DetectorOptions
from geoleaf.training import presets
from geoleaf.training.objects.settings import ObjectSettings, object_preset
from geoleaf.training.settings import CommonSettings, Settings

FOLDER = Path(__file__).parents[1] / "generated"
_NOTE = "<!-- Generated from the code by `make docs`. Do not edit. -->"


def table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Return a Markdown table. A bar in a cell is written as an entity, which needs HTML's code tags."""

    def code(span: re.Match[str]) -> str:
        return f"<code>{html.escape(span[1])}</code>" if "|" in span[1] else span[0]

    def cell(text: str) -> str:
        text = re.sub(r"`([^`]*)`", code, text)
        return " ".join(text.replace("|", "&#124;").split())

    headings = list(headings)
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield "Lengths carry their unit: `mm`, `cm`, `m`, `in` or `ft`."
    yield from _commands(typer.main.get_command(build_app()), "geoleaf")


def _commands(command: Any, name: str) -> Iterator[str]:
    if group := getattr(command, "commands", None):
        for word in sorted(group):
            yield from _commands(group[word], f"{name} {word}")
        return
    yield f"## {name}"
    # Click marks a paragraph that must keep its lines with a backspace character.
    text, _, example = inspect.cleandoc(command.help).partition("\b")
    yield text.strip()
    if example:
        yield f"```text\n{example.strip()}\n```"
    context = typer.Context(command)
    records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
    yield table(["Argument or option", "Meaning"], ((f"`{usage}`", meaning) for usage, meaning in records))


def api_page() -> Iterator[str]:
    yield "# Python API"
    yield "These are the public names of `geoleaf`. [Use Python](../python.md) shows how they fit together."
    public = {name: getattr(geoleaf, name) for name in sorted(geoleaf.__all__) if not name.startswith("_")}
    yield "## Functions"
    for name, function in public.items():
        if not inspect.isclass(function):
            yield f"### geoleaf.{name}"
            yield f"```python\n{textwrap.fill(_call(name, function), 90, subsequent_indent='    ')}\n```"
            yield from _docstring(function)
    yield "## Classes"
    for name, kind in public.items():
        if inspect.isclass(kind):
            yield f"### class geoleaf.{name}"
            yield from _docstring(kind)
            if members := list(_members(kind)):
                yield table(["Member", "Meaning"], members)


def _call(name: str, function: Any) -> str:
    """Return a signature without its types. A default that is a function is given by its name."""
    plain = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
    text = str(inspect.Signature([each for each in plain if each.name != "self"]))
    return name + re.sub(r"<function (\w+) at \w+>", r"\1", text)


def _members(kind: type) -> Iterator[tuple[str, str]]:
    for name, member in vars(kind).items():
        if name.startswith("_") or not (isinstance(member, property) or inspect.isfunction(member)):
            continue
        if member.__doc__:
            usage = name if isinstance(member, property) else _call(name, member)
            yield f"`{usage}`", inspect.cleandoc(member.__doc__).partition("\n\n")[0]


def _docstring(subject: Any) -> Iterator[str]:
    """Turn a Google-style docstring into Markdown."""
    text, *sections = re.split(r"^([A-Z]\w+):\n", inspect.getdoc(subject) or "", flags=re.MULTILINE)
    yield text.strip()
    for title, indented in zip(sections[::2], sections[1::2], strict=True):
        body = textwrap.dedent(indented).strip()
        if title == "Example":
            yield f"```pycon\n{body}\n```"
        elif title in ("Args", "Attributes"):
            entries = (entry.partition(":") for entry in re.split(r"\n(?=\S)", body))
            heading = "Argument" if title == "Args" else "Attribute"
            yield table([heading, "Meaning"], ((f"`{name}`", meaning) for name, _, meaning in entries))
        else:
            yield f"**{title}:** {body}"


def columns_page() -> Iterator[str]:
    def named(heading: str, meanings: dict[str, str]) -> str:
        return table([heading, "Meaning"], ((f"`{name}`", meaning) for name, meaning in meanings.items()))

    yield "# Columns, flags and concerns"
    yield "## Plot columns"
    yield "Your own columns follow `plot_id`. [Results](../reference/results.md) has a worked example."
    heights = {trait.column: trait.meaning for trait in (trait_catalogue.HEIGHT, trait_catalogue.VOLUME)}
    yield named("Column", columns.MEASURED | columns.LESIONS | heights)
    yield "## Season columns"
    yield named("Column", trait_catalogue.SEASON_COLUMNS)
    yield "## Indices"
    yield "The formulas are those of the Awesome Spectral Indices catalogue."
    yield table(
        ["Index", "Formula", "Given"],
        (
            (
                f"`{name}`",
                f"`{index.formula.text}`",
                "always" if index in indices.STANDARD else "by `--index`",
            )
            for name, index in indices.KNOWN.items()
        ),
    )
    yield "## Flags"
    yield "A flag is a reason for caution about one plot or one image."
    yield named("Flag", columns.FLAGS)
    yield "## Concerns"
    yield (
        "A concern is a doubt about a result. It is stored, passed on to later results, and shown first. "
        "A blocking one stops `genotypes` and `export` until you add `--accept CODE`."
    )
    yield table(
        ["Code", "Level", "What it says"],
        ((f"`{code}`", level, message) for code, (level, message) in sorted(find_concerns().items())),
    )


def settings_page() -> Iterator[str]:
    headings = ["Key", "Meaning", "Default"]
    semantic = presets.PRESETS["fast"]
    detector = object_preset("detect", None)
    yield "# Settings of training and refining"
    yield "These are the keys of `train --config`, with their values in the preset `fast`."
    yield "## Every task"
    yield table(headings, _settings(CommonSettings, semantic))
    yield "## Semantic models"
    yield table(headings, _settings(Settings, semantic))
    yield "## Detectors"
    yield "The values are those of `faster-rcnn-light`. An empty one is worked out from the labels."
    options = _settings(DetectorOptions, DetectorOptions(**detector.network.options), "network.options.")
    yield table(headings, [*_settings(ObjectSettings, detector), *options])
    yield "## The CRF"
    yield "These are the keys of the JSON file that `--refine` takes."
    yield table(headings, _settings(CrfSettings, CrfSettings()))


def _settings(kind: type[BaseModel], preset: BaseModel, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    """Yield each field that a class declares, with the docstring below it and its value in a preset."""
    (definition,) = ast.parse(inspect.getsource(kind)).body
    for statement, following in itertools.pairwise([*definition.body, None]):
        if isinstance(statement, ast.AnnAssign):
            name = statement.target.id
            value = getattr(preset, name)
            if isinstance(following, ast.Expr):
                is_shown = value is not None and not isinstance(value, BaseModel)
                default = f"`{json.dumps(value)}`" if is_shown else ""
                yield f"`{prefix}{name}`", following.value.value, default
            else:
                yield from _settings(type(value), value, f"{prefix}{name}.")


def pages() -> dict[str, str]:
    """Return the text of each generated page, by its file name."""
    writers = {"commands": commands_page, "api": api_page, "columns": columns_page, "settings": settings_page}
    return {f"{name}.md": "\n\n".join([*writer(), _NOTE]) + "\n" for name, writer in writers.items()}


if __name__ == "__main__":
    for file_name, page in pages().items():
        (FOLDER / file_name).write_text(page, encoding="utf-8")
