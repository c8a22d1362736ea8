"""`geoleaf train`: fit a new model, or teach an existing one."""

import importlib.util
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

from geoleaf.api.arguments import (
    Layer,
    Made,
    Raster,
    as_model,
    as_path,
    layer_path,
    one_or_more,
)
from geoleaf.api.command import command, show
from geoleaf.core.card import ModelCard, Task
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener
from geoleaf.core.result import Result
from geoleaf.files.atomic import refuse_to_replace, staged_folder
from geoleaf.files.records import write_record
from geoleaf.files.scratch import output_path
from geoleaf.files.stored import kept_in
from geoleaf.models.devices import choose_device
from geoleaf.models.store import CARD_FILE, ONNX_FILE, WEIGHTS_FILE, Model, built_in_for, name_for, open_model
from geoleaf.training import history, pixel_job
from geoleaf.training.history import Record
from geoleaf.training.objects import train_job as object_job
from geoleaf.training.objects.settings import task_of_preset
from geoleaf.training.settings import CommonSettings, read_changes
from geoleaf.training.train_job import Job, Source

CHECKPOINT_FILE = "checkpoint.safetensors"
_OUTPUTS = [CARD_FILE, WEIGHTS_FILE, history.RECORD_FILE, history.TABLE_FILE, history.CHART_FILE]
_TORCH_EXTRA = ("torch", "torchvision", "segmentation_models_pytorch", "safetensors", "onnx")

_Settings = TypeVar("_Settings", bound=CommonSettings)


@dataclass(frozen=True, repr=False)
class Trained(Result):
    """A trained model. Give it to `score` or `evaluate` as the model.

    Attributes:
        folder: The model's folder.
        card: Its name, classes, scale and task.
        record: The settings, and the losses of each epoch.

    Example:
        >>> geoleaf.score("photos", model=geoleaf.train("leaves"))
    """

    record_file = CARD_FILE

    folder: Path
    card: ModelCard
    record: Record

    def describe(self) -> str:
        classes = listing(self.card.class_names)
        return f"A {self.card.task} model for {classes}, trained for {len(self.record.epochs)} epochs."


@command
def train(
    datasets: Source | Made | Raster | Sequence[Source | Made],
    output: str | Path | None = None,
    *,
    task: str | None = None,
    part: str | None = None,
    labels: Layer | None = None,
    start_from: Made | None = None,
    classes: str | Mapping[str, str] | None = None,
    gsd: str | float | None = None,
    bands: str | None = None,
    preset: str | None = None,
    config: str | Path | Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    resume: bool = False,
    overwrite: bool = False,
    progress: Listener = show,
) -> Trained:
    """Train a model on labelled data sets, or teach one from polygons drawn on an orthomosaic.

    Args:
        datasets: One or several: folders, results of `labels_consensus`, or data sets that are read.
        output: The folder to write. Without it, the files are temporary until `save` is called.
        task: `semantic`, `instance` or `detect`. Unless given, that of `start_from` or of the preset.
        part: The plant part that the model is for.
        labels: Polygons drawn on an orthomosaic, as a file or a GeoDataFrame. The data set is then that
            orthomosaic.
        classes: What the labels' values or names mean, as in `"0=non_plant,1=healthy"`.
        gsd: The ground size of the pictures' pixels, as in `"0.3mm"`.
        bands: The bands' names in file order, or the numbers of the red, green and blue ones.
        start_from: The model to teach: a built-in model's name, a folder or a trained model.
        preset: The name of a set of settings to start from.
        config: A TOML file of settings, or a dictionary, that changes the preset.
        settings: Further settings, which win over `config`.
        device: `auto`, `cpu`, `cuda` or `mps`.
        resume: Go on with the unfinished run in `output`.
        overwrite: Replace geoleaf's earlier results there.
        progress: A function to receive every event, in place of the warnings and progress bars.

    Returns:
        The model, with the record of its training.

    Example:
        >>> geoleaf.train("leaves", start_from="leaf", settings={"epochs": 10}).save("my-model")
    """
    _require_torch()
    # Read when torch loads. Threads that spin while they wait stall training on a machine that is busy.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    sources = [
        each if isinstance(each, Source) else as_path(each, "datasets") for each in one_or_more(datasets)
    ]
    folder = output_path(output, "model")
    labels = layer_path(labels, "labels")
    if not sources:
        raise GeoleafError("There is nothing to train on. Give a data set, or an orthomosaic and --labels.")
    if labels is not None and task in (None, "semantic") and start_from is None:
        start_from = _model_for(_only_orthomosaic(sources), bands)
    base = None if start_from is None else _open_base(as_model(start_from))
    kind = _task(task, preset, base, scribbles=labels is not None)
    if isinstance(config, str | Path):
        changes = [(read_changes(Path(config)), str(config))]
    else:
        changes = [(dict(config or {}), "The config")]
    changes += [(dict(settings or {}), "The options")]
    changes += [] if part is None else [({"card": {"part": part}}, "--part")]

    checkpoint = folder / CHECKPOINT_FILE
    with staged_folder(folder, CARD_FILE, overwrite=overwrite) as staged:
        refuse_to_replace(folder, CARD_FILE, _OUTPUTS + [ONNX_FILE] * (kind == "semantic"))
        _check_checkpoint(checkpoint, resume=resume, overwrite=overwrite)
        job = Job(name_for(folder), base, choose_device(device, progress), staged, checkpoint, resume)
        record: Record
        if kind == "semantic":
            start = pixel_job.starting_settings(base, preset, scribbles=labels is not None)
            chosen = _changed(start, changes, base)
            if base and labels is not None:
                from geoleaf.training.scribbles import scribble_dataset

                ortho = _only_orthomosaic(sources)
                read = [
                    scribble_dataset(
                        ortho, labels, base.card, classes=classes, bands=bands, progress=progress
                    )
                ]
            else:
                read = pixel_job.read_all(sources, base, classes, gsd, progress)
            card, record = pixel_job.fit_pixels(job, read, chosen, progress)
        else:
            wanted = _changed(object_job.starting_settings(kind, preset, base), changes, base)
            objects = object_job.read_all(sources, kind, classes, gsd, progress)
            card, record = object_job.fit_objects(job, kind, objects, wanted, progress)
        write_record(record, staged / history.RECORD_FILE)
        history.write_table(record, staged / history.TABLE_FILE)
        history.write_chart(record, staged / history.CHART_FILE)
    checkpoint.unlink(missing_ok=True)
    return kept_in(Trained(folder, card, record), folder)


def _task(asked: str | None, preset: str | None, base: Model | None, *, scribbles: bool) -> Task:
    implied = base.card.task if base else task_of_preset(preset)
    known: dict[str, Task] = {each: each for each in get_args(Task)}
    if (task := known.get(asked or implied or "semantic")) is None:
        raise GeoleafError(f"'{asked}' is not a task. Choose from {listing(known)}.")
    if implied and task != implied:
        origin = f"The model {base.card.name}" if base else f"The preset {preset}"
        raise GeoleafError(f"{origin} is for --task {implied}, not {task}. Leave out one or the other.")
    if scribbles and task != "semantic":
        raise GeoleafError(
            f"--labels teaches semantic models. --task {task} needs pictures in which every object is "
            "marked: give a folder of them."
        )
    return task


def _changed(
    settings: _Settings, changes: Sequence[tuple[dict[str, Any], str]], base: Model | None
) -> _Settings:
    for each, source in changes:
        settings = settings.changed(each, source)
    if base and settings.network != base.card.network:
        raise GeoleafError(f"{base.card.name} already has a network. Leave out the architecture and encoder.")
    return settings


def _require_torch() -> None:
    if missing := [name for name in _TORCH_EXTRA if importlib.util.find_spec(name) is None]:
        raise GeoleafError(
            f"Training needs {listing(missing)}, from geoleaf's torch extra. "
            'Install it in the folder of geoleaf\'s source: pip install ".[torch]"'
        )


def _open_base(start_from: str | Path) -> Model:
    base = open_model(start_from)
    if base.lesson:
        raise GeoleafError(f"{start_from} was taught with `geoleaf teach`, so only that can go on from it.")
    if not base.runs_on_torch:
        raise GeoleafError(f"{start_from} has no {WEIGHTS_FILE} to start from. Give a model folder.")
    return base


def _check_checkpoint(checkpoint: Path, *, resume: bool, overwrite: bool) -> None:
    if resume and not checkpoint.is_file():
        raise GeoleafError(f"{checkpoint.parent} holds no unfinished run. Leave out --resume.")
    if checkpoint.exists() and not (resume or overwrite):
        raise GeoleafError(
            f"{checkpoint.parent} holds an unfinished run. Add --resume to go on, or --overwrite to restart."
        )


def _only_orthomosaic(sources: Sequence[Source]) -> Path:
    if len(sources) != 1 or not isinstance(sources[0], str | Path):
        raise GeoleafError("--labels goes with one orthomosaic. Teach the result the next one with --from.")
    return Path(sources[0])


def _model_for(ortho: Path, bands: str | None) -> str:
    from geoleaf.scenes.orthomosaic import open_orthomosaic

    return built_in_for(max(open_orthomosaic(ortho, bands).grid.pixel_size_m))
