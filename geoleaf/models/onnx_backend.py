"""The ONNX Runtime back end."""

import json
import os
from pathlib import Path

import numpy as np

from geoleaf.core.card import ModelCard
from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Window
from geoleaf.core.segmenter import WHOLE, Part, TileShape, free_tile_shape
from geoleaf.models.gist import has_gist, with_gist_output
from geoleaf.models.most_likely import most_likely
from geoleaf.models.onnx_cells import CELLS_INPUT, classes_of_cells
from geoleaf.models.onnx_sides import free_sides
from geoleaf.models.onnx_window import WINDOW_INPUT, WINDOW_KEY, WindowRule

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import
import onnxruntime as ort

ort.disable_telemetry_events()

CPU = "CPUExecutionProvider"
PIXELS_INPUT = "pixels"
"""The name of an optional input: more pictures, as NHWC bytes, for a network that works on bytes."""
# Azure's provider is a network client, and TensorRT rebuilds its engine for every tile shape.
_NEVER = ("AzureExecutionProvider", "TensorrtExecutionProvider")


def providers_for(device: str) -> list[str]:
    """List the installed runtime's providers that suit a device, best first."""
    wanted = {"cpu": CPU, "cuda": "CUDAExecutionProvider", "mps": "CoreMLExecutionProvider"}
    installed = [name for name in ort.get_available_providers() if name not in _NEVER]
    if device == "auto":
        return installed
    if wanted[device] not in installed:
        raise GeoleafError(
            f"This model runs only in ONNX Runtime, and the installed one has no {wanted[device]}. "
            "Use --device auto, or install a build that has it."
        )
    return [wanted[device]]


def open_session(path: Path, providers: list[str], *, with_gist: bool = False) -> ort.InferenceSession:
    """Open a session that uses one core a call: a call per worker beats one spread over the cores."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it keeps a buffer for every tile shape it has seen
    # These two free each tensor at its last use and keep the file's order, which lowers the peak of memory.
    options.enable_mem_reuse = False
    options.execution_order = ort.ExecutionOrder.PRIORITY_BASED
    options.log_severity_level = 4
    try:
        stored = path.read_bytes()
        freed = free_sides(stored)
        changed = with_gist_output(freed) if with_gist else freed
        # Others' files are opened by name, because their weights may lie in a second file.
        return ort.InferenceSession(str(path) if changed == stored else changed, options, providers=providers)
    except Exception as error:  # the runtime's errors share no narrower base
        raise GeoleafError(f"{path} could not be loaded as ONNX: {error}. Export it again.") from error


def fixed_size(session: ort.InferenceSession) -> tuple[int, int] | None:
    """Give the input's width and height, if the model accepts only one size."""
    height, width = (side if isinstance(side, int) else 0 for side in session.get_inputs()[0].shape[2:])
    return (width or height, height or width) if width > 0 or height > 0 else None


class OnnxSegmenter:
    """Runs a model that takes NCHW RGB in 0..1 and gives one score per class and pixel."""

    def __init__(self, path: Path, card: ModelCard, providers: list[str], *, normalise: bool) -> None:
        self.card = card
        self._path = path
        self._session = open_session(path, providers, with_gist=has_gist(card))
        self.device = self._session.get_providers()[0].removesuffix("ExecutionProvider").lower()
        self._input = self._session.get_inputs()[0]
        self._normalise = normalise and (card.mean, card.std) != ((0, 0, 0), (1, 1, 1))
        metadata = self._session.get_modelmeta().custom_metadata_map
        self._threshold = float(json.loads(metadata.get("seg_thresh", "0")))
        size = fixed_size(self._session)
        self.tile_shape = TileShape(*size, fixed=True) if size else free_tile_shape(card)
        settable = [each.name for each in self._session.get_overridable_initializers()]
        self._takes_pixels = PIXELS_INPUT in settable and WINDOW_KEY in metadata
        self.gives_cells = CELLS_INPUT in settable and WINDOW_KEY in metadata and not self._threshold
        has_window = not size and WINDOW_KEY in metadata and WINDOW_INPUT in settable
        self.window_rule = WindowRule.from_text(metadata[WINDOW_KEY]) if has_window else None

    def segment(self, rgb: np.ndarray, part: Part = WHOLE) -> np.ndarray:
        if self.gives_cells:
            return self._segment_in_cells(rgb, part)
        scores, _ = self._scores(rgb, part)
        if len(scores) == 1:  # Deepness's binary form: the probability of the second class
            return (scores[0] >= (self._threshold or 0.5)).view(np.uint8)
        classes = most_likely(scores)
        if self._threshold:  # as in Deepness, a pixel where no score reaches it goes to the first class
            classes[scores.max(axis=0) < self._threshold] = 0
        return classes

    def probabilities(self, rgb: np.ndarray, part: Part = WHOLE) -> np.ndarray:
        return self.probabilities_and_gist(rgb, part)[0]

    def probabilities_and_gist(self, rgb: np.ndarray, part: Part) -> tuple[np.ndarray, np.ndarray | None]:
        scores, gist = self._scores(rgb, part)
        return self._as_probabilities(scores.astype(np.float32, copy=False)), gist

    def rest(self) -> None:
        """Ask the runtime to shrink its working memory, which it otherwise keeps at its largest."""
        if not self.tile_shape.fixed:
            options = ort.RunOptions()
            side = max(self.card.stride_px, 128 - 128 % self.card.stride_px)
            options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
            self._scores(np.zeros((side, side, 3), np.uint8), WHOLE, options)

    def as_inputs(self, rgb: np.ndarray) -> dict[str, np.ndarray]:
        """Give a tile in the form that the file takes."""
        if self._takes_pixels:
            return {self._input.name: np.empty((0, 3, *rgb.shape[:2]), np.float32), PIXELS_INPUT: rgb[None]}
        batch = np.ascontiguousarray(rgb.transpose(2, 0, 1))[None] / np.float32(255)
        if self._normalise:
            batch -= np.array(self.card.mean, np.float32)[:, None, None]
            batch /= np.array(self.card.std, np.float32)[:, None, None]
        return {self._input.name: batch}

    def _as_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Scores that do not sum to 1 are logits, and go through a softmax."""
        if len(scores) == 1:
            second = np.interp(scores, [0, self._threshold or 0.5, 1], [0, 0.5, 1]).astype(np.float32)
            return np.concatenate([1 - second, second])
        some_rows = scores[:, ::16]
        if some_rows.min() >= 0 and np.abs(some_rows.sum(axis=0) - 1).max() < 0.01:
            return scores
        odds = np.exp(scores - scores.max(axis=0))
        return odds / odds.sum(axis=0)

    def _segment_in_cells(self, rgb: np.ndarray, part: Part) -> np.ndarray:
        (scores, *_), scored, wanted = self._run(rgb, part, {CELLS_INPUT: np.array(True)})
        self._check_shape(
            scores, rgb, [(1, scored.height // 2, scored.width // 2, 4 * len(self.card.classes))]
        )
        self._check_finite(scores[0, 0])  # the last layer takes bytes, so its faults show in every cell
        return classes_of_cells(scores[0])[wanted]

    def _scores(
        self, rgb: np.ndarray, part: Part, options: ort.RunOptions | None = None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        (scores, *others), scored, wanted = self._run(rgb, part, {}, options)
        n_classes = len(self.card.classes)
        channels = (1, 2) if n_classes == 2 else (n_classes,)
        self._check_shape(scores, rgb, [(1, n, scored.height, scored.width) for n in channels])
        scores = scores[0, :, *wanted]
        self._check_finite(scores)
        # A copy, because the runtime cannot give back memory that an output still holds.
        return scores, others[0][0].copy() if others and has_gist(self.card) else None

    def _run(
        self,
        rgb: np.ndarray,
        part: Part,
        settings: dict[str, np.ndarray],
        options: ort.RunOptions | None = None,
    ) -> tuple[list[np.ndarray], Window, Part]:
        """Give the file's outputs, the window of the tile that they cover, and the part's place in it."""
        inputs = self.as_inputs(rgb) | settings
        scored = Window(0, 0, rgb.shape[1], rgb.shape[0])
        wanted = scored.part(*part)
        if self.window_rule:
            scored = self.window_rule.around(wanted, scored)
            inputs[WINDOW_INPUT] = np.array([scored.y0, scored.x0, scored.y1, scored.x1], np.int64)
        try:
            return self._session.run(None, inputs, options), scored, wanted.slices(scored)
        except Exception as error:
            raise GeoleafError(f"{self._path} failed on a tile of {rgb.shape[:2]} pixels: {error}") from error

    def _check_shape(self, scores: np.ndarray, rgb: np.ndarray, shapes: list[tuple[int, ...]]) -> None:
        if scores.shape not in shapes:
            raise GeoleafError(
                f"{self._path} gave scores shaped {scores.shape} for a tile of {rgb.shape[:2]} pixels. "
                f"It must give one score per pixel for each of its {len(self.card.classes)} classes."
            )

    def _check_finite(self, scores: np.ndarray) -> None:
        if not np.isfinite(scores.max()):
            raise GeoleafError(f"{self._path} gave scores that are not numbers. Export it again.")
