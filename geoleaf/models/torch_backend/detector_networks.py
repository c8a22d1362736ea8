"""torchvision's detectors on timm encoders, built to take pictures of any size without resizing them."""

from collections import OrderedDict
from typing import Any, TypeAlias

import timm
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection import FasterRCNN, MaskRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.models.detection.ssd import SSD
from torchvision.models.detection.ssdlite import SSDLiteHead
from torchvision.models.detection.transform import GeneralizedRCNNTransform
from torchvision.ops import FeaturePyramidNetwork, MultiScaleRoIAlign

from geoleaf.core.card import ModelCard
from geoleaf.core.errors import listing
from geoleaf.models.detector_options import ARCHITECTURES, STRIDES_PX, DetectorOptions
from geoleaf.models.store import Model
from geoleaf.models.torch_backend.networks import weights_of
from geoleaf.models.torch_backend.placement import laid_out

DetectorNetwork: TypeAlias = FasterRCNN | SSD
_BOX_CELLS = 7
_MASK_CELLS = 14
# Inception pads nothing, so its first feature of stride 32 is centred this far into its input.
_INCEPTION_INSET_PX = 37


class FeaturePyramid(nn.Module):
    """An encoder under a feature pyramid, with the parts named as torchvision names them."""

    def __init__(self, encoder: str, options: DetectorOptions, *, pretrained: bool) -> None:
        super().__init__()
        encoder = encoder.removeprefix("tu-")  # as semantic models name timm's encoders
        if ":" in encoder or not timm.is_model(encoder):  # timm would fetch `hf-hub:...` even to build it
            raise ValueError(f"timm has no encoder '{encoder}'")
        body: Any = timm.create_model(encoder, pretrained=pretrained, features_only=True)
        self.body = body
        self.out_channels = options.pyramid_width
        self._strides = options.strides_px
        self._levels = [body.feature_info.reduction().index(stride) for stride in self._strides]
        self._inset_px = _INCEPTION_INSET_PX if encoder.startswith("inception_v3") else 0
        widths = [body.feature_info.channels()[level] for level in self._levels]
        norm = nn.BatchNorm2d if options.pyramid_norm else None
        self.fpn = FeaturePyramidNetwork(widths, options.pyramid_width, norm_layer=norm)

    def forward(self, rgb: Tensor) -> dict[str, Tensor]:
        padded = functional.pad(rgb, [self._inset_px] * 4) if self._inset_px else rgb
        features = self.body(laid_out(padded))
        chosen = OrderedDict()
        for level, stride in zip(self._levels, self._strides, strict=True):
            feature = features[level]
            rows, columns = (side // stride for side in rgb.shape[2:])
            if self._inset_px:
                first = STRIDES_PX[-1] // stride - 1
                feature = feature[:, :, first : first + rows, first : first + columns]
            if feature.shape[2:] != (rows, columns):
                raise ValueError("the encoder's features do not line up with its input")
            chosen[str(stride)] = feature
        return self.fpn(chosen)


class _Unscaled(GeneralizedRCNNTransform):
    """Normalises and pads but never rescales, so that a tile looks as a training chip did."""

    def resize(self, image: Tensor, target: Any = None) -> tuple[Tensor, Any]:
        return image, target


def build_detector(card: ModelCard, *, pretrained: bool = False) -> DetectorNetwork:
    """Build an untrained network. `pretrained` downloads ImageNet weights for its encoder."""
    if card.network is None or ARCHITECTURES.get(card.network.architecture) != card.task:
        suited = [name for name, task in ARCHITECTURES.items() if task == card.task]
        raise ValueError(f"the architectures of the task {card.task} are {listing(suited)}")
    options = DetectorOptions.model_validate(card.network.options)
    n_classes = len(card.classes)
    pyramid = FeaturePyramid(card.network.encoder or "", options, pretrained=pretrained)
    sizes = tuple(tuple(stride * each for each in options.anchor_strides) for stride in options.strides_px)
    anchors = AnchorGenerator(sizes, ((0.5, 1.0, 2.0),) * len(sizes))
    if card.network.architecture == "SSD":
        widths = [options.pyramid_width] * len(sizes)
        head = SSDLiteHead(widths, anchors.num_anchors_per_location(), n_classes, nn.BatchNorm2d)
        network = SSD(pyramid, anchors, (0, 0), n_classes, head=head)
    elif card.network.architecture == "FasterRCNN":
        network = FasterRCNN(pyramid, rpn_anchor_generator=anchors, **_box_parts(options, n_classes))
    else:
        parts = _box_parts(options, n_classes) | _mask_parts(options, n_classes)
        network = MaskRCNN(pyramid, rpn_anchor_generator=anchors, **parts)
    network.transform = _Unscaled(0, 0, list(card.mean), list(card.std), size_divisible=STRIDES_PX[-1])
    return network


def load_detector(model: Model) -> DetectorNetwork:
    """Load a model folder's network, with its weights, ready for inference."""
    with weights_of(model) as weights:
        network = build_detector(model.card)
        network.load_state_dict(load_file(weights))
    return network.eval()


def _box_parts(options: DetectorOptions, n_classes: int) -> dict[str, nn.Module]:
    return {
        "box_roi_pool": _pooling(options, _BOX_CELLS),
        "box_head": TwoMLPHead(options.pyramid_width * _BOX_CELLS**2, options.box_width),
        "box_predictor": FastRCNNPredictor(options.box_width, n_classes),
    }


def _mask_parts(options: DetectorOptions, n_classes: int) -> dict[str, nn.Module]:
    return {
        "mask_roi_pool": _pooling(options, _MASK_CELLS),
        "mask_head": MaskRCNNHeads(options.pyramid_width, [options.mask_width] * options.mask_layers, 1),
        "mask_predictor": MaskRCNNPredictor(options.mask_width, options.mask_width, n_classes),
    }


def _pooling(options: DetectorOptions, cells: int) -> MultiScaleRoIAlign:
    """Make the region pooling. With fewer points a cell it reads a coarser level, so skipping nothing."""
    names = [str(stride) for stride in options.strides_px]
    return MultiScaleRoIAlign(names, cells, options.pool_samples, canonical_scale=112 * options.pool_samples)
