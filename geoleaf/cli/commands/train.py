"""`geoleaf train`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from geoleaf.cli import options
from geoleaf.cli.console import running

_PRESETS = (
    "Semantic: fast (the default), peanut-resnet50, peanut-resnet18, peanut-mobilenetv2, peanut-unet, "
    "tomato-unet, maize-resnet34. Instance: mask-rcnn-light (the default), mask-rcnn-resnet50, "
    "mask-rcnn-resnet101. Detect: faster-rcnn-light (the default), faster-rcnn-resnet50, "
    "faster-rcnn-inception, ssd-mobilenet."
)
_TASKS = "semantic (the default) classes pixels, instance outlines each lesion, detect boxes each."


class TaskChoice(StrEnum):
    semantic = "semantic"
    instance = "instance"
    detect = "detect"


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def register(app: typer.Typer) -> None:
    app.command()(train)


def train(
    datasets: Annotated[
        list[Path], typer.Argument(metavar="DATASET...", help="Labelled folders, or one orthomosaic.")
    ],
    output: Annotated[Path, _option("MODEL", "Folder for the model.", "--output", "-o")],
    task: Annotated[TaskChoice | None, typer.Option(help=_TASKS, show_default=False)] = None,
    part: Annotated[str | None, _option("NAME", "The plant part that the model is for: leaf, fruit.")] = None,
    labels: Annotated[
        Path | None, _option("FILE", "Polygons on the orthomosaic, with a class column.")
    ] = None,
    start_from: Annotated[str | None, _option("MODEL", "Teach canopy, leaf or a folder.", "--from")] = None,
    classes: Annotated[str | None, _option("LABEL=CLASS,...", "What each label means.")] = None,
    gsd: Annotated[str | None, _option("LENGTH", "Ground size of the pictures' pixels: 0.27mm.")] = None,
    bands: options.Bands = None,
    preset: Annotated[str | None, _option("NAME", _PRESETS)] = None,
    config: Annotated[Path | None, _option("FILE", "TOML file that changes any setting.")] = None,
    architecture: Annotated[str | None, _option("NAME", "Such as FPN, or SSD to detect.")] = None,
    encoder: Annotated[str | None, _option("NAME", "Such as tu-resnet34.")] = None,
    no_pretrained: Annotated[bool, typer.Option("--no-pretrained", help="Download no weights.")] = False,
    epochs: Annotated[int | None, _option("N", "The most epochs to train for.")] = None,
    batch_size: Annotated[int | None, _option("N", "Chips in each step.")] = None,
    learning_rate: Annotated[float | None, _option("RATE", "The optimiser's step size.")] = None,
    seed: Annotated[int | None, _option("N", "Seed of the split, weights and chips. Default: 0.")] = None,
    device: options.Device = options.DeviceChoice.auto,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the run that was stopped.")] = False,
    overwrite: options.Overwrite = False,
    progress: options.Progress = options.ProgressStyle.bar,
) -> None:
    """Train a model on labelled pictures, or teach one from polygons drawn on an orthomosaic."""
    settings = _given(
        network=_given(architecture=architecture, encoder=encoder) or None,
        pretrained=False if no_pretrained else None,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        seed=seed,
    )
    with running(progress) as console:
        from geoleaf.training.history import CHART_FILE
        from geoleaf.workflows.train import train as run

        trained = run(
            datasets,
            output,
            task=task.value if task else None,
            part=part,
            labels=labels,
            start_from=start_from,
            classes=classes,
            gsd=gsd,
            bands=bands,
            preset=preset,
            config=config,
            settings=settings,
            device=device.value,
            resume=resume,
            overwrite=overwrite,
            progress=console.listen,
        )
        kept, n_epochs = trained.record.kept, len(trained.record.epochs)
        measure, key = ("AP@0.5", "val_ap50") if trained.card.finds_objects else ("IoU", "val_iou")
        figures = getattr(kept, key)
        said = ", ".join(f"{name} {each:.2f}" for name, each in figures.items() if each is not None)
        console.result(
            f"Trained {trained.card.name}, and kept epoch {kept.epoch} of {n_epochs}. "
            + (
                f"Validation {measure}: {said}."
                if said
                else "Nothing was held out, so check its results by eye."
            ),
            {"model": trained.folder, "loss curves": trained.folder / CHART_FILE},
            kept_epoch=kept.epoch,
            **{key: figures},
        )


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
