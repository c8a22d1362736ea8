"""`geoleaf train --task semantic`: from labelled pixels to a model folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from geoleaf.core.card import ModelCard, ModelClass
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.objects import ObjectDataset
from geoleaf.core.sample import Dataset
from geoleaf.core.units import format_length
from geoleaf.labels.classes import classes_of, in_classes
from geoleaf.labels.datasets import read_dataset
from geoleaf.labels.lesions_alone import as_lesions_alone
from geoleaf.models.store import Model
from geoleaf.training import pool
from geoleaf.training.chips import scoring_zoom
from geoleaf.training.history import TrainingRecord
from geoleaf.training.presets import preset_named, teaching
from geoleaf.training.settings import Settings
from geoleaf.training.train_job import Job, Source, named_apart, tell_of_unknown_scale


def starting_settings(base: Model | None, preset: str | None, *, scribbles: bool) -> Settings:
    if base is None:
        return preset_named(preset or "fast")
    if preset is None:
        return teaching(base.card, scribbles=scribbles)
    inherited = {name: getattr(base.card, name) for name in ("network", "halo_px", "gsd_range_m")}
    return preset_named(preset).model_copy(update=inherited)


def read_all(
    sources: Sequence[Source],
    base: Model | None,
    classes: str | Mapping[str, str] | None,
    gsd: str | float | None,
    progress: Listener,
) -> list[Dataset]:
    datasets = [_read(each, classes, gsd, base is not None, progress) for each in sources]
    return as_lesions_alone(datasets, base.card if base else None, progress)


def fit_pixels(
    job: Job, datasets: list[Dataset], settings: Settings, progress: Listener
) -> tuple[ModelCard, TrainingRecord]:
    """Train a semantic model, and write its card, its weights and its ONNX file."""
    from geoleaf.models.torch_backend.networks import load_network
    from geoleaf.training.export import save_model
    from geoleaf.training.fitting import Fitting
    from geoleaf.training.new_model import finished_card, new_model

    datasets = _in_common_classes(datasets, job.base, progress)
    settings = _with_scale(settings, datasets, progress)
    name = settings.card.name or job.name
    classes = datasets[0].classes
    samples = pool.survey(datasets, settings.memory_gb * 1e9, progress)
    training, validation = job.split(samples, settings, datasets, progress)
    if job.base is None or not settings.rehearsal_weight:
        pool.refuse_empty_classes(training, classes, listing(each.name for each in datasets))
    if job.base:
        card = job.base.card
        network = load_network(job.base)
    else:
        card, network = new_model(name, classes, settings, pretrained=settings.pretrained and not job.resume)
    record = TrainingRecord(
        settings=settings.changed({"chip_px": settings.chip_px + -settings.chip_px % card.stride_px}),
        classes=card.class_names,
        data_sha256=pool.fingerprint([*training, *validation]),
        **job.facts(training, validation),
    )
    job.run(Fitting(network, classes, (training, validation), record), record, progress)
    card = finished_card(card, name, datasets, record, network)
    save_model(job.staged, network, card)
    return card, record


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
    """Put the data sets in one list of classes, each under a name of its own."""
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
    return named_apart([in_classes(each, classes) for each in datasets])


def _with_scale(settings: Settings, datasets: Sequence[Dataset], progress: Listener) -> Settings:
    """Give the model its pictures' range of scales unless one is set, and twice as coarse if it rescales."""
    known = {sample.gsd_m for each in datasets for sample in each.samples if sample.gsd_m}
    if settings.gsd_range_m is None and known:
        coarsest = max(known) * (2 if settings.geometry.rescale else 1)
        settings = settings.changed({"gsd_range_m": (min(known), coarsest)})
    effect = "are taken to suit the model" if settings.gsd_range_m else "make a model that never resamples"
    tell_of_unknown_scale(datasets, effect, progress)
    if settings.gsd_range_m and known and scoring_zoom(max(known), settings.gsd_range_m) > 2.02:
        raise GeoleafError(
            f"Pixels of {format_length(max(known))} are too coarse for a model of up to "
            f"{format_length(settings.gsd_range_m[1])}. Use another model, or set gsd_range_m."
        )
    return settings
