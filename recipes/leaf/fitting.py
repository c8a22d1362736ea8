"""The training loop of both the teacher and `leaf`, on partial labels, with checkpoints."""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from batches import Batches, Chips, relit
from material import Photo
from stock import Stock
from torch import Tensor, nn
from torch.utils.data import DataLoader

from geoleaf.training.losses import cross_entropy, dice, possible_classes

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_CLASS_WEIGHTS = (1.0, 1.0, 1.5, 1.5)
_WARM_UP_STEPS = 100
_DECAY_SHARE = 0.5
_SAVE_EVERY_S = 60


@dataclass(frozen=True)
class Schedule:
    """How long to train, and on what."""

    steps: int
    chips: Chips


def scores_of(network: nn.Module, rgb: Tensor) -> Tensor:
    """A network's class scores for NCHW RGB in 0..1, in half precision on a GPU."""
    mean, std = (torch.tensor(each, device=DEVICE).view(1, 3, 1, 1) for each in (MEAN, STD))
    with torch.autocast("cuda", torch.float16, enabled=DEVICE.type == "cuda"):
        scores = network(((rgb - mean) / std).contiguous(memory_format=torch.channels_last))
    return scores.to(torch.float32, memory_format=torch.contiguous_format)


def fit(
    network: nn.Module,
    groups: list[dict[str, Any]],
    photos: list[Photo],
    stock: Stock,
    schedule: Schedule,
    checkpoint: Path,
) -> None:
    """Train in place, from the checkpoint if there is one. `groups` are AdamW's, at their highest rates."""
    network.to(DEVICE, memory_format=torch.channels_last).train()
    optimiser = torch.optim.AdamW(groups, weight_decay=0.03, fused=True)
    rates = [group["lr"] for group in optimiser.param_groups]
    scaler = torch.amp.GradScaler(enabled=DEVICE.type == "cuda")
    first = _resume(checkpoint, network, optimiser)
    loader = DataLoader(
        Batches(photos, stock, schedule.chips, seed=first),
        batch_size=None,
        num_workers=max(1, (os.cpu_count() or 1) - 1),
        multiprocessing_context="fork",
        pin_memory=DEVICE.type == "cuda",
        in_order=False,
    )
    weights = torch.tensor(_CLASS_WEIGHTS, device=DEVICE)
    saved = time.monotonic()
    losses = []
    for step, (chips, labels) in zip(range(first, schedule.steps), loader, strict=False):
        pace = min((step + 1) / _WARM_UP_STEPS, 1, (1 - step / schedule.steps) / _DECAY_SHARE)
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * pace
        scores = scores_of(network, relit(chips.to(DEVICE, non_blocking=True), schedule.chips.twins))
        possible = possible_classes(labels.to(DEVICE, non_blocking=True), len(weights))
        loss = cross_entropy(scores, possible, weights) + dice(scores, possible)
        loss = loss + _severity_gap(scores, schedule.chips.twins)
        optimiser.zero_grad()
        scaler.scale(loss).backward()
        scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        scaler.step(optimiser)
        scaler.update()
        losses.append(loss.detach())
        if time.monotonic() > saved + _SAVE_EVERY_S or step + 1 == schedule.steps:
            print(f"step {step + 1} of {schedule.steps}: loss {torch.stack(losses).mean():.4f}", flush=True)
            _save(checkpoint, network, optimiser, step + 1)
            saved = time.monotonic()
            losses.clear()
    network.eval()


def _severity_gap(scores: Tensor, twins: int) -> Tensor | float:
    """How far severity moves, on average, when a chip has fewer pixels."""
    if not twins:
        return 0.0

    def severity(some: Tensor) -> Tensor:
        areas = (some * 3).softmax(1).mean((2, 3))  # sharpened, since scoring counts each pixel's winner
        return areas[:, 2:].sum(1) / (areas[:, 1:].sum(1) + 0.02)

    return (severity(scores[-twins:]) - severity(scores[:twins]).detach()).abs().mean()


def _save(checkpoint: Path, network: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> None:
    partial = checkpoint.with_suffix(".partial")
    torch.save({"network": network.state_dict(), "optimiser": optimiser.state_dict(), "step": step}, partial)
    partial.replace(checkpoint)


def _resume(checkpoint: Path, network: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """The number of steps that are already done."""
    if not checkpoint.exists():
        return 0
    saved = torch.load(checkpoint, DEVICE, weights_only=True)
    network.load_state_dict(saved["network"])
    optimiser.load_state_dict(saved["optimiser"])
    return saved["step"]
