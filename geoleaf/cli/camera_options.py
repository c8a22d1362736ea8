"""The options for handheld photos and drone frames, which `score` and `inspect` share."""

from pathlib import Path
from typing import Annotated

import typer

Manifest = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Photos: a table of each one's plot, position, scale or part."),
]
Gsd = Annotated[
    str | None, typer.Option(metavar="LENGTH", help="Photos: ground size of a pixel, as in 0.27mm.")
]
ObjectSize = Annotated[
    str | None,
    typer.Option(metavar="LENGTH", help="Photos: side of a block that is not 1in, or of a rescaled marker."),
]
Distance = Annotated[
    str | None, typer.Option(metavar="LENGTH", help="Photos and frames: from the camera down to the canopy.")
]
Reference = Annotated[
    Path | None, typer.Option(metavar="ORTHO", help="Frames: an orthomosaic of the field to place them on.")
]
Poses = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Frames: cameras solved by OpenDroneMap, OpenSfM, Metashape or Pix4D."),
]
Dsm = Annotated[Path | None, typer.Option(metavar="FILE", help="Frames: a surface model, for uneven ground.")]
CanopyHeight = Annotated[
    str, typer.Option(metavar="LENGTH", help="Frames: height of the canopy's top above the take-off point.")
]
