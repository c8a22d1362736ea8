"""Writing a network as a model folder."""

import copy
import functools
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from safetensors.torch import save
from torch import nn
from torch.overrides import TorchFunctionMode

from geoleaf.core.card import ModelCard
from geoleaf.files.records import write_record
from geoleaf.models.deepness import prepare_for_deepness
from geoleaf.models.store import CARD_FILE, ONNX_FILE, WEIGHTS_FILE
from geoleaf.models.torch_backend.networks import Normalised
from geoleaf.training.decoder_window import add_decoder_window

_OPSET = 17


class _Probabilities(nn.Module):
    """Ends a network with a softmax, because Deepness thresholds its scores as probabilities."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, rgb: torch.Tensor) -> torch.Tensor:
        with _FixedDoubling():
            logits = self.network(rgb)
        # Plane by plane, because ONNX Runtime is slow to take a softmax, maximum or sum of channels.
        odds = (logits - functools.reduce(torch.maximum, logits.split(1, dim=1))).exp()
        return odds / functools.reduce(torch.add, odds.split(1, dim=1))


class _FixedDoubling(TorchFunctionMode):
    """Makes decoders enlarge by a factor, not to a size, so that ONNX Runtime keeps its fast layout."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        options = kwargs or {}
        enlarges = func is nn.functional.interpolate and options["mode"] == "nearest" and options["size"]
        if enlarges and [int(side) for side in options["size"]] == [2 * int(n) for n in args[0].shape[2:]]:
            return func(*args, scale_factor=2.0)
        return func(*args, **options)


def save_model(folder: Path, network: Normalised, card: ModelCard) -> None:
    """Write the card, the weights and the ONNX file of a network from `build_network`."""
    folder.mkdir(parents=True, exist_ok=True)
    network = copy.deepcopy(network).cpu().float().eval()
    weights = {name: tensor.contiguous().clone() for name, tensor in network.body.state_dict().items()}
    (folder / WEIGHTS_FILE).write_bytes(save(weights))
    _export_onnx(network, card, folder / ONNX_FILE)
    write_record(card, folder / CARD_FILE)


def _export_onnx(network: nn.Module, card: ModelCard, path: Path) -> None:
    side = 128 + -128 % card.stride_px
    free_axes = {0: "batch", 2: "height", 3: "width"}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # The tracing exporter takes a second where the default takes many, and stores no source paths.
        torch.onnx.export(
            _Probabilities(network).eval(),
            (torch.zeros(1, 3, side, side),),
            path,
            input_names=["rgb"],
            output_names=["scores"],
            dynamic_axes={"rgb": free_axes, "scores": free_axes},
            opset_version=_OPSET,
            dynamo=False,
        )
    model = onnx.load(path)
    prepare_for_deepness(model, card)
    add_decoder_window(model, card.stride_px)
    onnx.save(model, path)
