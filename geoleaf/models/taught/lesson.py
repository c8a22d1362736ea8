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
from geoleaf.models.taught.features import (
    ANSWER_START,
    OWN_COLOUR,
    WIDE_COLOUR,
    Described,
    Features,
    count_features,
)

LESSON_FORMAT = 3
VOUCHED_COLOURS = (OWN_COLOUR, WIDE_COLOUR)
COLOUR_CELLS = (32, 128, 128)
_CHROMA_CELLS = (64.5 + 30 * np.arcsinh((np.arange(256) - 128) / 30)).clip(0, 127).astype(np.uint8)
"""A cell is one step of CIELAB's a or b near grey, where dull imagery lies, and wider for vivid colours."""
_ARRAYS = ("hidden", "output", "direct", "gist", "vouched", "deepest")
_PIXELS_AT_ONCE = 8192
"""So that the hidden layer stays in the processor's cache."""
_PIXELS_A_PRODUCT = 512
"""BLAS would share a larger product among threads of its own, which fight with those that score tiles."""


def colour_cells(planes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Give the cell of each flat pixel's colour, along each axis of `COLOUR_CELLS`."""
    return planes[0] >> 3, _CHROMA_CELLS.take(planes[1]), _CHROMA_CELLS.take(planes[2])


def _flat_planes(pixels: Features | Described) -> np.ndarray:
    return pixels.planes.reshape(len(pixels.planes), -1)


def _in_parts(planes: np.ndarray) -> np.ndarray:
    """View flat planes as a stack of narrow matrices."""
    return planes.reshape(len(planes), -1, _PIXELS_A_PRODUCT).swapaxes(0, 1)


@dataclass(frozen=True)
class Lesson:
    """What was learned from scribbles. A class's logit is the sum of three parts.

    Attributes:
        hidden: Weights of the planes for each hidden unit, with its bias last.
        output: Weights of the hidden units for each class.
        direct: Weights of the planes for each class, with its bias last.
        gist: Weights of the base model's gist for each class.
        vouched: A table for each of `VOUCHED_COLOURS`. By the base model's class and the cell of that colour,
            it has a bit for each class that such a pixel may be changed to. A change needs the bit in all.
        deepest: By the base model's class and the new one, the greatest depth at which a pixel may change.
        base_sha256: The hash of the model whose answers it corrects.
    """

    hidden: np.ndarray
    output: np.ndarray
    direct: np.ndarray
    gist: np.ndarray
    vouched: np.ndarray
    deepest: np.ndarray
    base_sha256: str = ""

    @property
    def digest(self) -> str:
        """A hash of all that decides the taught model's answers."""
        arrays = (getattr(self, name).tobytes() for name in _ARRAYS)
        return hashlib.sha256(b"".join([self.base_sha256.encode(), *arrays])).hexdigest()

    def classes(self, pixels: Features | Described) -> np.ndarray:
        """Give the class of each pixel."""
        return self._vouched_classes(pixels, most_likely(self.logits(pixels)))

    def probabilities(self, pixels: Features | Described) -> np.ndarray:
        """Give float32 with a class on each row, whose most likely class is the one that `classes` gives."""
        logits = self.logits(pixels)
        proposed = most_likely(logits)
        is_kept = self._vouched_classes(pixels, proposed) != proposed
        chances = np.exp(logits - logits.max(axis=0))
        for number, chance in enumerate(chances):
            tie_break = 0.5 * (pixels.base[is_kept] == number)  # rounding may have made a tie
            chance[is_kept] = pixels.planes[ANSWER_START + number][is_kept] + tie_break
        return chances / chances.sum(axis=0)

    def logits(self, pixels: Features | Described) -> np.ndarray:
        """Give what the network proposes, vouched for or not, with a class on each row."""
        logits = self._from_planes(_flat_planes(pixels)).reshape(-1, *pixels.base.shape)
        if self.gist.size:
            # Only the differences between classes count, so the first needs no term.
            for logit, weights in zip(logits[1:], self.gist[1:] - self.gist[0], strict=True):
                logit += pixels.weighted_gist(weights)
        return logits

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
                arrays = {name: stored[name] for name in _ARRAYS}
                lesson = cls(**arrays, base_sha256=str(stored["base_sha256"]))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
            raise GeoleafError(f"{path} could not be read: {error}. Restore it, or teach again.") from error
        fits = lesson.hidden.shape[1:] == (count_features(n_classes) + 1,)
        if not fits or lesson.vouched.shape != (len(VOUCHED_COLOURS), n_classes, *COLOUR_CELLS):
            raise GeoleafError(f"{path} is not for the {n_classes} classes of its card. Teach again.")
        return lesson

    def _from_planes(self, planes: np.ndarray) -> np.ndarray:
        n_classes, n_hidden = self.output.shape
        count = planes.shape[1]
        logits = np.empty((n_classes, count + -count % _PIXELS_AT_ONCE), np.float32)
        inputs = np.ones((len(planes) + 1, _PIXELS_AT_ONCE), np.float32)
        units = np.empty((n_hidden + n_classes, _PIXELS_AT_ONCE), np.float32)
        first = np.vstack([self.hidden, self.direct])
        second = np.hstack([self.output, np.eye(n_classes, dtype=np.float32)])
        for start in range(0, count, _PIXELS_AT_ONCE):
            part = planes[:, start : start + _PIXELS_AT_ONCE]
            inputs[:-1, : part.shape[1]] = part
            np.matmul(first, _in_parts(inputs), out=_in_parts(units))
            cv2.threshold(units[:n_hidden], 0, 0, cv2.THRESH_TOZERO, units[:n_hidden])
            np.matmul(second, _in_parts(units), out=_in_parts(logits[:, start : start + _PIXELS_AT_ONCE]))
        return logits[:, :count]

    def _vouched_classes(self, pixels: Features | Described, proposed: np.ndarray) -> np.ndarray:
        """Take back each proposed change that the scribbles do not vouch for."""
        changed = np.flatnonzero(proposed != pixels.base)
        before = pixels.base.take(changed)
        after = proposed.take(changed)
        deepest = self.deepest.take(before * np.uint16(len(self.deepest)) + after)
        is_vouched = (pixels.depth.take(changed) <= deepest).view(np.uint8)
        for table, colour in zip(self.vouched, VOUCHED_COLOURS, strict=True):
            places = before.astype(np.int32)
            colours = _flat_planes(pixels)[colour].take(changed, axis=1)
            for cells, count in zip(colour_cells(colours), COLOUR_CELLS, strict=True):
                places *= count
                places += cells
            is_vouched &= (table.take(places) >> after).astype(np.uint8)
        classes = proposed.flatten()
        classes[changed] = before ^ (before ^ after) * is_vouched  # many times faster than np.where
        return classes.reshape(proposed.shape)
