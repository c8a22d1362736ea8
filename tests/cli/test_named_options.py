"""A message never sends the user to an option that its command lacks."""

import ast
import functools
import re
from pathlib import Path

import pandas as pd
import pytest
import typer

import geoleaf
from geoleaf.cli.app import build_app
from tests.support.breeders import no_pages, trial  # noqa: F401
from tests.support.runs import make_run, measured, save

PACKAGE = Path(geoleaf.__file__).parent
OPTION = re.compile(r"(?<![\w(-])--[a-z][a-z-]*[a-z](?![\w:-])")


@functools.cache
def options_by_command():
    """Map each command's first word to the options of it and its subcommands."""

    def options(command):
        own = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        return own.union(*map(options, getattr(command, "commands", {}).values()))

    return {name: options(each) for name, each in typer.main.get_command(build_app()).commands.items()}


def strangers(message, commands):
    """List the options in a message that belong to none of these commands, nor to one that it names."""
    known = options_by_command()
    # "Score every date with the same --model" names the command `score`.
    named = {
        *commands,
        *re.findall(r"(?:geoleaf |\b(?=(?:score|train) ))(\w+)", message.lower()),
    } & known.keys()
    return set(OPTION.findall(message)).difference(*(known[name] for name in named), ["--help"])


@functools.cache
def tree(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def reached_from(path, seen):
    """Add a module, and all that it imports from the package, to a set."""
    if path in seen or not path.is_file() or path == PACKAGE / "__init__.py":
        return seen
    seen.add(path)
    for node in ast.walk(tree(path)):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("geoleaf."):
            base = PACKAGE.parent.joinpath(*node.module.split("."))
            for each in (base, *(base / alias.name for alias in node.names)):
                reached_from(each.with_suffix(".py"), seen)
                reached_from(each / "__init__.py", seen)
    return seen


def messages(path):
    """Yield the text of each error, notice and concern that a module makes."""
    for node in ast.walk(tree(path)):
        if isinstance(node, ast.Call) and re.search("Error|Notice|Concern", ast.unparse(node.func)):
            parts = [each.value for each in ast.walk(node) if isinstance(each, ast.Constant)]
            yield " ".join(part for part in parts if isinstance(part, str))


def test_each_option_in_the_source_belongs_to_a_command_that_reaches_it():
    users = {}
    for name in options_by_command():
        starts = [PACKAGE / "cli/commands" / f"{name}.py", *PACKAGE.glob(f"workflows/{name}*.py")]
        for path in functools.reduce(lambda seen, start: reached_from(start, seen), starts, set()):
            users.setdefault(path, []).append(name)
    assert len(users) > 100
    faults = [
        (str(path.relative_to(PACKAGE)), unknown)
        for path, commands in users.items()
        for message in messages(path)
        if (unknown := strangers(message, commands))
    ]
    assert faults == []


TABLE = trial()
FAULTY = [
    TABLE.assign(rust=[99, *TABLE["rust"][1:]]),
    TABLE.assign(rust="MR"),
    TABLE.assign(site=TABLE["rep"]),
    TABLE.assign(flags="low_cover"),
    TABLE.drop(columns="rust"),
    TABLE.drop(columns=["plot_id", "genotype"]),
    pd.concat([TABLE, TABLE.assign(rust=1)]),
    pd.concat([TABLE.assign(zone="A"), TABLE.assign(zone="B", rust=1)]).drop(columns="rep"),
]


@pytest.mark.usefixtures("no_pages")
@pytest.mark.parametrize("command", ["genotypes", "season", "calibrate", "export"])
def test_the_commands_that_share_a_reader_name_only_their_own_options(cli, tmp_path, command):
    words = [tmp_path / "t.csv", "--trait", "rust", "--overwrite", "-o", tmp_path / "out.xlsx"]
    if command == "calibrate":
        words.insert(0, save(make_run(measured([0.1] * 3), ids=["101", "102", "103"]), tmp_path / "run"))
    lines = []
    for table in FAULTY:
        table.assign(date="2026-09-15").to_csv(tmp_path / "t.csv", index=False)
        lines += cli(command, *words).output.splitlines()
    assert any(line.startswith("Error") and "--" in line for line in lines)
    assert [line for line in lines if strangers(line, [command])] == []
