"""`geoleaf inspect`."""

import dataclasses
from typing import TYPE_CHECKING, Any

import typer

import geoleaf
from geoleaf.cli import options, survey_options
from geoleaf.cli.console import running
from geoleaf.core.units import format_length

if TYPE_CHECKING:
    from geoleaf.survey.protocol import ImageFacts
    from geoleaf.workflows.inspect import Inspection


def register(app: typer.Typer) -> None:
    app.command()(inspect)


@survey_options.with_survey_options
def inspect(
    images: options.Images,
    plots: options.Plots = None,
    model: survey_options.Models = None,
    roles: options.Roles = None,
    plots_crs: options.PlotsCrs = None,
    field_book: options.FieldBook = None,
    progress: options.Progress = options.ProgressStyle.bar,
    **survey: Any,
) -> None:
    """Describe images, and say which model would score them."""
    with running(progress) as console:
        found = geoleaf.inspect(
            images,
            plots=plots,
            model=model or "auto",
            roles=options.parse_roles(roles),
            plots_crs=plots_crs,
            field_book=field_book,
            progress=console.listen,
            **survey,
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
