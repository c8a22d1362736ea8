"""`geoleaf tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from geoleaf.cli import options
from geoleaf.cli.console import running

if TYPE_CHECKING:
    from geoleaf.workflows.tune import Tuned


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def register(app: typer.Typer) -> None:
    app.command()(tune)


def tune(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="leaf, canopy, a folder or an .onnx file.")],
    dataset: Annotated[Path, typer.Argument(metavar="DATASET", help="Labelled pictures, as for evaluate.")],
    output: options.OutputFile,
    labels: Annotated[Path | None, _option("FILE", "Polygons, if DATASET is an orthomosaic.")] = None,
    classes: Annotated[str | None, _option("LABEL=CLASS,...", "What each label means.")] = None,
    gsd: Annotated[str | None, _option("LENGTH", "Ground size of the pictures' pixels: 0.27mm.")] = None,
    split: Annotated[str, _option("train|val", "Which pictures to search on.")] = "train",
    spaces: Annotated[str, _option("NAME,...", "Colour spaces to try.")] = "rgb,lab,lda",
    widths: Annotated[str, _option("PIXELS,...", "Widths to try, at the model's scale.")] = "5,15,45",
    pictures: Annotated[int, _option("N", "The most pictures to take a cutting from.")] = 40,
    bands: options.Bands = None,
    roles: options.Roles = None,
    overwrite: options.Overwrite = False,
    progress: options.Progress = options.ProgressStyle.bar,
) -> None:
    """Search for the CRF that suits a model and your labels, and write a file for --refine."""
    with running(progress) as console:
        from geoleaf.workflows.tune import tune as run

        tuned = run(
            model,
            dataset,
            output,
            labels=labels,
            classes=classes,
            gsd=gsd,
            bands=bands,
            split=split,
            roles=options.parse_roles(roles),
            spaces=spaces,
            widths=widths,
            pictures=pictures,
            overwrite=overwrite,
            progress=console.listen,
        )
        console.result(
            _summary(tuned), {"settings": output}, f1_plain=tuned.f1_plain, f1_refined=tuned.trials[0].f1
        )


def _summary(tuned: "Tuned") -> str:
    lines = [
        f"Lesion F1 is {tuned.f1_plain:.3f} with no CRF. The best of {len(tuned.trials)}, by colour space:"
    ]
    best: dict[str, str] = {}
    for settings, f1 in tuned.trials:
        best.setdefault(
            settings.space,
            f"    {settings.space}: {f1:.3f}, at width {settings.width_px:g} px, "
            f"colour width {settings.colour_width:g} and weight {settings.weight:g}",
        )
    caution = "This is not a test. Run geoleaf evaluate on other pictures, with --refine and without."
    return "\n".join([*lines, *best.values(), caution])
