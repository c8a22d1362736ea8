"""`geoleaf train`: fit a new model, or teach an existing one."""

import dataclasses
import importlib.util
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

from geoleaf.core.card import ModelCard, ModelClass, Task
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice, ignore
from geoleaf.core.objects import ObjectDataset
from geoleaf.core.sample import Dataset
from geoleaf.core.units import format_length
from geoleaf.files.atomic import refuse_to_replace, staged_folder
from geoleaf.files.inputs import protects_inputs
from geoleaf.files.records import write_record
from geoleaf.labels.classes import classes_of, in_classes
from geoleaf.labels.datasets import read_dataset
from geoleaf.labels.lesions_alone import as_lesions_alone
from geoleaf.models.devices import choose_device
from geoleaf.models.store import CARD_FILE, ONNX_FILE, WEIGHTS_FILE, Model, built_in_for, open_model
from geoleaf.training import history, pool
from geoleaf.training.chips import scoring_zoom
from geoleaf.training.history import Record, TrainingRecord
from geoleaf.training.objects import train_job as train_objects
from geoleaf.training.objects.settings import task_of_preset
from geoleaf.training.presets import preset_named, teaching
from geoleaf.training.settings import CommonSettings, Settings, read_changes
from geoleaf.training.train_job import NOTHING_HELD_OUT, Job, Source, run_to_end, unique_names

CHECKPOINT_FILE = "checkpoint.safetensors"
_OUTPUTS = [CARD_FILE, WEIGHTS_FILE, history.RECORD_FILE, history.TABLE_FILE, history.CHART_FILE]
_TORCH_EXTRA = ("torch", "torchvision", "segmentation_models_pytorch", "safetensors", "onnx")

_Settings = TypeVar("_Settings", bound=CommonSettings)


@dataclass(frozen=True)
class Trained:
    folder: Path
    card: ModelCard
    record: Record


@protects_inputs
def train(
    datasets: Source | Sequence[Source],
    output: str | Path,
    *,
    task: str | None = None,
    part: str | None = None,
    labels: str | Path | None = None,
    start_from: str | Path | None = None,
    classes: str | Mapping[str, str] | None = None,
    gsd: str | float | None = None,
    bands: str | None = None,
    preset: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    resume: bool = False,
    overwrite: bool = False,
    progress: Listener = ignore,
) -> Trained:
    """Train on labelled data sets, or on one orthomosaic and the polygons in `labels`.

    `settings` has the keys of a `config` file and wins over it. Both change the preset, or the settings
    for teaching the model `start_from`. `task` is `semantic`, `instance` or `detect`: unless given, that
    of `start_from` or of the preset. `part` names the plant part that the model is for.
    """
    _require_torch()
    # Read when torch loads. Threads that spin while they wait stall training on a machine that is busy.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    sources, folder = [datasets] if isinstance(datasets, Source) else list(datasets), Path(output)
    if not sources:
        raise GeoleafError("There is nothing to train on. Give a data set, or an orthomosaic and --labels.")
    if labels is not None and task in (None, "semantic") and start_from is None:
        start_from = _model_for(_only_orthomosaic(sources), bands)
    base = None if start_from is None else _open_base(start_from)
    kind = _task(task, preset, base, scribbles=labels is not None)
    changes = [(read_changes(Path(config)), str(config))] if config is not None else []
    changes += [(dict(settings or {}), "The options")]
    changes += [] if part is None else [({"card": {"part": part}}, "--part")]

    checkpoint = folder / CHECKPOINT_FILE
    with staged_folder(folder, CARD_FILE, overwrite=overwrite) as staged:
        refuse_to_replace(folder, CARD_FILE, _OUTPUTS + [ONNX_FILE] * (kind == "semantic"))
        _check_checkpoint(checkpoint, resume=resume, overwrite=overwrite)
        job = Job(folder.resolve().name, base, device, staged, checkpoint, resume)
        record: Record
        if kind == "semantic":
            chosen = _changed(_starting_settings(base, preset, scribbles=labels is not None), changes, base)
            if base and labels is not None:
                read = [_scribbles(_only_orthomosaic(sources), labels, base.card, classes, bands, progress)]
            else:
                read = [_read(each, classes, gsd, base is not None, progress) for each in sources]
                read = as_lesions_alone(read, base.card if base else None, progress)
            read = _in_common_classes(read, base, progress)
            card, record = _fit(job, read, _with_scale(chosen, read, progress), progress)
        else:
            wanted = _changed(train_objects.starting_settings(kind, preset, base), changes, base)
            objects = train_objects.read_all(sources, kind, classes, gsd, progress)
            card, record = train_objects.fit_objects(job, kind, objects, wanted, progress)
        write_record(record, staged / history.RECORD_FILE)
        history.write_table(record, staged / history.TABLE_FILE)
        history.write_chart(record, staged / history.CHART_FILE)
    checkpoint.unlink(missing_ok=True)
    return Trained(folder, card, record)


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


def _fit(
    job: Job, datasets: Sequence[Dataset], settings: Settings, progress: Listener
) -> tuple[ModelCard, TrainingRecord]:
    from geoleaf.models.torch_backend.networks import load_network
    from geoleaf.training.export import save_model
    from geoleaf.training.fitting import Fitting
    from geoleaf.training.new_model import finished_card, new_model

    name = settings.card.name or job.name
    classes = datasets[0].classes
    device = choose_device(job.device, progress)
    samples = pool.survey(datasets, settings.memory_gb * 1e9, progress)
    training, validation = pool.split(samples, settings.validation_share, settings.seed)
    _check_labels(job, datasets, settings, training, validation, progress)
    if job.base:
        card, network = job.base.card, load_network(job.base)
    else:
        card, network = new_model(name, classes, settings, pretrained=settings.pretrained and not job.resume)
    record = TrainingRecord(
        settings=settings.changed({"chip_px": settings.chip_px + -settings.chip_px % card.stride_px}),
        classes=card.class_names,
        started_from_sha256=job.base.sha256 if job.base else None,
        data_sha256=pool.fingerprint([*training, *validation]),
        device=device,
        n_training_samples=len(training),
        validation_samples=[f"{each.source}: {each.sample.name}" for each in validation],
    )
    run_to_end(Fitting(network, classes, (training, validation), record), job, record, progress)
    card = finished_card(card, name, datasets, record, network)
    save_model(job.staged, network, card)
    return card, record


def _require_torch() -> None:
    if missing := [name for name in _TORCH_EXTRA if importlib.util.find_spec(name) is None]:
        raise GeoleafError(
            f"Training needs {listing(missing)}, from geoleaf's torch extra. "
            'Install it in the folder of geoleaf\'s source: pip install ".[torch]"'
        )


def _starting_settings(base: Model | None, preset: str | None, *, scribbles: bool) -> Settings:
    if base is None:
        return preset_named(preset or "fast")
    if preset is None:
        return teaching(base.card, scribbles=scribbles)
    inherited = {name: getattr(base.card, name) for name in ("network", "halo_px", "gsd_range_m")}
    return preset_named(preset).model_copy(update=inherited)


def _open_base(start_from: str | Path) -> Model:
    base = open_model(start_from)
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


def _scribbles(
    ortho: Path,
    labels: str | Path,
    card: ModelCard,
    classes: str | Mapping[str, str] | None,
    bands: str | None,
    progress: Listener,
) -> Dataset:
    from geoleaf.training.scribbles import scribble_dataset

    return scribble_dataset(ortho, labels, card, classes=classes, bands=bands, progress=progress)


def _read(
    source: Source,
    classes: str | Mapping[str, str] | None,
    gsd: str | float | None,
    has_base: bool,
    progress: Listener,
) -> Dataset:
    if isinstance(source, Dataset):
        return source
    if isinstance(source, ObjectDataset):
        raise GeoleafError(f"{source.name} labels objects. Add --task instance or --task detect.")
    if Path(source).suffix.lower() in (".tif", ".tiff", ".vrt"):
        raise GeoleafError(f"{source} is one raster. Add --labels with the polygons that you drew on it.")
    return read_dataset(source, classes, gsd=gsd, allow_empty_classes=has_base, progress=progress)


def _in_common_classes(datasets: list[Dataset], base: Model | None, progress: Listener) -> list[Dataset]:
    """The data sets in one list of classes, each under a name of its own."""
    names = [each.name for each in datasets]
    labelled = classes_of([frozenset(each.classes) for each in datasets], listing(names))
    classes: Sequence[ModelClass] = base.card.classes if base else labelled
    if len(classes) < 2:
        raise GeoleafError(f"{listing(names)} has only one class. Label what it should be told apart from.")
    if base and (new := [each for each in labelled if each not in classes]):
        if lost := [each.name for each in new if each.role not in base.card.roles]:
            raise GeoleafError(
                f"{base.card.name} has no class like {listing(lost)}, and --from adds none. "
                f"Map the labels to {listing(base.card.class_names)}, or train a new model."
            )
        progress(Notice(f"{listing(each.name for each in new)}: taught as the model's class of that role."))
    unique = unique_names(names)
    return [
        dataclasses.replace(in_classes(d, classes), name=n) for d, n in zip(datasets, unique, strict=True)
    ]


def _with_scale(settings: Settings, datasets: Sequence[Dataset], progress: Listener) -> Settings:
    """Unless set, the model's range is that of its pictures, and up to twice as coarse if it rescales."""
    known = {sample.gsd_m for each in datasets for sample in each.samples if sample.gsd_m}
    if settings.gsd_range_m is None and known:
        coarsest = max(known) * (2 if settings.geometry.rescale else 1)
        settings = settings.changed({"gsd_range_m": (min(known), coarsest)})
    if unknown := [each.name for each in datasets if any(sample.gsd_m is None for sample in each.samples)]:
        effect = (
            "are taken to suit the model" if settings.gsd_range_m else "make a model that never resamples"
        )
        progress(Notice(f"{listing(unknown)}: pictures of unknown scale {effect}. --gsd gives the scale."))
    if settings.gsd_range_m and known and scoring_zoom(max(known), settings.gsd_range_m) > 2.02:
        raise GeoleafError(
            f"Pixels of {format_length(max(known))} are too coarse for a model of up to "
            f"{format_length(settings.gsd_range_m[1])}. Use another model, or set gsd_range_m."
        )
    return settings


def _check_labels(
    job: Job,
    datasets: Sequence[Dataset],
    settings: Settings,
    training: Sequence[pool.Surveyed],
    validation: Sequence[pool.Surveyed],
    progress: Listener,
) -> None:
    names = listing(each.name for each in datasets)
    if not training:
        raise GeoleafError(f"{names} has no labelled picture outside its val and test splits. Add some.")
    if job.base is None or not settings.rehearsal_weight:
        pool.refuse_empty_classes(training, datasets[0].classes, names)
    if not validation and settings.validation_share:
        progress(Notice(NOTHING_HELD_OUT))
