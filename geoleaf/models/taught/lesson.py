"""A lesson: a small network that proposes corrections, and a table of those that scribbles vouch for."""

import hashlib
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from geoleaf.core.errors import GeoleafError
from geoleaf.models.most_likely import most_likely
from geoleaf.models.taught.features import ANSWER_START, Features, count_features

LESSON_FORMAT = 1
BASE_LEAD = 2.0
"""The logit by which the base model's answer leads before the network adds to it."""
COLOUR_CELLS = (32, 128, 128)
_CHROMA_CELLS = (64.5 + 30 * np.arcsinh((np.arange(256) - 128) / 30)).clip(0, 127).astype(np.uint8)
"""A cell is one step of CIELAB's a or b near grey, where dull imagery lies, and wider for vivid colours."""
_MOST_WORTH_GATHERING = 0.6
_PIXELS_AT_ONCE = 8192
"""So that the hidden layer stays in the processor's cache."""
_PIXELS_A_PRODUCT = 512
"""BLAS would share a larger product among threads of its own, which fight with those that score tiles."""


def colour_cells(planes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Give the cell of each flat pixel's colour, along each axis of `COLOUR_CELLS`."""
    return planes[0] >> 3, _CHROMA_CELLS.take(planes[1]), _CHROMA_CELLS.take(planes[2])


def _in_parts(planes: np.ndarray) -> np.ndarray:
    """View flat planes as a stack of narrow matrices."""
    return planes.reshape(len(planes), -1, _PIXELS_A_PRODUCT).swapaxes(0, 1)


@dataclass(frozen=True)
class Lesson:
    """What was learned from scribbles.

    Attributes:
        hidden: Weights of the features for each hidden unit, with its bias last.
        output: Weights of the hidden units for each class.
        vouched: By the base model's class and the cell of a colour, a bit for each class that such a pixel
            may be changed to: those for which a scribble showed that mistake on such a colour.
        base_sha256: The hash of the model whose answers it corrects.
    """

    hidden: np.ndarray
    output: np.ndarray
    vouched: np.ndarray
    base_sha256: str = ""

    @property
    def digest(self) -> str:
        """A hash of all that decides the taught model's answers."""
        arrays = (each.tobytes() for each in (self.hidden, self.output, self.vouched))
        return hashlib.sha256(b"".join([self.base_sha256.encode(), *arrays])).hexdigest()

    def classes(self, pixels: Features) -> np.ndarray:
        """Give the class of each flat pixel. The network runs only on those that it would be let change."""
        bits = self._allowed_changes(pixels)
        if np.count_nonzero(bits) > _MOST_WORTH_GATHERING * len(bits):
            proposed = most_likely(self.logits(pixels.planes))
        else:
            doubted = np.flatnonzero(bits != 0)
            proposed = pixels.base.copy()
            proposed[doubted] = most_likely(self.logits(pixels.planes.take(doubted, axis=1)))
        is_vouched = (bits >> proposed & 1).astype(np.uint8)
        return pixels.base ^ (pixels.base ^ proposed) * is_vouched  # many times faster than np.where

    def probabilities(self, pixels: Features) -> np.ndarray:
        """Give float32 (classes, pixels), whose most likely class is the one that `classes` gives."""
        logits = self.logits(pixels.planes)
        proposed = most_likely(logits)
        kept = np.flatnonzero(
            (proposed != pixels.base) & (self._allowed_changes(pixels) >> proposed & 1 == 0)
        )
        chances = np.exp(logits - logits.max(axis=0))
        chances[:, kept] = pixels.planes[ANSWER_START : ANSWER_START + len(logits), kept]
        chances[pixels.base[kept], kept] += 0.5  # rounding may have made a tie
        return chances / chances.sum(axis=0)

    def logits(self, planes: np.ndarray) -> np.ndarray:
        n_classes, n_hidden = self.output.shape
        count = planes.shape[1]
        logits = np.empty((n_classes, count + -count % _PIXELS_AT_ONCE), np.float32)
        inputs = np.ones((len(planes) + 1, _PIXELS_AT_ONCE), np.float32)
        units = np.empty((n_hidden + n_classes, _PIXELS_AT_ONCE), np.float32)
        output = np.hstack([self.output, np.eye(n_classes, dtype=np.float32) * (BASE_LEAD / 255)])
        for start in range(0, count, _PIXELS_AT_ONCE):
            part = planes[:, start : start + _PIXELS_AT_ONCE]
            inputs[:-1, : part.shape[1]] = part
            np.matmul(self.hidden, _in_parts(inputs), out=_in_parts(units[:n_hidden]))
            cv2.threshold(units[:n_hidden], 0, 0, cv2.THRESH_TOZERO, units[:n_hidden])
            units[n_hidden:] = inputs[ANSWER_START : ANSWER_START + n_classes]
            np.matmul(output, _in_parts(units), out=_in_parts(logits[:, start : start + _PIXELS_AT_ONCE]))
        return logits[:, :count]

    def write(self, path: Path) -> None:
        np.savez_compressed(path, format_version=LESSON_FORMAT, **vars(self))

    @classmethod
    def read(cls, path: Path, n_classes: int) -> Self:
        try:
            with np.load(path, allow_pickle=False) as stored:
                if (version := int(stored["format_version"])) > LESSON_FORMAT:
                    raise GeoleafError(
                        f"{path} has format {version}, from a newer geoleaf. Upgrade geoleaf to open it."
                    )
                lesson = cls(
                    stored["hidden"], stored["output"], stored["vouched"], str(stored["base_sha256"])
                )
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise GeoleafError(f"{path} could not be read: {error}. Restore it, or teach again.") from error
        fits = lesson.hidden.shape[1:] == (count_features(n_classes) + 1,)
        if not fits or lesson.vouched.shape != (n_classes, *COLOUR_CELLS):
            raise GeoleafError(f"{path} is not for the {n_classes} classes of its card. Teach again.")
        return lesson

    def _allowed_changes(self, pixels: Features) -> np.ndarray:
        """Look up each flat pixel in `vouched`."""
        places = pixels.base.astype(np.int32)
        for cells, count in zip(colour_cells(pixels.planes), COLOUR_CELLS, strict=True):
            places *= count
            places += cells
        return self.vouched.take(places)
