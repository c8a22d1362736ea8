"""Fitting an object model, and watching it on held-out pictures."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import default_convert
from torchvision.models.detection.ssd import SSD

from geoleaf.core.card import ModelCard
from geoleaf.core.objects import Objects, ObjectSample
from geoleaf.models.torch_backend.detector import TorchDetector
from geoleaf.models.torch_backend.detector_networks import DetectorNetwork
from geoleaf.training import colour
from geoleaf.training.chips import steps_per_epoch
from geoleaf.training.history import Epoch
from geoleaf.training.loop import Loop
from geoleaf.training.objects.chips import Chip, RandomObjectChips, tiles_of
from geoleaf.training.objects.metrics import COCO_MAX_DETECTIONS, Kind, coco_scores
from geoleaf.training.objects.pool import SurveyedPicture
from geoleaf.training.objects.settings import ObjectRecord, ObjectSettings

_TILE_PX = 1024
_LEAST_VALIDATION_PX = 8e6
_VALIDATION_CHIPS = 32
_LOW_CONFIDENCE = 0.05
_USUAL_CONFIDENCE = 0.5
_FEWEST_TO_SET_CONFIDENCE = 30

Batch = tuple[Tensor, Sequence[dict[str, Tensor]]]


class ObjectFitting(Loop):
    """Fits an object model, with torchvision's own losses."""

    _settings: ObjectSettings
    _record: ObjectRecord

    def __init__(
        self,
        network: DetectorNetwork,
        card: ModelCard,
        sides: tuple[Sequence[SurveyedPicture], Sequence[SurveyedPicture]],
        record: ObjectRecord,
    ) -> None:
        training, validation = sides
        settings = record.settings
        masks = card.task == "instance"
        steps = steps_per_epoch(training, settings)
        super().__init__(network, record, RandomObjectChips(training, settings, masks=masks), steps)
        _sample_regions(network, settings.regions_per_chip)
        self._card = card
        self._detector = network
        epoch_px = steps * settings.batch_size * (settings.chip_px or 0) ** 2
        self._tiles = _some_tiles(validation, max(epoch_px, _LEAST_VALIDATION_PX))
        self._held_batches: list[Batch] = []
        if validation:
            chips = RandomObjectChips(validation, settings, masks=masks)
            n_batches = min(steps, -(-_VALIDATION_CHIPS // settings.batch_size))
            self._held_batches = [default_convert(chips[step]) for step in range(n_batches)]

    def resume(self, checkpoint: Path) -> ObjectRecord:
        saved = cast(ObjectRecord, super().resume(checkpoint))
        self._record.started_from = saved.started_from
        return saved

    def fair_confidence(self) -> float | None:
        """Find the threshold that counts held-out pictures right, if they hold enough objects to tell."""
        n_labelled = sum(len(tile.objects) for tile in self._tiles)
        if n_labelled < _FEWEST_TO_SET_CONFIDENCE:
            return None
        return unbiased_threshold(np.concatenate([each.confidence for each in self._found()]), n_labelled)

    def _start_epoch(self) -> None:
        self._network.train()
        if self._settings.frozen_norm and self._record.started_from != "nothing":
            _keep_statistics(self._detector.backbone.body.modules())

    def _step(self, batch: Batch) -> Tensor:
        loss = self._loss(batch, jitter=True)
        self._descend(loss)
        return loss.detach()

    def _loss(self, batch: Batch, *, jitter: bool) -> Tensor:
        rgb = batch[0].to(self._device, non_blocking=batch[0].is_pinned()).permute(0, 3, 1, 2) / 255
        if jitter:
            rgb = colour.jitter(rgb.contiguous(), self._settings.colour)
        targets = [{name: each.to(self._device) for name, each in target.items()} for target in batch[1]]
        with self._mixed_precision():
            return torch.stack([each.float() for each in self._network(list(rgb), targets).values()]).sum()

    @torch.no_grad()
    def _validated(self, epoch: Epoch) -> Epoch:
        if not self._tiles:
            return epoch
        _keep_statistics(self._network.modules())  # torchvision gives losses only in training mode
        torch.manual_seed(0)
        loss = np.mean([self._loss(batch, jitter=False).item() for batch in self._held_batches])
        samples = [ObjectSample("", "", t.rgb.copy, t.rgb.shape[1::-1], t.objects) for t in self._tiles]
        kind: Kind = "mask" if self._card.task == "instance" else "box"
        scores = coco_scores(samples, self._found(), self._card.classes, kind)
        ap50 = {name: each.ap50 for name, each in scores.per_class.items()}
        return epoch.model_copy(update={"val_loss": float(loss), "val_ap50": ap50})

    def _found(self) -> list[Objects]:
        most = max(COCO_MAX_DETECTIONS, 2 * max(len(tile.objects) for tile in self._tiles))
        detector = TorchDetector(self._detector, self._card, self._record.device, most)
        return [detector.detect(tile.rgb, _LOW_CONFIDENCE) for tile in self._tiles]


def unbiased_threshold(confidence: np.ndarray, n_labelled: int) -> float:
    """Find the threshold at which false finds make up for misses. Near ties go to the nearest to 0.5."""
    thresholds = np.arange(20, 91) / 100
    errors = np.abs((confidence >= thresholds[:, None]).sum(axis=1) - n_labelled)
    fair = thresholds[errors <= errors.min() + 0.02 * n_labelled]
    return float(fair[np.argmin(np.abs(fair - _USUAL_CONFIDENCE))])


def _some_tiles(pictures: Sequence[SurveyedPicture], most_px: float) -> list[Chip]:
    """Pick tiles from across the pictures, always the same, until they have this many pixels."""
    rng = np.random.default_rng(0)
    tiles = []
    left_px = most_px
    most_each = max(1, int(most_px / _TILE_PX**2 / max(1, len(pictures))))
    for index in rng.permutation(len(pictures)):
        own = tiles_of(pictures[index], _TILE_PX)
        for place in rng.permutation(len(own))[:most_each]:
            tiles.append(own[place])
            left_px -= own[place].rgb[..., 0].size
        if left_px <= 0:
            break
    return tiles


def _sample_regions(network: DetectorNetwork, n_regions: int) -> None:
    """Make the second stage learn from this many regions a chip, picked from a few times as many."""
    if not isinstance(network, SSD):
        network.roi_heads.fg_bg_sampler.batch_size_per_image = n_regions
        network.rpn._pre_nms_top_n["training"] = network.rpn._post_nms_top_n["training"] = 4 * n_regions


def _keep_statistics(modules: Iterable[nn.Module]) -> None:
    for module in modules:
        if isinstance(module, nn.BatchNorm2d):
            module.eval()
