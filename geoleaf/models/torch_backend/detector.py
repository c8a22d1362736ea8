"""Running an object model on tiles."""

import contextlib
import copy

import numpy as np
import torch
from torch import Tensor
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.ssd import SSD
from torchvision.ops import nms

from geoleaf.core.card import ModelCard
from geoleaf.core.errors import GeoleafError
from geoleaf.core.objects import Detector, Objects
from geoleaf.core.segmenter import TileShape
from geoleaf.models.store import Model
from geoleaf.models.torch_backend.detector_networks import DetectorNetwork, load_detector
from geoleaf.models.torch_backend.detector_outlines import outline_of
from geoleaf.models.torch_backend.placement import (
    GPU_LOCK,
    NO_ROOM_FOR_A_TILE,
    is_out_of_memory,
    placed,
    release_memory,
)

CORE_PX = 768
SAME_OBJECT_IOU = 0.5
# torchvision keeps 100 objects a picture, which would cap the count of the sickest plots. Here the limits
# grow with the area, and serve only to bound the time that a barely trained network takes.
_PIXELS_PER_PROPOSAL = 96
_LEAST_OBJECTNESS = 0.05
_REGIONS_AT_ONCE = 256

Features = dict[str, Tensor]
Found = tuple[Tensor, Tensor, Tensor]
"""Boxes, confidences and classes."""


def open_detector(model: Model, device: str = "cpu") -> Detector:
    """Open an `instance` or `detect` model on `cpu`, `cuda` or `mps`."""
    if not model.card.finds_objects:
        raise GeoleafError(
            f"{model.path} is a semantic model. Give one trained with --task instance or detect."
        )
    return TorchDetector(load_detector(model), model.card, device)


class TorchDetector:
    """Runs the network's stages itself, so that each call has its own limits and no mask fills a tile."""

    def __init__(
        self, network: DetectorNetwork, card: ModelCard, device: str, most_objects: int | None = None
    ) -> None:
        """Set up a detector. `most_objects` caps a tile's finds while a network is still in training."""
        self.card = card
        self.device = device
        self._most_objects = most_objects
        self._network = placed(network.eval(), device)
        side = CORE_PX + 2 * card.margin_px
        self.tile_shape = TileShape(side, side)
        self._turn = contextlib.nullcontext() if device == "cpu" else GPU_LOCK

    def rest(self) -> None:
        release_memory(self.device)

    def detect(self, rgb: np.ndarray, min_confidence: float | None = None) -> Objects:
        least = self.card.min_confidence if min_confidence is None else min_confidence
        try:
            with self._turn:
                (boxes, confidence, classes), masks = self._run(rgb, least)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise GeoleafError(NO_ROOM_FOR_A_TILE) from error
            raise
        corners = boxes.double().numpy()
        outlines = None
        if masks is not None:
            size_px = rgb.shape[1], rgb.shape[0]
            outlines = np.empty(len(corners), object)
            outlines[:] = [outline_of(mask, box, size_px) for mask, box in zip(masks, corners, strict=True)]
        return Objects(corners, classes.numpy(), confidence.double().numpy(), outlines)

    @torch.inference_mode()
    def _run(self, rgb: np.ndarray, least: float) -> tuple[Found, np.ndarray | None]:
        picture = torch.from_numpy(np.array(rgb, order="C")).to(self.device).permute(2, 0, 1) / 255
        images, _ = self._network.transform([picture])
        features = self._network.backbone(images.tensors)
        if not all(level.sum().isfinite() for level in features.values()):
            raise GeoleafError(
                f"The model {self.card.name} gave scores that are not numbers. Train it again."
            )
        find = self._in_one_stage if isinstance(self._network, SSD) else self._in_two_stages
        boxes, confidence, classes = find(images, features, least)
        solid = (boxes[:, 2:] > boxes[:, :2]).all(dim=1).nonzero()[:, 0]
        # Across classes too: a lesion that could be either of two diseases is still one lesion.
        kept = solid[nms(boxes[solid], confidence[solid], SAME_OBJECT_IOU)][: self._most_objects]
        masks = (
            self._masks(images, features, boxes[kept], classes[kept])
            if self.card.task == "instance"
            else None
        )
        return (boxes[kept].cpu(), confidence[kept].cpu(), classes[kept].cpu()), masks

    def _in_one_stage(self, images: ImageList, features: Features, least: float) -> Found:
        network = copy.copy(self._network)
        levels = list(features.values())
        network.score_thresh = least
        network.nms_thresh = SAME_OBJECT_IOU
        network.topk_candidates = network.detections_per_img = 4 * self._most_proposals(images)
        anchors = network.anchor_generator(images, levels)
        [found] = network.postprocess_detections(network.head(levels), anchors, images.image_sizes)
        return found["boxes"], found["scores"], found["labels"]

    def _in_two_stages(self, images: ImageList, features: Features, least: float) -> Found:
        rpn = copy.copy(self._network.rpn)
        heads = copy.copy(self._network.roi_heads)
        rpn.score_thresh = _LEAST_OBJECTNESS
        most = self._most_proposals(images)
        rpn._pre_nms_top_n = {"testing": 4 * most}
        rpn._post_nms_top_n = {"testing": most}
        [proposals], _ = rpn(images, features)
        if not len(proposals):
            return proposals, proposals[:, 0], proposals[:, 0].long()
        answers = [
            heads.box_predictor(heads.box_head(heads.box_roi_pool(features, [some], images.image_sizes)))
            for some in proposals.split(_REGIONS_AT_ONCE)
        ]
        logits, shifts = (torch.cat(each) for each in zip(*answers, strict=True))
        heads.score_thresh = least
        heads.nms_thresh = SAME_OBJECT_IOU
        heads.detections_per_img = len(proposals)
        [boxes], [scores], [labels] = heads.postprocess_detections(
            logits, shifts, [proposals], images.image_sizes
        )
        return boxes, scores, labels

    def _masks(self, images: ImageList, features: Features, boxes: Tensor, classes: Tensor) -> np.ndarray:
        """Give for each box the chance that each cell of a grid over it is the object."""
        heads = self._network.roi_heads
        masks = []
        for first in range(0, len(boxes), _REGIONS_AT_ONCE):
            some = slice(first, first + _REGIONS_AT_ONCE)
            pooled = heads.mask_roi_pool(features, [boxes[some]], images.image_sizes)
            logits = heads.mask_predictor(heads.mask_head(pooled))
            masks.extend(logits[torch.arange(len(logits)), classes[some]].sigmoid().cpu().numpy())
        return np.array(masks)

    def _most_proposals(self, images: ImageList) -> int:
        by_area = images.tensors[0, 0].numel() // _PIXELS_PER_PROPOSAL
        return min(by_area, 5 * self._most_objects) if self._most_objects else by_area
