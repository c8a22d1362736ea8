"""`geoleaf evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from geoleaf.cli import options
from geoleaf.cli.console import running

if TYPE_CHECKING:
    from geoleaf.training.evaluation import ModelResult
    from geoleaf.training.objects.evaluation import ObjectModelResult

Classes = Annotated[
    str | None,
    typer.Option(
        metavar="LABEL=CLASS,...",
        help="What the labels mean, such as 0=non_plant,1=healthy,2=infected. "
        "A class may also be dead, unlabelled, or one of several: healthy/infected.",
    ),
]


class Split(StrEnum):
    auto = "auto"
    test = "test"
    val = "val"
    train = "train"
    all = "all"


def register(app: typer.Typer) -> None:
    app.command()(evaluate)


def evaluate(
    models: Annotated[
        list[str], typer.Argument(metavar="MODEL...", help="leaf, canopy, model folders or .onnx files.")
    ],
    dataset: Annotated[
        Path, typer.Argument(metavar="DATASET", help="A folder of labelled pictures, or a label file.")
    ],
    output: options.OutputFolder,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Polygons with a class column, if DATASET is an orthomosaic."),
    ] = None,
    classes: Classes = None,
    gsd: Annotated[
        str | None,
        typer.Option(metavar="LENGTH", help="Ground size of the pictures' pixels, such as 0.27mm."),
    ] = None,
    split: Annotated[Split, typer.Option(help="auto takes test, else val, else every picture.")] = Split.auto,
    lesions: Annotated[
        bool, typer.Option("--lesions", help="Judge a semantic model's connected regions as objects.")
    ] = False,
    min_confidence: Annotated[
        float | None,
        typer.Option(metavar="0..1", help="Count a detector's objects from this confidence, not its card's."),
    ] = None,
    refine: Annotated[
        str | None,
        typer.Option(
            metavar="crf|FILE", help="Refine class edges with a CRF: crf, or a file from geoleaf tune."
        ),
    ] = None,
    device: Annotated[
        options.DeviceChoice, typer.Option(help="Where instance and detect models run. Others use the CPU.")
    ] = options.DeviceChoice.auto,
    bands: options.Bands = None,
    roles: options.Roles = None,
    overwrite: options.Overwrite = False,
    progress: options.Progress = options.ProgressStyle.bar,
) -> None:
    """Judge one model or several against labelled pictures."""
    with running(progress) as console:
        from geoleaf.workflows import evaluate as workflow

        result = workflow.evaluate(
            models,
            dataset,
            output,
            labels=labels,
            classes=classes,
            gsd=gsd,
            split=split.value,
            bands=bands,
            roles=options.parse_roles(roles),
            lesions=lesions,
            min_confidence=min_confidence,
            refine=refine,
            device=device.value,
            overwrite=overwrite,
            progress=console.listen,
        ).record
        which = "all" if result.split == "all" else f"the {result.split} split,"
        lines = [f"Evaluated {which} {result.n_pictures:,} pictures of {result.dataset}."]
        if isinstance(result, workflow.Evaluation):
            lines += [line for each in result.models for line in _summary(each)]
        else:
            lines += [line for each in result.models for line in _object_summary(each)]
        console.result(
            "\n".join(lines),
            {"report": output / workflow.REPORT_FILE, "metrics": output / workflow.METRICS_FILE},
            split=result.split,
            n_pictures=result.n_pictures,
        )


def _summary(result: "ModelResult") -> list[str]:
    scores, severity = result.scores, result.severity
    ious = {name: each.iou for name, each in scores.per_class.items()}
    groups: dict[str, dict[str, float | None]] = {
        "IoU": ious | {"mean": scores.mean_iou, "any plant": scores.plant.iou if scores.plant else None},
        "Severity": {"concordance": severity.concordance, "bias": severity.bias, "RMSE": severity.rmse},
        "Share of predicted plant": scores.predicted_share_of_plant,
    }
    speed = f"{result.megapixels_per_s:.1f} megapixels a second per core"
    return _lines(result, speed, groups)


def _object_summary(result: "ObjectModelResult") -> list[str]:
    kinds, counts = {"Box": result.box, "Mask": result.mask}, result.counts
    groups: dict[str, dict[str, float | None]] = {
        f"{kind} mAP": {"at 0.5": scores.map50, "at 0.5:0.95": scores.map50_95}
        for kind, scores in kinds.items()
        if scores
    }
    groups["Box AP at 0.5"] = {name: each.ap50 for name, each in result.box.per_class.items()}
    groups["Counts"] = {"concordance": counts.concordance, "bias": counts.bias, "RMSE": counts.rmse}
    return _lines(result, f"{result.ms_per_picture:,.0f} ms a picture", groups)


def _lines(
    result: "ModelResult | ObjectModelResult", speed: str, groups: dict[str, dict[str, float | None]]
) -> list[str]:
    refined = f" with {result.refine.label}" if result.refine else ""
    lines = [f"{result.model}{refined}: {result.size_mb:.2f} MB, {speed}"]
    for title, figures in groups.items():
        if known := [f"{name} {value:.3f}" for name, value in figures.items() if value is not None]:
            lines.append(f"    {title}: {', '.join(known)}")
    return lines
