"""The manual agrees with the code. Its guides are run in tests/workflows/test_demo_and_guides.py."""

import re

import pytest
import typer

from docs.tools import generate
from geoleaf.cli.app import build_app
from tests.support.manual import DOCS, HAND_WRITTEN, ROOT, commands_in


def test_the_generated_pages_are_up_to_date():
    stored = {path.name: path.read_text(encoding="utf-8") for path in generate.FOLDER.glob("*.md")}
    stale = [name for name, text in generate.pages().items() if stored.get(name) != text]
    assert not stale, "run `make docs`, and commit docs/generated"


def test_every_command_in_the_manual_parses():
    root = typer.main.get_command(build_app())
    shown = [words for page in HAND_WRITTEN for words in commands_in(page)]
    assert len(shown) > 30
    for words in shown:
        command = root
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(command.name, words)


def test_the_manual_stays_short():
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in HAND_WRITTEN) < 18_000


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"])
def test_the_links_of_pages_outside_the_site(name):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", (ROOT / name).read_text("utf-8")):
        assert (ROOT / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (ROOT / target).read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_the_pages_that_messages_and_comments_name_exist():
    sources = (
        path for folder in ("geoleaf", "recipes", "benchmarks") for path in ROOT.glob(f"{folder}/**/*.py")
    )
    named = {page for path in sources for page in re.findall(r"docs/([\w/-]+\.md)", path.read_text("utf-8"))}
    assert named and [page for page in named if not (DOCS / page).is_file()] == []
