"""The unit of work: read one tile, run the model on it, and count its core."""

import io
import zlib
from typing import NamedTuple, Self, cast

import numpy as np
import shapely

from geoleaf.core.card import NOT_MEASURED
from geoleaf.core.grid import Window
from geoleaf.core.objects import Detector, Objects
from geoleaf.core.scene import Image
from geoleaf.core.segmenter import FieldReader, Part, Segmenter
from geoleaf.engine.detection import detect_around, drawn
from geoleaf.engine.plan import Fit, Tile, plan_tiles
from geoleaf.engine.spans import Spans, spans_of
from geoleaf.engine.spectra import sum_spectra

Predictor = Segmenter | Detector
"""A model of either sort, ready to run. Its card's task says which."""


class TileResult(NamedTuple):
    """The classes in `window`, and for each of the tile's plots its pixels per class, and valid or not."""

    window: Window
    classes: np.ndarray
    counts: np.ndarray
    sizes: np.ndarray
    confidence: np.ndarray | None = None
    """If the tile asks for it, the probability of each infected pixel's class, from 0 to 255."""
    objects: Objects | None = None
    """What a detector saw in and around the core, in the image's pixels."""
    sums: np.ndarray | None = None
    """The sums of the tile's meter, for each of its plots."""
    packed: bytes = b""
    """All of that in a form to store or send, once `with_packed` has made it."""

    def with_packed(self) -> Self:
        if self.packed:
            return self
        numbers = np.concatenate([self.window, self.counts.shape, self.counts.ravel(), self.sizes]).astype(
            "<i8"
        )
        extras = _pack_extras(self.confidence, self.objects, self.sums)
        packer = zlib.compressobj(strategy=zlib.Z_RLE)  # classes come in runs
        parts = [packer.compress(part) for part in (numbers.tobytes(), self.classes.tobytes(), extras)]
        return self._replace(packed=b"".join([*parts, packer.flush()]))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        raw = zlib.decompress(packed)
        x0, y0, x1, y1, n_plots, n_classes = np.frombuffer(raw, "<i8", 6).tolist()
        numbers = np.frombuffer(raw, "<i8", 6 + n_plots * (n_classes + 1))
        counts, sizes = np.split(numbers[6:], [n_plots * n_classes])
        window = Window(x0, y0, x1, y1)
        classes = np.frombuffer(raw, np.uint8, window.height * window.width, numbers.nbytes)
        classes, counts = classes.reshape(window.height, window.width), counts.reshape(n_plots, n_classes)
        extras = _unpack_extras(raw[numbers.nbytes + classes.nbytes :])
        return cls(window, classes, counts, sizes, *extras, packed)


def core_size(model: Predictor, image: Window | None = None) -> tuple[int, int]:
    """What is left of the back end's tile inside the halo. A detector takes whole a side that fits."""
    sides = image[2:] if image and model.card.finds_objects else (None, None)
    width, height = (
        side if side and side <= most else most - 2 * model.card.margin_px
        for side, most in zip(sides, model.tile_shape[:2], strict=True)
    )
    return width, height


def tiles_for(
    model: Predictor, image: Window, shapes: np.ndarray, sweep_px: float | None = None
) -> list[Tile]:
    """Plan a model's tiles. They are fitted to the plots if it classifies pixels in tiles of any size."""
    card = model.card
    is_free = not (card.finds_objects or model.tile_shape.fixed)
    fit = Fit(2 * card.margin_px, card.stride_px) if is_free else None
    return plan_tiles(image, shapes, core_size(model, image), sweep_px, fit)


def measure_tile(image: Image, model: Predictor, tile: Tile) -> TileResult:
    spans, n_plots, n_classes = spans_of(tile.shapes, tile.core), len(tile.plots), len(model.card.classes)
    if not len(spans.row):  # the plots' bounds reach into the core, but the plots do not
        nothing = np.zeros((n_plots, n_classes), np.int64)
        classes = np.empty((0, 0), np.uint8)
        sums = sum_spectra(image, tile, model.card, Window(0, 0, 0, 0), classes)
        return TileResult(Window(0, 0, 0, 0), classes, nothing, nothing[:, 0], sums=sums)
    confidence, objects = None, None
    if model.card.task == "semantic":
        classes, confidence = _segment(image, cast(Segmenter, model), tile, spans)
    else:
        classes, objects = _detect(image, cast(Detector, model), tile, spans)
    # A box is drawn to be looked at. Its pixels are valid ones, and no more is known of them.
    counted = classes * (classes == NOT_MEASURED) if model.card.task == "detect" else classes
    counts = np.column_stack([spans.tally(counted == number, n_plots) for number in range(n_classes)])
    sums = sum_spectra(image, tile, model.card, spans.window, classes)
    return TileResult(spans.window, classes, counts, spans.sizes(n_plots), confidence, objects, sums)


def _detect(image: Image, detector: Detector, tile: Tile, spans: Spans) -> tuple[np.ndarray, Objects | None]:
    objects, valid = detect_around(image, detector, tile.core)
    measured = spans.mask() & valid[spans.window.slices(tile.core)]
    classes = drawn(objects, detector.card, spans.window)
    return np.maximum(classes, ~measured * np.uint8(NOT_MEASURED)), objects


def _segment(
    image: Image, segmenter: Segmenter, tile: Tile, spans: Spans
) -> tuple[np.ndarray, np.ndarray | None]:
    """The classes of the valid pixels in the spans, and their confidence if it is wanted."""
    wanted = spans.window
    padded = _with_halo(segmenter, tile.core, wanted)
    real = padded.clipped(image.window)
    rgb, valid = image.read(real)
    measured = spans.mask() & valid[wanted.slices(real)]
    if not measured.any():
        return np.full(measured.shape, NOT_MEASURED, np.uint8), None
    if real != padded:
        rows, columns = (real.y0 - padded.y0, padded.y1 - real.y1), (real.x0 - padded.x0, padded.x1 - real.x1)
        rgb = np.pad(rgb, (rows, columns, (0, 0)), mode="symmetric")
    if tile.field:
        segmenter = cast(FieldReader, segmenter).in_field(tile.field)
    if tile.wants_confidence:
        classes, confidence = _most_likely(segmenter, rgb, wanted.slices(padded))
    else:
        classes, confidence = segmenter.segment(rgb, wanted.slices(padded)), None
    return np.maximum(classes, ~measured * np.uint8(NOT_MEASURED)), confidence


def _most_likely(segmenter: Segmenter, rgb: np.ndarray, part: Part) -> tuple[np.ndarray, np.ndarray]:
    planes = segmenter.probabilities(rgb, part)
    best, classes = planes.max(axis=0), np.zeros(planes.shape[1:], np.uint8)
    for number in reversed(range(len(planes))):  # several times faster than argmax over the first axis
        np.putmask(classes, planes[number] == best, number)
    is_infected = np.equal(segmenter.card.roles, "infected").take(classes)
    return classes, (best * 255 + 0.5).astype(np.uint8) * is_infected


def _with_halo(segmenter: Segmenter, core: Window, wanted: Window) -> Window:
    card, shape = segmenter.card, segmenter.tile_shape
    if not shape.fixed:
        return wanted.grown(card.halo_px).snapped(card.stride_px)
    x0, y0 = core.x0 - card.margin_px, core.y0 - card.margin_px
    return Window(x0, y0, x0 + shape.width, y0 + shape.height)


def _pack_extras(plane: np.ndarray | None, objects: Objects | None, sums: np.ndarray | None) -> bytes:
    arrays = [] if plane is None else [plane]
    if objects is not None:
        arrays = [objects.boxes, objects.classes, objects.confidence]
        if objects.outlines is not None:
            text = " ".join(shapely.to_wkb(objects.outlines, hex=True))
            arrays.append(np.frombuffer(text.encode(), np.uint8))
    file = io.BytesIO()
    for array in [np.empty(0) if sums is None else sums, *arrays]:
        np.save(file, array, allow_pickle=False)
    return file.getvalue()


def _unpack_extras(raw: bytes) -> tuple[np.ndarray | None, Objects | None, np.ndarray | None]:
    file, arrays = io.BytesIO(raw), []
    while file.tell() < len(raw):
        arrays.append(np.load(file))
    first, *arrays = arrays
    sums = first if first.size else None
    if len(arrays) <= 1:
        return arrays[0] if arrays else None, None, sums
    boxes, classes, confidence, *text = arrays
    outlines = shapely.from_wkb(np.array(text[0].tobytes().decode().split(), object)) if text else None
    return None, Objects(boxes, classes, confidence, outlines), sums
