"""The options on plots and models that `score` and `inspect` share."""

from typing import Annotated

import typer

Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="MODEL",
        help="auto (the default), leaf, canopy, a model folder or an .onnx file. "
        "Photos: repeat it for a model of each plant part.",
    ),
]
Buffer = Annotated[str, typer.Option(metavar="LENGTH", help="Leave out each plot's edge, as in 10cm.")]
Cell = Annotated[
    str | None, typer.Option(metavar="LENGTH", help="Side of the grid's cells when there are no plots.")
]
