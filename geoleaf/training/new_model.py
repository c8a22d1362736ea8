"""The card and the starting network of a model that is about to be trained."""

import logging
import warnings
from collections.abc import Sequence

import torch

from geoleaf.core.card import ModelCard, ModelClass
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.sample import Dataset
from geoleaf.models.patch_geometry import PatchGeometry, is_patch_classifier
from geoleaf.models.torch_backend.networks import Normalised, build_network
from geoleaf.training.history import TrainingRecord
from geoleaf.training.settings import Settings

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
ATTENDS_TO_WHOLE_TILE = (torch.nn.AdaptiveAvgPool2d, torch.nn.GroupNorm, torch.nn.MultiheadAttention)
_FIXED_COLOURS_LIMIT = "It judges each colour alike in every field: keep to the soil and light it was taught."
_PATCH_LIMIT = (
    "A patch classifier draws lesions coarsely, and too large as it is shown more of them than a picture "
    "has. Its validation IoU is of patch centres. Check its severity with geoleaf evaluate, and try --refine."
)


def new_model(
    name: str, classes: Sequence[ModelClass], settings: Settings, *, pretrained: bool
) -> tuple[ModelCard, Normalised]:
    """Build a seeded network, and run it on two sizes of input so that a bad choice fails early."""
    assert settings.network is not None
    card = ModelCard.model_validate(
        {"name": name, "classes": classes, "network": settings.network, **_IMAGENET}
        | {"gsd_range_m": settings.gsd_range_m, "halo_px": settings.halo_px}
    )
    described = f"{settings.network.architecture} on {settings.network.encoder}"
    if settings.network.architecture == "canopy":
        raise GeoleafError("The canopy network is not trained from nothing. Use --from canopy.")
    try:
        torch.manual_seed(settings.seed)
        network = build_network(card).eval()
        if is_patch_classifier(settings.network):
            stride_px = PatchGeometry.of(settings.network).stride_px
        else:
            stride_px = int(network.body.get_submodule("encoder").output_stride)  # type: ignore[arg-type]
            _check_sizes(network, settings.chip_px + -settings.chip_px % stride_px, stride_px)
    except (AssertionError, IndexError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise GeoleafError(
            f"{described} cannot be built, or cannot take tiles of any size: {str(error)[:400]}. "
            "segmentation-models-pytorch lists its architectures and encoders."
        ) from error
    if pretrained:
        network = _pretrained(card, settings.seed, described)
    return card.model_copy(update={"stride_px": stride_px}), network


def _check_sizes(network: Normalised, side: int, stride_px: int) -> None:
    with torch.no_grad():
        if network(torch.zeros(1, 3, side, side + stride_px)).shape[2:] != (side, side + stride_px):
            raise ValueError("its output is not the size of its input")


def _pretrained(card: ModelCard, seed: int, described: str) -> Normalised:
    torch.manual_seed(seed)
    logging.getLogger("timm").setLevel(logging.ERROR)  # it warns that the ImageNet classifier goes unused
    try:
        with warnings.catch_warnings(action="ignore"):
            return build_network(card, pretrained=True)
    except Exception as error:  # each hub and HTTP client has its own errors
        raise GeoleafError(
            f"ImageNet weights for {described} could not be downloaded: {str(error)[:300]}. "
            "Connect to the internet once, or use --from leaf or --no-pretrained."
        ) from error


def finished_card(
    card: ModelCard, name: str, datasets: Sequence[Dataset], record: TrainingRecord, network: Normalised
) -> ModelCard:
    """Complete the trained model's card, without the accuracy of any model that it started from."""
    settings = record.settings
    is_taught = record.started_from_sha256 is not None
    credits = [f"{each.name}: {each.credit}" if each.credit else each.name for each in datasets]
    limits = [*([_FIXED_COLOURS_LIMIT] if card.reads_field else card.limits), *settings.card.limits]
    if is_taught and settings.rehearsal_weight:
        limits.append(f"Taught from {card.name} on {listing(each.name for each in datasets)} alone.")
    if any(isinstance(each, ATTENDS_TO_WHOLE_TILE) for each in network.modules()):
        limits.append("The network pools over each whole tile, so results vary a little with tile size.")
    if is_patch_classifier(card.network):
        limits.append(_PATCH_LIMIT)
    is_scaled = all(sample.gsd_m for dataset in datasets for sample in dataset.samples)
    accuracy = {}
    if record.kept.val_iou:
        note = "On the samples that training was watched or stopped by, so not a test. Run geoleaf evaluate."
        accuracy["validation"] = {"note": note, "iou": record.kept.val_iou}
    else:
        limits.append("No labels were held out, so its accuracy has not been measured.")
    changes = {
        "name": name,
        "measures": settings.card.measures or card.measures,
        "part": settings.card.part or card.part,
        "licence": settings.card.licence or card.licence,
        "halo_px": settings.halo_px,
        "gsd_range_m": settings.gsd_range_m,
        "working_px": card.working_px if is_scaled else None,  # pictures with no scale were used as they are
        "training_data": list(dict.fromkeys([*card.training_data, *credits])),
        "reads_field": False,
        "accuracy": accuracy,
        "limits": list(dict.fromkeys(limits)),
    }
    return ModelCard.model_validate(card.model_dump() | changes)
