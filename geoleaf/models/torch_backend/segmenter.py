"""Running a network in torch, with the tiles of many threads gathered into batches."""

import queue
import threading
from concurrent.futures import Future
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import nn

from geoleaf.core.errors import GeoleafError
from geoleaf.core.segmenter import TileShape
from geoleaf.models.torch_backend.placement import laid_out, placed

if TYPE_CHECKING:  # the GPU benchmark runs this module with only torch and NumPy installed
    from geoleaf.core.card import ModelCard

CORE_PX = 768
MAX_BATCH = 8
_Request = tuple[torch.Tensor, "Future[torch.Tensor]"]


class TorchSegmenter:
    """Tiles travel as uint8, both ways. On CUDA they go through pinned memory and run in half precision."""

    def __init__(self, network: nn.Module, card: "ModelCard", device: str) -> None:
        self.card = card
        self.device = device
        self._on_cuda = self._half = device == "cuda"
        self._network = placed(network.eval(), device)
        side = CORE_PX + 2 * card.margin_px
        # One shape for every tile lets them share a batch.
        self.tile_shape = TileShape(side, side, fixed=device != "cpu")
        self.batch_size = self._largest_batch(side) if self._on_cuda else 1
        self._waiting: queue.SimpleQueue[_Request] = queue.SimpleQueue()
        self._device_lock = threading.Lock()

    def segment(self, rgb: np.ndarray) -> np.ndarray:
        tile = torch.empty(rgb.shape, dtype=torch.uint8, pin_memory=self._on_cuda)
        tile.numpy()[:] = rgb
        answer: Future[torch.Tensor] = Future()
        self._waiting.put((tile, answer))
        # Whichever thread gets the device runs the tiles that have queued up, its own or not.
        while not answer.done():
            with self._device_lock:
                if not answer.done():
                    self._serve()
        return answer.result().numpy()

    @torch.inference_mode()
    def probabilities(self, rgb: np.ndarray) -> np.ndarray:
        """One tile at a time, in full precision: refining them takes far longer than this."""
        with self._device_lock:
            tile = torch.tensor(rgb, device=self.device).permute(2, 0, 1)[None] / 255
            scores = self._network(laid_out(tile))
            return scores[0].softmax(dim=0).cpu().contiguous().numpy()

    def rest(self) -> None:
        if self._on_cuda:
            torch.cuda.empty_cache()

    def _serve(self) -> None:
        requests = [self._waiting.get() for _ in range(min(self._waiting.qsize(), self.batch_size))]
        for shape in {tile.shape for tile, _ in requests}:
            alike = [request for request in requests if request[0].shape == shape]
            try:
                results = self.classify_all([tile for tile, _ in alike])
            except BaseException as error:  # hand it to the threads that wait for these tiles
                for _, answer in alike:
                    answer.set_exception(error)
            else:
                for (_, answer), classes in zip(alike, results, strict=True):
                    answer.set_result(classes)

    def classify_all(self, tiles: list[torch.Tensor]) -> list[torch.Tensor]:
        """Run the tiles in batches, halving the batch size for good whenever memory runs out."""
        results: list[torch.Tensor] = []
        while batch := tiles[len(results) : len(results) + self.batch_size]:
            try:
                results.extend(self._classify(batch))
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise GeoleafError(
                        "The GPU has too little free memory for one tile. "
                        "Close other programs that use it, or use --device cpu."
                    ) from error
                self.batch_size = len(batch) // 2
        return results

    @torch.inference_mode()
    def _classify(self, tiles: list[torch.Tensor]) -> torch.Tensor:
        stacked = torch.stack([tile.to(self.device, non_blocking=self._on_cuda) for tile in tiles])
        with torch.autocast("cuda", torch.float16, enabled=self._half):
            best, classes = self._network(laid_out(stacked.permute(0, 3, 1, 2) / 255)).max(dim=1)
        result = torch.empty(classes.shape, dtype=torch.uint8, pin_memory=self._on_cuda)
        result.copy_(classes.to(torch.uint8))
        if best.isfinite().all():
            return result
        if not self._half:
            raise GeoleafError(
                f"The model {self.card.name} gave scores that are not numbers. Train it again."
            )
        self._half = False  # this network overflows half precision
        return self._classify(tiles)

    def _largest_batch(self, side: int) -> int:
        """As many tiles as fit in half the free memory, judged by running one."""
        self.batch_size = 1
        torch.cuda.reset_peak_memory_stats()
        self.classify_all([torch.zeros((side, side, 3), dtype=torch.uint8)])
        free, _ = torch.cuda.mem_get_info()
        return max(1, min(MAX_BATCH, free // 2 // torch.cuda.max_memory_allocated()))
