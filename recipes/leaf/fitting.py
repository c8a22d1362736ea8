"""The training loop of both the teacher and `leaf`, on partial labels, with checkpoints."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from brushes import Rng
from torch import Tensor, nn

from geoleaf.training.losses import cross_entropy, dice, possible_classes

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
_CLASS_WEIGHTS = torch.tensor([1.0, 1.0, 1.5, 1.5])
_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.6
_SAVE_EVERY_S = 120

Lessons = Callable[[Rng], Iterator[tuple[Tensor, Tensor]]]
"""Gives the network's class scores for batch after batch, each with its labels."""


def normalised(rgb: Tensor) -> Tensor:
    """Prepare NCHW RGB in 0..1 for a network that began on ImageNet."""
    mean, std = (torch.tensor(each).view(1, 3, 1, 1) for each in (MEAN, STD))
    return ((rgb - mean) / std).contiguous(memory_format=torch.channels_last)


def fit(
    network: nn.Module, groups: list[dict[str, Any]], lessons: Lessons, steps: int, checkpoint: Path
) -> None:
    """Train in place, from the checkpoint if there is one. `groups` are AdamW's, at their highest rates."""
    network.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.03, fused=True)
    rates = [group["lr"] for group in optimiser.param_groups]
    first = _resume(checkpoint, network, optimiser)
    saved = time.monotonic()
    losses = []
    for step, (scores, labels) in zip(
        range(first, steps), lessons(np.random.default_rng([first, steps])), strict=False
    ):
        pace = min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / steps) / _DECAY_SHARE)
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * pace
        possible = possible_classes(labels, len(_CLASS_WEIGHTS))
        scores = scores.contiguous()
        loss = cross_entropy(scores, possible, _CLASS_WEIGHTS) + dice(scores, possible)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimiser.step()
        losses.append(loss.item())
        if time.monotonic() > saved + _SAVE_EVERY_S or step + 1 == steps:
            print(f"step {step + 1} of {steps}: loss {np.mean(losses):.4f}", flush=True)
            _save(checkpoint, network, optimiser, step + 1)
            saved = time.monotonic()
            losses.clear()
    network.eval()


def _save(checkpoint: Path, network: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> None:
    partial = checkpoint.with_suffix(".partial")
    torch.save({"network": network.state_dict(), "optimiser": optimiser.state_dict(), "step": step}, partial)
    partial.replace(checkpoint)


def _resume(checkpoint: Path, network: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """Load a checkpoint, if there is one, and return the number of steps that are already done."""
    if not checkpoint.exists():
        return 0
    saved = torch.load(checkpoint, weights_only=True)
    network.load_state_dict(saved["network"])
    optimiser.load_state_dict(saved["optimiser"])
    return saved["step"]
