"""The `geoleaf` command."""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from geoleaf.cli import commands, startup
from geoleaf.core.version import __version__


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"geoleaf {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Disease severity per plot, from images of a field trial. Start with: geoleaf demo"""


def build_app(asked: str = "") -> typer.Typer:
    """Build the program. If `asked` names a command, the others are left out, which is quicker."""
    # Plain help, because importing rich's formatter would double the start-up time.
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [asked] if asked in names else names:
        importlib.import_module(f"{commands.__name__}.{name}").register(app)
    return app


def main() -> None:
    startup.rest_idle_threads()
    startup.skip_plugin_search()
    startup.collect_seldom()
    build_app(*sys.argv[1:2])(prog_name="geoleaf")
