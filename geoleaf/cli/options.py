"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class ProgressStyle(StrEnum):
    bar = "bar"
    json = "json"
    none = "none"


class DeviceChoice(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"
    mps = "mps"


Progress = Annotated[ProgressStyle, typer.Option(help="json writes one event a line on standard output.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace geoleaf's earlier results there.")]
Accept = Annotated[
    list[str] | None,
    typer.Option(metavar="CODE", help="Go on despite a blocking concern, such as off_rows. May be repeated."),
]
OutputFolder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Folder for the results.")]
OutputFile = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="File to write.")]
Device = Annotated[DeviceChoice, typer.Option(help="Where the model runs. auto takes a GPU if there is one.")]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Threads; one per core if not given.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the tiles on this Dask scheduler's workers.")
]
Bands = Annotated[
    str | None,
    typer.Option(
        metavar="NAMES",
        help="Each band's name in file order, as in blue,green,red,rededge,nir, with - to skip one. "
        "Or the numbers of the red, green and blue bands, as in 3,2,1.",
    ),
]
PlotId = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that names each plot.")]
PlotsCrs = Annotated[
    str | None, typer.Option(metavar="CRS", help="CRS of a plot file that has none, such as EPSG:32618.")
]
FieldBook = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="Plot details to join: CSV, TSV, XLS, XLSX, or a BrAPI study's URL."),
]
Images = Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Image files, or folders of them.")]
Plots = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Plot polygons, a layout TOML or Breedbase's sheet of plot corners."),
]
Model = Annotated[
    str, typer.Option("--model", metavar="MODEL", help="auto, leaf, canopy, a model folder or an .onnx file.")
]
Roles = Annotated[
    str | None,
    typer.Option(
        metavar="CLASS=ROLE,...",
        help="For an .onnx file with unclear class names: non_plant, healthy, infected or dead.",
    ),
]


def parse_roles(text: str | None) -> dict[str, str] | None:
    pairs = [pair.partition("=") for pair in text.split(",")] if text else []
    return {name.strip(): role.strip() for name, _, role in pairs} or None
