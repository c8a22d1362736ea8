"""`geoleaf inspect`."""

import dataclasses
from typing import TYPE_CHECKING

import typer

import geoleaf
from geoleaf.cli import camera_options, options, survey_options
from geoleaf.cli.console import running
from geoleaf.core.units import format_length

if TYPE_CHECKING:
    from geoleaf.survey.protocol import ImageFacts
    from geoleaf.workflows.inspect import Inspection


def register(app: typer.Typer) -> None:
    app.command()(inspect)


def inspect(
    images: options.Images,
    plots: options.Plots = None,
    model: survey_options.Models = None,
    roles: options.Roles = None,
    plot_id: options.PlotId = None,
    plots_crs: options.PlotsCrs = None,
    field_book: options.FieldBook = None,
    buffer: survey_options.Buffer = "0",
    cell: survey_options.Cell = None,
    bands: options.Bands = None,
    manifest: camera_options.Manifest = None,
    gsd: camera_options.Gsd = None,
    object_size: camera_options.ObjectSize = None,
    distance: camera_options.Distance = None,
    reference: camera_options.Reference = None,
    poses: camera_options.Poses = None,
    dsm: camera_options.Dsm = None,
    canopy_height: camera_options.CanopyHeight = "0",
    progress: options.Progress = options.ProgressStyle.bar,
) -> None:
    """Describe images, and say which model would score them."""
    with running(progress) as console:
        found = geoleaf.inspect(
            images,
            plots=plots,
            model=model or "auto",
            roles=options.parse_roles(roles),
            plot_id=plot_id,
            plots_crs=plots_crs,
            field_book=field_book,
            buffer=buffer,
            cell=cell,
            bands=bands,
            manifest=manifest,
            gsd=gsd,
            object_size=object_size,
            distance=distance,
            reference=reference,
            poses=poses,
            dsm=dsm,
            canopy_height=canopy_height,
            progress=console.listen,
        )
        console.result(_describe(found), {}, **dataclasses.asdict(found))


def _describe(found: "Inspection") -> str:
    lines = [line for image in found.images for line in _describe_image(image, found.n_plots)]
    scale = f", at {format_length(found.working_gsd_mm / 1000)}" if found.working_gsd_mm else ""
    lines.append(f"Model: {found.model}{scale}")
    return "\n".join(lines + [f"score would refuse this: {problem}" for problem in found.problems])


def _describe_image(image: "ImageFacts", n_plots: int | None) -> list[str]:
    facts = {
        "kind": image.kind,
        "size": image.size_px and f"{image.size_px[0]:,} x {image.size_px[1]:,} pixels",
        "GSD": image.gsd_mm and format_length(image.gsd_mm / 1000),
        "bands": image.bands,
        "CRS": image.crs,
        "date": image.date,
    }
    if image.plots_covered is not None:
        facts["plots"] = f"covers {image.plots_covered:,} of {n_plots:,}"
    if image.note:
        facts["note"] = image.note
    return [image.image, *(f"  {name:<6} {value or 'unknown'}" for name, value in facts.items())]
