"""The training loop that every task shares: schedule, mixed precision, early stopping and checkpoints."""

import copy
import math
import multiprocessing
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import cv2
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Progress
from geoleaf.core.threads import default_workers
from geoleaf.models.torch_backend.placement import is_out_of_memory, placed
from geoleaf.training.checkpoints import Checkpoint, Tensors, read_checkpoint, write_checkpoint
from geoleaf.training.history import Epoch, Record
from geoleaf.training.settings import CommonSettings

_WARM_UP_SHARE = 0.03
_MOST_GRADIENT_NORM = 5.0
_MOMENTUM = 0.9


class Batches(Protocol):
    def __getitem__(self, step: int) -> Any:
        """Make a step's batch, whose arrays reach `Loop._step` as tensors."""


class Loop(ABC):
    """Fits `network` in place, adding each epoch of `steps` batches to `record`."""

    def __init__(self, network: nn.Module, record: Record, chips: Batches, steps: int) -> None:
        self._record = record
        self._settings = record.settings
        self._device = torch.device(record.device)
        self._network = placed(network, record.device)
        self._chips = chips
        self._steps = steps
        self._optimiser = new_optimiser(network, self._settings, fused=self._device.type != "mps")
        self._half = _half_precision(self._device, self._settings)
        self._scaler = torch.amp.GradScaler(enabled=self._half == torch.float16)
        self._kept: Tensors = {}
        self._next_save_s = -math.inf

    @abstractmethod
    def _start_epoch(self) -> None:
        """Put the network in its mode for training."""

    @abstractmethod
    def _step(self, batch: Any) -> Tensor:
        """Work out a batch's loss, `_descend` it, and return it."""

    @abstractmethod
    def _validated(self, epoch: Epoch) -> Epoch:
        """Add the validation figures to an epoch."""

    def resume(self, checkpoint: Path) -> Record:
        """Take up a checkpoint's state, and give its record."""
        saved = read_checkpoint(checkpoint, self._record)
        self._network.load_state_dict(saved.weights)
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": saved.optimiser})
        # Fused optimisers walk memory in order, so each moment must be laid out as its parameter is.
        for parameter, moments in self._optimiser.state.items():
            for name in moments.keys() - {"step"}:
                moments[name] = torch.empty_like(parameter).copy_(moments[name])
        self._record.epochs = saved.record.epochs
        self._kept = saved.kept_weights
        return saved.record

    def run(self, checkpoint: Path, listener: Listener) -> None:
        """Train to the end, and leave the network on the CPU with the kept epoch's weights."""
        record = self._record
        total = self._settings.epochs * self._steps
        batches = self._batches(range(len(record.epochs) * self._steps, total))
        tuned = torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=True)
        try:
            with tuned:
                while not record.is_finished:
                    record.epochs.append(self._epoch(batches, total, listener))
                    if record.kept is record.epochs[-1]:
                        self._kept = copy.deepcopy(self._network.state_dict())
                    self._save(checkpoint)
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise GeoleafError("The GPU ran out of memory. Lower --batch-size.") from error
            raise
        listener(Progress("Training", total, total))
        self._network.cpu().to(memory_format=torch.contiguous_format).eval().load_state_dict(self._kept)

    def _save(self, checkpoint: Path) -> None:
        """Write a checkpoint, unless epochs are so short that saving would take a tenth of the time."""
        started = time.perf_counter()
        if started >= self._next_save_s or self._record.is_finished:
            weights = self._network.state_dict()
            moments = self._optimiser.state_dict()["state"]
            write_checkpoint(Checkpoint(self._record, weights, self._kept, moments), checkpoint)
            self._next_save_s = started + 10 * (time.perf_counter() - started)

    def _batches(self, steps: range) -> Iterator[Any]:
        """Load the batches. For a GPU other processes do, where they can inherit the samples uncopied."""
        on_cuda = self._device.type == "cuda"
        can_fork = on_cuda and "fork" in multiprocessing.get_all_start_methods()
        workers = min(default_workers() - 1, 12) if can_fork else 0
        loader: DataLoader[Any] = DataLoader(
            self._chips,  # type: ignore[arg-type]
            batch_size=None,
            sampler=steps,
            num_workers=workers,
            multiprocessing_context="fork" if workers else None,
            pin_memory=on_cuda,
        )
        if workers:
            cv2.setNumThreads(0)  # OpenCV's threads do not survive a fork
        return iter(loader)

    def _epoch(self, batches: Iterator[Any], total: int, listener: Listener) -> Epoch:
        number = len(self._record.epochs) + 1
        started = time.perf_counter()
        self._start_epoch()
        summed = torch.zeros((), device=self._device)
        torch.manual_seed(self._settings.seed << 20 | number)
        for step in range((number - 1) * self._steps, number * self._steps):
            listener(Progress("Training", step, total))
            for group in self._optimiser.param_groups:
                group["lr"] = learning_rate(self._settings, step, total)
            summed += self._step(next(batches))
        if not math.isfinite(loss := summed.item() / self._steps):
            raise GeoleafError(f"The loss stopped being a number in epoch {number}. Lower --learning-rate.")
        epoch = self._validated(Epoch(epoch=number, seconds=0, train_loss=loss))
        return epoch.model_copy(update={"seconds": round(time.perf_counter() - started, 2)})

    def _mixed_precision(self) -> torch.autocast:
        kind = "cuda" if self._device.type == "cuda" else "cpu"
        return torch.autocast(kind, self._half or torch.bfloat16, enabled=self._half is not None)

    def _descend(self, loss: Tensor) -> None:
        self._optimiser.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimiser)
        nn.utils.clip_grad_norm_(self._network.parameters(), _MOST_GRADIENT_NORM)
        self._scaler.step(self._optimiser)
        self._scaler.update()


def learning_rate(settings: CommonSettings, step: int, total: int) -> float:
    if settings.schedule == "constant":
        return settings.learning_rate
    if settings.schedule == "step":
        return settings.learning_rate / (10 if 2 * step >= total else 1)
    warmth = min(1.0, (step + 1) / max(1.0, _WARM_UP_SHARE * total))
    return settings.learning_rate * warmth * (1 + math.cos(math.pi * step / total)) / 2


def new_optimiser(network: nn.Module, settings: CommonSettings, *, fused: bool) -> torch.optim.Optimizer:
    """Make the optimiser that the settings name. Biases and normalisation scales are not decayed."""
    parameters = [each for each in network.parameters() if each.requires_grad]
    groups = [
        {"params": [each for each in parameters if each.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [each for each in parameters if each.ndim <= 1], "weight_decay": 0.0},
    ]
    if settings.optimiser == "sgd":
        # Never fused: fused SGD leaves its momentum uninitialised when GradScaler skips the first step.
        return torch.optim.SGD(groups, settings.learning_rate, _MOMENTUM)
    kind = torch.optim.Adam if settings.optimiser == "adam" else torch.optim.AdamW
    return kind(groups, lr=settings.learning_rate, fused=fused or None)


def _half_precision(device: torch.device, settings: CommonSettings) -> torch.dtype | None:
    if device.type != "cuda":
        return torch.bfloat16 if device.type == "cpu" and settings.cpu_bfloat16 else None
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
