"""Running a network in torch, with the tiles of many threads gathered into batches."""

import queue
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import nn

from geoleaf.core.errors import GeoleafError
from geoleaf.core.segmenter import WHOLE, Part, free_tile_shape
from geoleaf.models.gist import GIST_LAYER
from geoleaf.models.torch_backend.placement import (
    GPU_LOCK,
    NO_ROOM_FOR_A_TILE,
    is_out_of_memory,
    laid_out,
    placed,
    release_memory,
)

if TYPE_CHECKING:  # the GPU benchmark runs this module with only torch and NumPy installed
    from geoleaf.core.card import ModelCard

MAX_BATCH = 8


class _Request(NamedTuple):
    tile: torch.Tensor
    as_probabilities: bool
    answer: "Future[torch.Tensor]"


class TorchSegmenter:
    """Runs a semantic network. On CUDA, tiles of one size go through pinned memory in batches."""

    def __init__(self, network: nn.Module, card: "ModelCard", device: str) -> None:
        self.card = card
        self.device = device
        self._on_cuda = device == "cuda"
        # Half precision would tip a network that rounds its own values to other steps than a CPU's.
        self._half = self._on_cuda and not getattr(network, "rounders", None)
        self._network = placed(network.eval(), device)
        self.tile_shape = free_tile_shape(card)
        self.batch_size = self._largest_batch() if self._on_cuda else 1
        self._waiting: queue.SimpleQueue[_Request] = queue.SimpleQueue()

    def segment(self, rgb: np.ndarray, part: Part = WHOLE) -> np.ndarray:
        return self._ask(rgb, as_probabilities=False)[part]

    def probabilities(self, rgb: np.ndarray, part: Part = WHOLE) -> np.ndarray:
        return self._ask(rgb, as_probabilities=True)[:, *part]

    def probabilities_and_gist(self, rgb: np.ndarray, part: Part) -> tuple[np.ndarray, np.ndarray | None]:
        """Run a `leaf` network on a tile of any size. It is not batched: a lesson is the slower step."""
        found: list[torch.Tensor] = []
        layer = self._network.get_submodule(GIST_LAYER)
        with GPU_LOCK, layer.register_forward_hook(lambda _, __, gist: found.append(gist)):
            (chances,) = self.classify_all([torch.tensor(np.ascontiguousarray(rgb))], as_probabilities=True)
            return chances.numpy()[:, *part], found[-1][0].float().cpu().contiguous().numpy()

    def rest(self) -> None:
        release_memory(self.device)

    def _ask(self, rgb: np.ndarray, *, as_probabilities: bool) -> np.ndarray:
        tile = torch.empty(rgb.shape, dtype=torch.uint8, pin_memory=self._on_cuda)
        tile.numpy()[:] = rgb
        answer: Future[torch.Tensor] = Future()
        self._waiting.put(_Request(tile, as_probabilities, answer))
        # Whichever thread gets the device runs the tiles that have queued up, its own or not.
        while not answer.done():
            with GPU_LOCK:
                if not answer.done():
                    self._serve()
        return answer.result().numpy()

    def _serve(self) -> None:
        batches: dict[tuple[torch.Size, bool], list[_Request]] = {}
        for _ in range(min(self._waiting.qsize(), self.batch_size)):
            request = self._waiting.get()
            batches.setdefault((request.tile.shape, request.as_probabilities), []).append(request)
        for (_, as_probabilities), requests in batches.items():
            try:
                results = self.classify_all([each.tile for each in requests], as_probabilities)
            except BaseException as error:  # hand it to the threads that wait for these tiles
                for each in requests:
                    each.answer.set_exception(error)
            else:
                for each, result in zip(requests, results, strict=True):
                    each.answer.set_result(result)

    def classify_all(self, tiles: list[torch.Tensor], as_probabilities: bool = False) -> list[torch.Tensor]:
        """Run the tiles in batches, halving the batch size for good whenever memory runs out."""
        results: list[torch.Tensor] = []
        while batch := tiles[len(results) : len(results) + self.batch_size]:
            try:
                results.extend(self._classify(batch, as_probabilities))
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise GeoleafError(NO_ROOM_FOR_A_TILE) from error
                self.batch_size = len(batch) // 2
        return results

    @torch.inference_mode()
    def _classify(self, tiles: list[torch.Tensor], as_probabilities: bool) -> torch.Tensor:
        stacked = torch.stack([tile.to(self.device, non_blocking=self._on_cuda) for tile in tiles])
        with self._precision():
            scores = self._network(laid_out(stacked.permute(0, 3, 1, 2) / 255))
        best, classes = scores.max(dim=1)
        answers = scores.float().softmax(dim=1) if as_probabilities else classes.to(torch.uint8)
        result = torch.empty(answers.shape, dtype=answers.dtype, pin_memory=self._on_cuda)
        result.copy_(answers)
        if best.isfinite().all():
            return result
        if not self._half:
            raise GeoleafError(
                f"The model {self.card.name} gave scores that are not numbers. Train it again."
            )
        self._half = False  # this network overflows half precision
        return self._classify(tiles, as_probabilities)

    def _precision(self) -> AbstractContextManager[object]:
        """Choose half precision or full. Left alone, CUDA's convolutions keep no more digits than half."""
        if self._half:
            return torch.autocast("cuda", torch.float16)
        return torch.backends.cudnn.flags(enabled=True, allow_tf32=False) if self._on_cuda else nullcontext()

    def _largest_batch(self) -> int:
        """Work out how many tiles fit in half the free memory, by running one."""
        self.batch_size = 1
        torch.cuda.reset_peak_memory_stats()
        width, height, _ = self.tile_shape
        self.classify_all([torch.zeros((height, width, 3), dtype=torch.uint8)])
        free, _ = torch.cuda.mem_get_info()
        return max(1, min(MAX_BATCH, free // 2 // torch.cuda.max_memory_allocated()))
