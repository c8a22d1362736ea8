"""Building the network that a card describes."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn

from geoleaf.core.card import ModelCard
from geoleaf.core.errors import GeoleafError
from geoleaf.models.patch_geometry import is_patch_classifier
from geoleaf.models.store import WEIGHTS_FILE, Model
from geoleaf.models.torch_backend.rounding import add_roundings


class Normalised(nn.Module):
    """A network behind its card's normalisation: NCHW RGB in 0..1 goes in, and class logits come out."""

    mean: torch.Tensor
    std: torch.Tensor

    def __init__(self, body: nn.Module, card: ModelCard) -> None:
        super().__init__()
        self.body = body
        self.is_identity = (card.mean, card.std) == ((0, 0, 0), (1, 1, 1))
        self.register_buffer("mean", torch.tensor(card.mean).view(1, 3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(card.std).view(1, 3, 1, 1), persistent=False)

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        return self.body(self.normalised(rgb))

    def normalised(self, rgb: torch.Tensor) -> torch.Tensor:
        return rgb if self.is_identity else (rgb - self.mean) / self.std


def build_network(card: ModelCard, pretrained: bool = False) -> Normalised:
    """Build an untrained network. `pretrained` downloads ImageNet weights for its encoder."""
    if card.network is None:
        raise GeoleafError(f"{card.name} is only an ONNX file, so torch cannot run it. Give a model folder.")
    if card.network.architecture == "canopy":
        from geoleaf.models.torch_backend.canopy import CanopyNetwork

        return Normalised(CanopyNetwork(), card)
    if card.network.architecture == "leaf":
        from geoleaf.models.torch_backend.leaf import LeafNetwork

        return Normalised(LeafNetwork(len(card.classes), pretrained), card)
    if is_patch_classifier(card.network):
        from geoleaf.models.torch_backend.patches import PatchNetwork

        return Normalised(PatchNetwork(card, pretrained=pretrained), card)
    import segmentation_models_pytorch as smp

    body = smp.create_model(
        card.network.architecture,
        encoder_name=card.network.encoder,
        encoder_weights="imagenet" if pretrained else None,
        classes=len(card.classes),
        **card.network.options,
    )
    return Normalised(body, card)


def load_network(model: Model) -> Normalised:
    """Load a model folder's network, with its weights, in evaluation mode."""
    with weights_of(model) as weights:
        network = build_network(model.card)
        network.body.load_state_dict(load_file(weights))
    return network.eval()


def load_for_scoring(model: Model) -> Normalised:
    """Load a model folder's network so that it computes what its ONNX file does."""
    network = load_network(model)
    with weights_of(model) as weights:
        add_roundings(network, weights)
        if network.rounders:  # only a run shows that each has a step for every channel
            network(torch.zeros(1, 3, model.card.stride_px, model.card.stride_px))
    return network


@contextlib.contextmanager
def weights_of(model: Model) -> Iterator[Path]:
    """Yield the path of a model's weights, and blame that file for what fails in the block."""
    weights = model.path / WEIGHTS_FILE
    try:
        yield weights
    except (OSError, AttributeError, KeyError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
        raise GeoleafError(
            f"{weights} does not fit its card: {str(error)[:400]}. Restore the model folder."
        ) from error
