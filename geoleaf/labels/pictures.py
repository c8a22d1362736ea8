"""Decoding labelled pictures and their masks, upright as a viewer shows them."""

import base64
import contextlib
import hashlib
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from geoleaf.core.errors import GeoleafError
from geoleaf.files.colour_profiles import in_srgb
from geoleaf.labels.entries import Label, LabelImage, Size

MAX_PIXELS = 170_000_000
MAX_MASK_VALUES = 256
_TRANSPARENT = 1 << 24
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF")


class PictureFacts(NamedTuple):
    size: Size
    """When upright."""
    orientation: int
    digest: str


def check_picture(path: Path) -> PictureFacts:
    """Decode a picture cheaply, so that a damaged one is found before any work starts."""
    with _opened(path) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        # Pillow turns a TIFF itself, and gives its size as turned.
        is_turned = orientation in (5, 6, 7, 8) and image.format != "TIFF"
        size = Size(*image.size[:: -1 if is_turned else 1])
        if image.mode in ("1", "L", "LA", "I", "F") or image.mode.startswith("I;"):
            raise GeoleafError(f"{path} has no colour. geoleaf needs RGB pictures: replace it or remove it.")
        image.draft(None, (1, 1))
        image.load()
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
    return PictureFacts(size, orientation if orientation in range(1, 9) else 1, digest)


def read_picture(path: Path) -> np.ndarray:
    """Read a picture as uint8 sRGB, shaped (height, width, 3)."""
    with _opened(path) as image:
        return np.array(in_srgb(ImageOps.exif_transpose(image), image.info.get("icc_profile")))


def read_mask(path: Path) -> LabelImage:
    """Read an index, palette or RGB mask. A palette's entries have both a number and a colour."""
    with _opened(path) as stored:
        image = ImageOps.exif_transpose(stored)
    if image.mode == "P":
        codes, values = _distinct(np.asarray(image), path)
        palette = bytes(image.getpalette() or []).ljust(768, b"\0")
        return LabelImage(codes, [Label(None, v, "#" + palette[3 * v : 3 * v + 3].hex()) for v in values])
    if len(image.getbands()) > 1:
        codes, values = _distinct(_packed_colours(image), path)
        return LabelImage(codes, [_colour_label(value) for value in values])
    numbers = np.asarray(image.convert("L") if image.mode == "1" else image)
    if image.mode == "F" and not np.array_equal(numbers, numbers.round()):
        raise GeoleafError(f"{path} holds fractions, not class numbers. Save the mask with whole numbers.")
    codes, values = _distinct(numbers, path)
    return LabelImage(
        codes, [_colour_label(v * 0x010101) if 0 <= v < 256 else Label(None, v) for v in values]
    )


def read_stencil(source: Path | io.BytesIO) -> np.ndarray:
    """Read one object's mask, whose painted pixels are those neither black nor transparent."""
    with _opened(source) as image:
        packed = _packed_colours(image)
    return (packed != 0) & (packed != _TRANSPARENT)


def turned_upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """Turn an array from a picture's stored orientation as its EXIF tag turns the picture."""
    array = stored.T if orientation >= 5 else stored
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(array[::rows, ::columns])


def check_size(size: Size, source: object) -> None:
    if min(size) < 1 or size.width * size.height > MAX_PIXELS:
        raise GeoleafError(
            f"{source} is {size} pixels. A labelled picture may have from 1 to {MAX_PIXELS:,}: "
            "cut it into pieces, or label it as an orthomosaic."
        )


@contextlib.contextmanager
def _opened(source: Path | io.BytesIO) -> Iterator[Image.Image]:
    """Open an image file, or the copy of a picture that a LabelMe file holds."""
    path = source if isinstance(source, Path) else "A mask inside a label file"
    try:
        if isinstance(source, Path) and source.suffix.lower() == ".json":
            source = io.BytesIO(base64.b64decode(json.loads(source.read_bytes())["imageData"]))
        with Image.open(source, formats=_FORMATS) as image:
            check_size(Size(*image.size), path)
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise GeoleafError(f"{path} could not be read ({error}). Replace it or remove it.") from error


def _distinct(values: np.ndarray, path: Path) -> tuple[np.ndarray, list[int]]:
    """Give the values that occur, and each pixel's position among them."""
    # Masks are mostly long runs, so the runs' first values are far fewer than the pixels.
    flat = values.ravel()
    starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))
    found, positions = np.unique(flat[starts], return_inverse=True)
    if len(found) > MAX_MASK_VALUES:
        raise GeoleafError(
            f"{path} has {len(found):,} colours, too many for a mask. JPEG compression and smooth resizing "
            "both blend classes: export the masks again, as PNG at the pictures' size."
        )
    codes = np.repeat(positions.astype(np.uint8), np.diff(starts, append=flat.size))
    return codes.reshape(values.shape), [int(value) for value in found]


def _packed_colours(image: Image.Image) -> np.ndarray:
    rgba = np.asarray(image.convert("RGBA")).view(">u4")[..., 0]
    return np.where(rgba & 0xFF, rgba >> 8, _TRANSPARENT)


def _colour_label(packed: int) -> Label:
    if packed == _TRANSPARENT:
        return Label("transparent")
    grey, rest = divmod(packed, 0x010101)
    return Label(None, None if rest else grey, f"#{packed:06x}")
