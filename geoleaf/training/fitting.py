"""Fitting a semantic network."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from geoleaf.core.card import ModelClass
from geoleaf.models.patch_geometry import is_patch_classifier
from geoleaf.models.torch_backend.networks import Normalised
from geoleaf.models.torch_backend.patches import PatchNetwork
from geoleaf.models.torch_backend.placement import laid_out
from geoleaf.training import colour, losses
from geoleaf.training.chips import Chips, RandomChips, fixed_chips, steps_per_epoch
from geoleaf.training.history import Epoch, TrainingRecord
from geoleaf.training.loop import Loop
from geoleaf.training.patches import Patches
from geoleaf.training.pool import Surveyed, class_pixels
from geoleaf.training.settings import Settings


class Fitting(Loop):
    """Learns each pixel's class from chips or, for a patch classifier, each centre's from patches."""

    _settings: Settings

    def __init__(
        self,
        network: nn.Module,
        classes: Sequence[ModelClass],
        sides: tuple[Sequence[Surveyed], Sequence[Surveyed]],
        record: TrainingRecord,
    ) -> None:
        training, validation = sides
        settings = record.settings
        self._by_patch = is_patch_classifier(settings.network)
        patches = Patches(training, classes, settings) if self._by_patch else None
        steps = steps_per_epoch(patches or training, settings)
        super().__init__(network, record, patches or RandomChips(training, settings), steps)
        rehearses = record.started_from_sha256 is not None and self._settings.rehearsal_weight > 0
        self._earlier = copy.deepcopy(network).eval().requires_grad_(False) if rehearses else None
        self._validation = self._fixed(validation, classes) if validation else None
        counts = patches.class_counts(len(classes)) if patches else class_pixels(training, len(classes))
        self._weights = losses.class_weights(self._settings, classes, counts).to(self._device)

    def _fixed(self, samples: Sequence[Surveyed], classes: Sequence[ModelClass]) -> Chips:
        """Cut the validation chips, few enough to take a small part of an epoch's time."""
        most = min(max(self._steps * self._settings.batch_size // 4, 64), 1024)
        if self._by_patch:
            return Patches(samples, classes, self._settings).fixed(most)
        return fixed_chips(samples, self._settings, most)

    def _start_epoch(self) -> None:
        # A trained model keeps its batch statistics, which a few chips of one field would spoil.
        self._network.train(self._record.started_from_sha256 is None)

    def _step(self, batch: Sequence[Tensor]) -> Tensor:
        rgb, possible = self._on_device(*batch)
        loss = total = self._loss(
            self._scores(self._network, colour.jitter(rgb, self._settings.colour)), possible
        )
        if self._earlier is not None:
            other = colour.repaint(rgb)
            if self._settings.rehearsal_spots:
                few = len(rgb) // 3
                other = torch.cat([other[:few], colour.spot(rgb[few:])])
            moved = losses.forgetting(self._scores(self._network, other), self._scores(self._earlier, other))
            total = loss + self._settings.rehearsal_weight * moved
        self._descend(total)
        return loss.detach()

    def _validated(self, epoch: Epoch) -> Epoch:
        if self._validation is None:
            return epoch
        val_loss, val_iou = self._validate(self._validation)
        return epoch.model_copy(update={"val_loss": val_loss, "val_iou": val_iou})

    @torch.no_grad()
    def _validate(self, chips: Chips) -> tuple[float, dict[str, float | None]]:
        self._network.eval()
        summed = 0.0
        labelled = 0
        matrix = torch.zeros((), dtype=torch.int64)
        for batch in zip(*(torch.from_numpy(a).split(self._settings.batch_size) for a in chips), strict=True):
            rgb, possible = self._on_device(*batch)
            scores = self._scores(self._network, rgb)
            counts = losses.confusion(scores, possible).cpu()
            summed += self._loss(scores, possible).item() * int(counts.sum())
            labelled = labelled + int(counts.sum())
            matrix = matrix + counts
        unions = matrix.sum(0) + matrix.sum(1) - matrix.diag()
        ious = [float(matrix[k, k] / unions[k]) if matrix[k].sum() else None for k in range(len(matrix))]
        return summed / labelled, dict(zip(self._record.classes, ious, strict=True))

    def _on_device(self, rgb: Tensor, allowed: Tensor) -> tuple[Tensor, Tensor]:
        rgb, allowed = (each.to(self._device, non_blocking=rgb.is_pinned()) for each in (rgb, allowed))
        return rgb.permute(0, 3, 1, 2) / 255, losses.possible_classes(allowed, len(self._weights))

    def _scores(self, network: nn.Module, rgb: Tensor) -> Tensor:
        rgb = laid_out(rgb)
        with self._mixed_precision():
            scores = _at_centres(network, rgb) if self._by_patch else network(rgb)
            return scores.to(torch.float32, memory_format=torch.contiguous_format)

    def _loss(self, scores: Tensor, possible: Tensor) -> Tensor:
        loss = losses.cross_entropy(scores, possible, self._weights)
        if self._settings.dice_weight:
            loss = loss + self._settings.dice_weight * losses.dice(scores, possible)
        return loss


def _at_centres(network: nn.Module, patches: Tensor) -> Tensor:
    assert isinstance(network, Normalised) and isinstance(network.body, PatchNetwork)
    return network.body.centres(network.normalised(patches))
