"""`geoleaf labels tasks` and `geoleaf labels consensus`."""

from pathlib import Path
from typing import Annotated

import typer

from geoleaf.cli import options
from geoleaf.cli.console import running
from geoleaf.core.errors import GeoleafError, listing


def register(app: typer.Typer) -> None:
    labels = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    labels.command()(tasks)
    labels.command()(consensus)
    app.add_typer(labels, name="labels", help="Turn an expert's lines into masks, with workers' help.")


def tasks(
    lines: Annotated[
        Path, typer.Argument(metavar="LINES", help="Rows of image, x1, y1, x2, y2. All zeros: no lesion.")
    ],
    output: options.OutputFolder,
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the pictures are. Default: the folder of LINES.")
    ] = None,
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Web address at which you will serve the crops."),
    ] = None,
    padding: Annotated[int, typer.Option(metavar="PIXELS", help="Context on each side of a line.")] = 150,
    ignore_exif: Annotated[
        bool, typer.Option("--ignore-exif", help="The lines' tool did not turn the pictures upright.")
    ] = False,
    overwrite: options.Overwrite = False,
    progress: options.Progress = options.ProgressStyle.bar,
) -> None:
    """Cut a crop round each line, as a batch for Label Studio."""
    with running(progress) as console:
        from geoleaf.workflows.labels_tasks import labels_tasks

        made = labels_tasks(
            lines,
            output,
            images=images,
            url=url,
            padding_px=padding,
            ignore_exif=ignore_exif,
            overwrite=overwrite,
            progress=console.listen,
        )
        n_tasks, pictures = len(made.batch.tasks), made.batch.pictures
        n_clean = sum(not each.lines for each in pictures)
        console.result(
            f"Made {n_tasks:,} tasks from {len(pictures):,} pictures, {n_clean:,} of them with no lesion.",
            made.files,
            n_tasks=n_tasks,
        )


def consensus(
    inputs: Annotated[
        list[Path],
        typer.Argument(
            metavar="BATCH... ANSWERS...", help="The batch's folder, and every round's results, oldest first."
        ),
    ],
    output: options.OutputFolder,
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the pictures are, if they have moved.")
    ] = None,
    gsd: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="Ground size of the pictures' pixels: 0.27mm.")
    ] = None,
    min_worker_iou: Annotated[
        float, typer.Option(metavar="IOU", help="Flag a worker whose mean is under this.")
    ] = 0.5,
    min_pair_iou: Annotated[
        float, typer.Option(metavar="IOU", help="Keep a lesion whose pairs all exceed this.")
    ] = 0.6,
    outlines: Annotated[int, typer.Option(metavar="N", help="How many outlines must agree.")] = 3,
    trust: Annotated[
        list[str] | None, typer.Option(metavar="WORKER,...", help="Use these workers even if flagged.")
    ] = None,
    reject: Annotated[
        list[str] | None, typer.Option(metavar="WORKER,...", help="Leave these workers out.")
    ] = None,
    overwrite: options.Overwrite = False,
    progress: options.Progress = options.ProgressStyle.bar,
) -> None:
    """Screen the workers' polygons, and write masks for train and the lesions to send out again."""
    with running(progress) as console:
        from geoleaf.workflows.labels_consensus import labels_consensus

        if missing := [path for path in inputs if not path.exists()]:
            raise GeoleafError(f"There is no {listing(missing)}. Give the batch's folder and its answers.")
        found = labels_consensus(
            [path for path in inputs if path.is_dir()],
            [path for path in inputs if not path.is_dir()],
            output,
            images=images,
            gsd=gsd,
            min_worker_iou=min_worker_iou,
            min_pair_iou=min_pair_iou,
            outlines=outlines,
            trust=trust or (),
            reject=reject or (),
            overwrite=overwrite,
            progress=console.listen,
        )
        n_lesions, n_again = len(found.lesions), len(found.again)
        console.result(
            f"Kept {n_lesions - n_again:,} of {n_lesions:,} lesions. Flagged {len(found.flagged):,} of "
            f"{len(found.workers):,} workers{': ' if found.flagged else ''}{listing(found.flagged)}.",
            found.files,
            n_kept=n_lesions - n_again,
            n_again=n_again,
            flagged=found.flagged,
        )
