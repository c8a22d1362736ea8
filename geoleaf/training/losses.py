"""Losses for labels that may be partial.

`scores` are a network's outputs, shaped (n, classes, height, width). `possible` has the same shape, and is
true for each class that a pixel's label allows: for none where it is unlabelled.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from geoleaf.core.card import ModelClass
from geoleaf.training.settings import Settings

_IMPOSSIBLE = -1e4
_MOST_BALANCED_WEIGHT = 10.0


def possible_classes(allowed: Tensor, n_classes: int) -> Tensor:
    bits = 1 << torch.arange(n_classes, device=allowed.device, dtype=allowed.dtype)
    return (allowed[:, None] & bits[:, None, None]) > 0


def class_weights(settings: Settings, classes: Sequence[ModelClass], pixels: np.ndarray) -> Tensor:
    """Weight the classes as set. Balanced weights grow with the square root of a class's rarity."""
    if settings.class_weights == "equal":
        return torch.ones(len(classes))
    if settings.class_weights == "balanced":
        rarity = np.sqrt(max(pixels.max(), 1) / np.maximum(pixels, 1)).clip(max=_MOST_BALANCED_WEIGHT)
        return torch.tensor(np.where(pixels > 0, rarity, 1.0), dtype=torch.float32)
    return torch.tensor([settings.class_weights.get(each.role, 1.0) for each in classes])


def cross_entropy(scores: Tensor, possible: Tensor, weights: Tensor) -> Tensor:
    """Mean of -log(the probability of all allowed classes together), over labelled pixels."""
    best = scores.detach().masked_fill(~possible, _IMPOSSIBLE).amax(1, keepdim=True)
    # Masked after `exp`, which is several times slower on a CPU where its result underflows.
    odds = ((scores - best).clamp(max=1).exp() * possible).sum(1) + ~possible.any(1)
    surprise = scores.logsumexp(1) - best[:, 0] - odds.log()
    weight = (possible * weights[:, None, None]).sum(1) / possible.sum(1).clamp(min=1)
    return (surprise * weight).sum() / weight.sum().clamp(min=1e-6)


def dice(scores: Tensor, possible: Tensor) -> Tensor:
    """One minus soft Dice, over the classes present. A class counts where it is certain or ruled out."""
    n_possible = possible.sum(1, keepdim=True)
    truth = possible & (n_possible == 1)
    predicted = scores.softmax(1) * (truth | (~possible & (n_possible > 0)))
    true_px = truth.sum((0, 2, 3))
    overlap = 2 * (predicted * truth).sum((0, 2, 3)) / (predicted.sum((0, 2, 3)) + true_px + 1e-6)
    present = true_px > 0
    return ((1 - overlap) * present).sum() / present.sum().clamp(min=1)


def forgetting(scores: Tensor, earlier_scores: Tensor) -> Tensor:
    """Measure how far the answers have moved from the earlier model's. Rarer classes count for more."""
    earlier = earlier_scores.log_softmax(1)
    moved = (earlier.exp() * (earlier - scores.log_softmax(1))).sum(1)
    chosen = earlier.argmax(1)
    weight = torch.bincount(chosen.flatten()).float().clamp(min=chosen.numel() / 100).rsqrt()[chosen]
    return (moved * weight).sum() / weight.sum()


def confusion(scores: Tensor, possible: Tensor) -> Tensor:
    """Count pixels by true class (rows) and predicted. A partial label is its likeliest allowed class."""
    n_classes = scores.shape[1]
    pairs = scores.masked_fill(~possible, _IMPOSSIBLE).argmax(1) * n_classes + scores.argmax(1)
    return torch.bincount(pairs[possible.any(1)], minlength=n_classes**2).reshape(n_classes, n_classes)
