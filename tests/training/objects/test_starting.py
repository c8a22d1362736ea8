"""torchvision's own networks, with random weights, stand in for its COCO files."""

import re
from urllib.error import URLError

import pytest
import torch
from torchvision.models import WeightsEnum, detection

from geoleaf.core.events import ignore
from geoleaf.models.torch_backend.detector_networks import build_detector
from geoleaf.training.objects import starting
from geoleaf.training.objects.settings import PRESETS
from tests.support.dotted import card_for


def card_of(preset):
    network = PRESETS[preset].network
    return card_for(network.architecture, network.encoder, network.options)


def offer(monkeypatch, weights):
    def get_state_dict(self, **options):
        assert options["weights_only"] and options["check_hash"]
        if isinstance(weights, Exception):
            raise weights
        return weights

    monkeypatch.setattr(WeightsEnum, "get_state_dict", get_state_dict)


def as_first_published(name):
    name = re.sub(r"(_blocks\.\d)\.0\.", r"\1.", name).replace("rpn.head.conv.0.0.", "rpn.head.conv.")
    return re.sub(r"mask_head\.(\d)\.0\.", lambda found: f"mask_head.mask_fcn{int(found[1]) + 1}.", name)


def test_resnet50_takes_every_coco_layer_but_those_that_name_classes(monkeypatch):
    theirs = detection.maskrcnn_resnet50_fpn(weights=None, weights_backbone=None).state_dict()
    offer(monkeypatch, {as_first_published(name): tensor for name, tensor in theirs.items()})
    card = card_of("mask-rcnn-resnet50")
    network = build_detector(card)
    assert starting.take_pretrained(network, card, ignore) == "COCO"
    own = {name.rsplit(".", 2)[1] for name, t in network.state_dict().items() if not t.equal(theirs[name])}
    assert own == {"cls_score", "bbox_pred", "mask_fcn_logits"}


def test_mobilenet_from_coco_gives_torchvisions_features(monkeypatch):
    theirs = detection.fasterrcnn_mobilenet_v3_large_fpn(weights=None, weights_backbone=None)
    rgb = torch.randn(2, 3, 64, 64)
    theirs.backbone.body(rgb)  # so that the batch statistics are not all alike
    offer(monkeypatch, theirs.state_dict())
    card = card_of("ssd-mobilenet")
    network = build_detector(card)
    assert starting.take_pretrained(network, card, ignore) == "COCO"
    expected = list(theirs.backbone.body(rgb).values())[-1]
    assert torch.allclose(network.backbone.body(rgb)[-1], expected, atol=0.01) and expected.std() > 0.1


def test_imagenet_stands_in_when_coco_cannot_be_reached(monkeypatch):
    card, notices = card_of("ssd-mobilenet"), []
    network, imagenet = build_detector(card), build_detector(card)
    offer(monkeypatch, URLError("no route"))
    monkeypatch.setattr(starting, "build_detector", lambda card, pretrained: imagenet if pretrained else None)
    assert starting.take_pretrained(network, card, notices.append) == "ImageNet"
    assert "no route" in notices[0].message
    assert network.backbone.body.conv_stem.weight.equal(imagenet.backbone.body.conv_stem.weight)


@pytest.mark.parametrize("preset", ["mask-rcnn-resnet50", "faster-rcnn-resnet50", "ssd-mobilenet"])
def test_the_presets_that_have_coco_weights_ask_for_them(preset):
    assert "COCO-val2017" in starting.coco_weights_for(card_of(preset)).meta["_metrics"]
