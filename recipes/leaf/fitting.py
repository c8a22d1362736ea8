"""The training loop of both the teacher and `leaf`, with checkpoints."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)
_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.6
_SAVE_EVERY_S = 120

Losses = Callable[[range], Iterator[Tensor]]
"""Gives the network's loss on a new batch for each of these steps."""


def normalised(rgb: Tensor) -> Tensor:
    """Prepare NCHW RGB in 0..1 for a network that began on ImageNet."""
    mean, std = (torch.tensor(each).view(1, 3, 1, 1) for each in (MEAN, STD))
    return ((rgb - mean) / std).contiguous(memory_format=torch.channels_last)


def adamw(groups: list[dict[str, Any]]) -> Optimizer:
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.03, fused=True)


def fit(
    network: nn.Module, optimisers: list[Optimizer], losses: Losses, steps: int, checkpoint: Path
) -> None:
    """Train in place, from the checkpoint if there is one. The optimisers come at their highest rates."""
    network.to(memory_format=torch.channels_last)
    rates = [group["lr"] for group in _groups(optimisers)]
    left = range(_resume(checkpoint, [network, *optimisers]), steps)
    saved = time.monotonic()
    recent = []
    for step, loss in zip(left, losses(left), strict=False):
        pace = min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / steps) / _DECAY_SHARE)
        for group, rate in zip(_groups(optimisers), rates, strict=True):
            group["lr"] = rate * pace
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        for optimiser in optimisers:
            optimiser.step()
        recent.append(loss.item())
        if time.monotonic() > saved + _SAVE_EVERY_S or step + 1 == steps:
            print(f"step {step + 1} of {steps}: loss {np.mean(recent):.4f}", flush=True)
            _save(checkpoint, [network, *optimisers], step + 1)
            saved = time.monotonic()
            recent.clear()
    network.eval()


def _groups(optimisers: list[Optimizer]) -> list[dict[str, Any]]:
    return [group for optimiser in optimisers for group in optimiser.param_groups]


def _save(checkpoint: Path, parts: list[nn.Module | Optimizer], step: int) -> None:
    partial = checkpoint.with_suffix(".partial")
    torch.save({"states": [part.state_dict() for part in parts], "step": step}, partial)
    partial.replace(checkpoint)


def _resume(checkpoint: Path, parts: list[nn.Module | Optimizer]) -> int:
    """Load a checkpoint, if there is one, and return the number of steps that are already done."""
    if not checkpoint.exists():
        return 0
    saved = torch.load(checkpoint, weights_only=True)
    for part, state in zip(parts, saved["states"], strict=True):
        part.load_state_dict(state)
    return saved["step"]
