"""`geoleaf teach`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import geoleaf
from geoleaf.cli import options
from geoleaf.cli.console import running
from geoleaf.core.survey_options import OPTIONS

_LABELS = (
    "Points, lines or polygons with a class column, and an image column if there are several images. "
    "It may be repeated."
)
_PER_LEAF = "Photos: see them at the size at which score --per-leaf does."


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def register(app: typer.Typer) -> None:
    app.command()(teach)


def teach(
    images: Annotated[
        list[Path], typer.Argument(metavar="IMAGE...", help="Orthomosaics, frames or photos, or folders.")
    ],
    labels: Annotated[list[Path], _option("FILE", _LABELS)],
    output: Annotated[Path, _option("MODEL", "Folder for the model.", "--output", "-o")],
    start_from: Annotated[
        str, _option("MODEL", "The model to correct. By default, the one that score would take.", "--from")
    ] = "auto",
    roles: options.Roles = None,
    classes: Annotated[str | None, _option("LABEL=CLASS,...", "What each label means.")] = None,
    plots: Annotated[Path | None, _option("FILE", "The plots that you score the orthomosaics with.")] = None,
    plot_id: Annotated[str | None, _option("COLUMN", OPTIONS["plot_id"].help)] = None,
    bands: options.Bands = None,
    gsd: Annotated[str | None, _option("LENGTH", OPTIONS["gsd"].help)] = None,
    per_leaf: Annotated[bool, typer.Option("--per-leaf", help=_PER_LEAF)] = False,
    distance: Annotated[str | None, _option("LENGTH", OPTIONS["distance"].help)] = None,
    object_size: Annotated[str | None, _option("LENGTH", OPTIONS["object_size"].help)] = None,
    manifest: Annotated[Path | None, _option("FILE", OPTIONS["manifest"].help)] = None,
    poses: Annotated[Path | None, _option("FILE", OPTIONS["poses"].help)] = None,
    overwrite: options.Overwrite = False,
    progress: options.Progress = options.ProgressStyle.bar,
) -> None:
    """Correct a model with scribbles, in seconds and with no torch."""
    with running(progress) as console:
        taught = geoleaf.teach(
            images,
            output,
            labels=labels,
            start_from=start_from,
            roles=options.parse_roles(roles),
            classes=classes,
            plots=plots,
            plot_id=plot_id,
            bands=bands,
            gsd=gsd,
            per_leaf=per_leaf,
            distance=distance,
            object_size=object_size,
            manifest=manifest,
            poses=poses,
            overwrite=overwrite,
            progress=console.listen,
        )
        held_out = taught.held_out and taught.held_out.model_dump()
        console.result(taught.describe(), {"model": taught.folder}, held_out=held_out)
