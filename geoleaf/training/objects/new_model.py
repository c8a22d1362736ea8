"""The card of an object model, before and after its training, and its folder."""

from collections.abc import Sequence
from pathlib import Path

from safetensors.torch import save
from timm.layers import SEModule
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import nn

from geoleaf.core.card import ModelCard, Task
from geoleaf.core.objects import ObjectDataset, ObjectSample
from geoleaf.files.records import write_record
from geoleaf.models.detector_options import STRIDES_PX
from geoleaf.models.store import CARD_FILE, WEIGHTS_FILE
from geoleaf.training.new_model import ATTENDS_TO_WHOLE_TILE
from geoleaf.training.objects import scale
from geoleaf.training.objects.settings import ObjectRecord, ObjectSettings

_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_MEASURES = {
    "instance": "Outlines and counts objects. It does not measure the plant, so it gives no severity.",
    "detect": "Counts objects, each in a box. Boxes give no areas and no severity.",
}


def planned(
    name: str,
    task: Task,
    datasets: Sequence[ObjectDataset],
    training: Sequence[ObjectSample],
    settings: ObjectSettings,
    base: ModelCard | None,
) -> tuple[ModelCard, ObjectSettings]:
    """Work out the card, and the settings that were left open, from the training pictures."""
    credits = [f"{each.name}: {each.credit}" if each.credit else each.name for each in datasets]
    card = ModelCard.model_validate(
        {
            "name": name,
            "task": task,
            "part": settings.card.part or (base.part if base else None),
            "measures": settings.card.measures or _MEASURES[task],
            "classes": datasets[0].classes,
            "gsd_range_m": None,
            "halo_px": 0,
            "stride_px": STRIDES_PX[-1],
            "training_data": list(dict.fromkeys([*(base.training_data if base else []), *credits])),
            "licence": settings.card.licence or (base.licence if base else ""),
            **_IMAGENET,
        }
    )
    card = scale.with_scale(card, training, settings)
    settings = scale.with_sizes(settings, card, training)
    return card.model_copy(update={"network": settings.network, "halo_px": settings.halo_px}), settings


def finished_card(
    card: ModelCard, record: ObjectRecord, network: nn.Module, confidence: float | None
) -> ModelCard:
    limits = list(record.settings.card.limits)
    accuracy = {}
    if card.gsd_range_m is None:
        limits.append(
            "Its pictures had no known scale, so it suits only images that are framed as they were."
        )
    if any(isinstance(each, (*ATTENDS_TO_WHOLE_TILE, SEModule, SqueezeExcite)) for each in network.modules()):
        limits.append("The network pools over each whole tile, so results vary a little with tile size.")
    if record.kept.val_map50 is None:
        limits.append("No labels were held out, so its accuracy has not been measured.")
    else:
        note = "On the samples that training was watched or stopped by, so not a test. Run geoleaf evaluate."
        accuracy["validation"] = {"note": note, "map50": record.kept.val_map50, "ap50": record.kept.val_ap50}
    changes = {"accuracy": accuracy, "limits": limits}
    return card.model_copy(update=changes | ({} if confidence is None else {"min_confidence": confidence}))


def save_detector(folder: Path, network: nn.Module, card: ModelCard) -> None:
    """Write the card and the weights of a network from `build_detector`."""
    folder.mkdir(parents=True, exist_ok=True)
    weights = {name: tensor.cpu().contiguous().clone() for name, tensor in network.state_dict().items()}
    (folder / WEIGHTS_FILE).write_bytes(save(weights))
    write_record(card, folder / CARD_FILE)
