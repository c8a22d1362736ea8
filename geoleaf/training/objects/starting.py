"""The network that an object model starts from: another model's, COCO's, ImageNet's or a random one."""

import contextlib
import logging
import socket
import sys
import warnings
from collections.abc import Mapping

import torch
from torch import Tensor
from torchvision.models import WeightsEnum, detection

from geoleaf.core.card import ModelCard
from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice
from geoleaf.models.detector_options import DetectorOptions
from geoleaf.models.store import Model
from geoleaf.models.torch_backend.detector_networks import DetectorNetwork, build_detector, load_detector
from geoleaf.training.objects.settings import Origin

_BY_CLASS = (
    "roi_heads.box_predictor.",
    "roi_heads.mask_predictor.mask_fcn_logits.",
    "head.classification_head.",
)
_MOBILENET = "mobilenetv3_large_100"
_ENCODER = "backbone.body."
_PATIENCE_S = 20


def random_network(card: ModelCard, seed: int) -> DetectorNetwork:
    """Build a seeded network, and run it so that a bad choice fails before any download."""
    try:
        torch.manual_seed(seed)
        network = build_detector(card).eval()
        with torch.no_grad():
            network.backbone(torch.zeros(1, 3, 64, 96))
    except (AssertionError, IndexError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise GeoleafError(
            f"{_described(card)} cannot be built, or cannot take tiles of any size: {str(error)[:400]}. "
            "docs/generated/settings.md lists the networks and their options."
        ) from error
    return network


def take_from_model(network: DetectorNetwork, card: ModelCard, base: Model) -> None:
    """Copy another model's weights, but for the layers that name classes if those differ."""
    weights = load_detector(base).state_dict()
    network.load_state_dict(
        weights if card.classes == base.card.classes else _classless(weights), strict=False
    )


def take_pretrained(network: DetectorNetwork, card: ModelCard, progress: Listener) -> Origin:
    """Copy COCO weights where torchvision has them and they can be downloaded, and ImageNet's otherwise."""
    if (source := coco_weights_for(card)) is not None:
        try:
            weights = _download(source)
        except (OSError, RuntimeError) as error:
            progress(Notice(f"COCO weights could not be downloaded ({error}), so ImageNet's are used."))
        else:
            take_coco(network, card, weights)
            return "COCO"
    logging.getLogger("timm").setLevel(logging.ERROR)  # it warns that the ImageNet classifier goes unused
    try:
        with warnings.catch_warnings(action="ignore"):
            encoder = build_detector(card, pretrained=True).backbone.body
    except Exception as error:  # each hub and HTTP client has its own errors
        raise GeoleafError(
            f"ImageNet weights for {_described(card)} could not be downloaded: {str(error)[:300]}. "
            "Connect to the internet once, or use another --preset or --no-pretrained."
        ) from error
    network.backbone.body.load_state_dict(encoder.state_dict())
    return "ImageNet"


def coco_weights_for(card: ModelCard) -> WeightsEnum | None:
    assert card.network is not None
    if card.network.encoder == _MOBILENET:
        # SSDlite's own COCO encoder has a narrower tail than any in timm.
        return detection.FasterRCNN_MobileNet_V3_Large_FPN_Weights.COCO_V1
    options = DetectorOptions.model_validate(card.network.options)
    if card.network.encoder != "resnet50" or options != DetectorOptions():
        return None
    return {
        "MaskRCNN": detection.MaskRCNN_ResNet50_FPN_Weights.COCO_V1,
        "FasterRCNN": detection.FasterRCNN_ResNet50_FPN_Weights.COCO_V1,
    }.get(card.network.architecture)


def take_coco(network: DetectorNetwork, card: ModelCard, weights: Mapping[str, Tensor]) -> None:
    """Copy COCO weights: for ResNet50 all but the layers that name classes, for MobileNet the encoder."""
    assert card.network is not None
    if card.network.encoder == _MOBILENET:
        # timm and torchvision hold the same layers in the same order, under other names.
        ours = [name for name in network.state_dict() if _is_in_encoder(name)]
        weights = dict(zip(ours, (t for name, t in weights.items() if _is_in_encoder(name)), strict=True))
    network.load_state_dict(_classless(weights), strict=False)


def _download(source: WeightsEnum) -> Mapping[str, Tensor]:
    """Download torchvision's weights, check them against the hash in their name, and read only tensors."""
    before = socket.getdefaulttimeout()
    socket.setdefaulttimeout(_PATIENCE_S)  # torch sets none, and a firewall may never answer
    try:
        with contextlib.redirect_stdout(sys.stderr):  # standard output may be carrying JSON
            return source.get_state_dict(progress=False, check_hash=True, weights_only=True)
    finally:
        socket.setdefaulttimeout(before)


def _is_in_encoder(name: str) -> bool:
    return name.startswith(_ENCODER) and not name.endswith("num_batches_tracked")


def _classless(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in weights.items() if not name.startswith(_BY_CLASS)}


def _described(card: ModelCard) -> str:
    assert card.network is not None
    return f"{card.network.architecture} on {card.network.encoder}"
