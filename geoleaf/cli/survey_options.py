"""The options that `score` and `inspect` share."""

from typing import Annotated, Any

import typer

from geoleaf.core.survey_options import OPTIONS, F, Option, flag_of, spell_out_options

Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="MODEL",
        help="auto (the default), leaf, canopy, a model folder or an .onnx file. "
        "Photos: repeat it for a model of each plant part.",
    ),
]


def with_survey_options(command: F) -> F:
    """Give a command every survey option. It receives them as its `**survey`."""
    return spell_out_options(command, {name: _declared(name, option) for name, option in OPTIONS.items()})


def _declared(name: str, option: Option) -> Any:
    declaration = typer.Option(flag_of(name), metavar=option.metavar or None, help=option.help)
    return Annotated[option.typed | None, declaration]
