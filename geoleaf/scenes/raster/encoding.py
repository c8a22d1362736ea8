"""How a raster's numbers become 8-bit sRGB and a mask. It is settled once per raster, from a sample."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rasterio.enums import MaskFlags
from rasterio.io import DatasetReader

from geoleaf.core.errors import GeoleafError
from geoleaf.core.grid import Window
from geoleaf.core.scene import COLOURS, Pixels
from geoleaf.scenes.raster.bands import possible_alpha
from geoleaf.scenes.raster.file import gdal_window
from geoleaf.scenes.raster.sampling import INTEGER_SCALES, is_opacity, patches_of, values_in

_GLINT_HEADROOM = 1.5
"""Float imagery overshoots white where the sun glints, and where it has been resampled."""
_METASHAPE_SCALE = 32_768
_REFLECTANCE_SCALES = (10_000, _METASHAPE_SCALE, 65_535)
"""What stitching programs store for a reflectance of 1, in whole numbers."""
_USUAL_REFLECTANCE = 0.1
_TOO_DARK = 0.025
_BRIGHTEST_INFRARED = 0.8
"""A canopy reflects up to about 0.6 of the near-infrared, and soil less."""
_BLUE_SHARE = 0.75
"""The blue that soil and green leaves reflect, roughly, as a share of the lesser of their red and green."""
_LEAF_BLUE_PER_INFRARED = 0.07
"""Leaves absorb blue even when they are yellow or brown."""
_SOIL_TO_LEAF_NDVI = (0.25, 0.4)


@dataclass(frozen=True)
class Encoding:
    """How a raster's numbers are read. `run.json` records it for each raster."""

    names: dict[str, int]
    """The number of each band whose name is known."""
    white: float = 255.0
    """The value that becomes 255 in the picture that a model sees."""
    linear: bool = False
    """Whether values are reflectance, to which the sRGB curve is applied."""
    alpha_band: int | None = None
    full_scale: float = 255.0
    """The value that is 1 in indices and band means. It is `white`, unless the picture was brightened."""
    scale_is_guessed: bool = False
    """Whether `full_scale` is a reflectance of 1 that was judged from the values alone."""

    @property
    def bands(self) -> list[int]:
        """The numbers of the red, the green and, if there is one, the blue band."""
        return [self.names[colour] for colour in COLOURS if colour in self.names]

    @property
    def has_blue(self) -> bool:
        return "blue" in self.names

    def read(self, dataset: DatasetReader, window: Window, **resampling: Any) -> Pixels:
        """A window as a colour picture. Where there is no blue band, one is made up to look natural."""
        numbers = self.bands if self.has_blue else [*self.bands, self.names["nir"]]
        raw, valid = _read_raw(dataset, window, numbers, self.alpha_band, **resampling)
        colours = list(raw) if self.has_blue else [*raw[:2], _likely_blue(*raw)]
        rgb = cv2.merge([self._to_bytes(band) for band in colours])
        return Pixels(rgb if valid.all() else cv2.copyTo(rgb, valid.view(np.uint8)), valid)

    def read_values(self, dataset: DatasetReader, window: Window) -> tuple[np.ndarray, ...]:
        """Each named band as float32, with 1 for full scale, and NaN where that band alone is missing."""
        planes = []
        numbers = list(self.names.values())
        for number, stored in zip(numbers, dataset.read(numbers, window=gdal_window(window)), strict=True):
            plane = stored.astype(np.float32)
            nodata = dataset.nodatavals[number - 1]
            if nodata is not None and (nodata < 0 or nodata > 2 * self.full_scale):
                with np.errstate(over="ignore"):
                    plane[plane == np.float32(nodata)] = np.nan
            factor = dataset.scales[number - 1]
            plane *= np.float32(1 / self.full_scale if factor == 1 else factor)
            planes.append(plane + np.float32(dataset.offsets[number - 1]))
        return tuple(planes)

    def _to_bytes(self, band: np.ndarray) -> np.ndarray:
        if band.dtype == np.uint8:
            return band
        light = np.nan_to_num(band.astype(np.float32), copy=False).clip(0, self.white) / np.float32(
            self.white
        )
        if self.linear:
            light = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        return (light * 255 + 0.5).astype(np.uint8)


def settle_encoding(dataset: DatasetReader, path: Path, names: dict[str, int], near: np.ndarray) -> Encoding:
    """Judge patches spread over the raster, and at the pixels `near`, where imagery is expected."""
    plain = Encoding(names)
    bands = plain.bands
    alpha = possible_alpha(dataset, list(names.values()))
    is_bytes = dataset.dtypes[bands[0] - 1] == "uint8"
    if is_bytes and alpha is None:
        return plain
    patches = list(patches_of(dataset, near))
    if alpha and not is_opacity(values_in(dataset, patches, alpha)):
        alpha = None
    if is_bytes:
        return Encoding(names, alpha_band=alpha)
    sample = np.hstack([_brightness(dataset, patch, bands, alpha) for patch in patches])
    if not len(sample):  # the imagery, if there is any, lies between the patches
        pieces = Window(0, 0, dataset.width, dataset.height).split(2048)
        sample = next(
            filter(len, (_brightness(dataset, piece, bands, alpha) for piece in pieces)), np.zeros(1)
        )
    white = _white_level(dataset, path, bands[0], float(np.percentile(sample, 99.9)))
    is_multispectral = dataset.count - bool(alpha) > 3 or "nir" in names
    is_light = is_multispectral or not _is_white_of_colour(dataset, bands[0], white)
    if _was_bytes(sample, white) or not (is_light or _is_dim(sample, white)):
        return Encoding(names, white, False, alpha, white)
    is_guessed = white > 1 and dataset.scales[bands[0] - 1] == 1
    if is_guessed and _is_from_metashape(dataset) and is_light and white > INTEGER_SCALES[0]:
        white = _METASHAPE_SCALE
        is_guessed = False
    elif is_light and white in INTEGER_SCALES[1:]:
        infrared = _bright_infrared(dataset, patches, names, alpha)
        possible = (scale for scale in _REFLECTANCE_SCALES if infrared <= _BRIGHTEST_INFRARED * scale)
        white = next((scale for scale in possible if _is_dim(sample, scale)), white)
    return Encoding(names, _exposed(sample, white), True, alpha, float(white), is_guessed)


def _likely_blue(red: np.ndarray, green: np.ndarray, nir: np.ndarray) -> np.ndarray:
    """Make up a blue band in which plants and soil look as they usually do. Nothing is measured from it."""
    with np.errstate(all="ignore"):
        ndvi = 1 - 2 / (1 + nir.astype(np.float32) / red)
        leafiness = np.interp(np.nan_to_num(ndvi), _SOIL_TO_LEAF_NDVI, (0, 1))
        usual = _BLUE_SHARE * np.minimum(red, green)
        excess = np.maximum(usual - _LEAF_BLUE_PER_INFRARED * nir, 0)
        return np.asarray(usual - leafiness * excess).astype(red.dtype)


def _is_from_metashape(dataset: DatasetReader) -> bool:
    return "agisoft" in dataset.tags().get("TIFFTAG_SOFTWARE", "").lower()


def _bright_infrared(
    dataset: DatasetReader, patches: list[Window], names: dict[str, int], alpha: int | None
) -> float:
    """A high value of near-infrared, in which a canopy is bright however dark its colours are."""
    if "nir" not in names:
        return 0.0
    sample = np.hstack([_brightness(dataset, at, [names["nir"], names["red"]], alpha) for at in patches])
    return float(np.percentile(sample, 98)) if len(sample) else 0.0


def _was_bytes(sample: np.ndarray, white: float) -> bool:
    """Whether these are 8-bit colours, stretched or shifted to fill a wider type."""
    levels = sample * 255 / white
    stretched = np.abs(levels - levels.round()) <= (1e-3 if white <= 255 else 255 / white)
    return bool(stretched.all() or (white > 255 and not (sample % ((white + 1) / 256)).any()))


def _is_white_of_colour(dataset: DatasetReader, band: int, white: float) -> bool:
    """Say whether finished colour could have this white, since it fills its type or a stated bit depth.

    Numbers that stop well short of that are reflectance or a sensor's counts, and both measure light.
    """
    return round(white) in (1, 255, 65_535) or "NBITS" in dataset.tags(band, ns="IMAGE_STRUCTURE")


def _is_dim(sample: np.ndarray, white: float) -> bool:
    """Leaves and soil reflect under a fifth of visible light; a photograph shows them at mid-grey."""
    median, bright = np.percentile(sample, [50, 99]) / white
    return bool(median < 0.2 and bright < 0.45)


def _exposed(sample: np.ndarray, white: float) -> float:
    """Radiance has no full scale, and left as dark as it is stored it would all read as shadow."""
    median = float(np.median(sample))
    return median / _USUAL_REFLECTANCE if 0 < median < _TOO_DARK * white else float(white)


def _read_raw(
    dataset: DatasetReader, window: Window, bands: list[int], alpha: int | None, **resampling: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The colour bands as stored, and which pixels are valid by the file's own account."""
    where = {"window": gdal_window(window), **resampling}
    raw = dataset.read(bands, **where)
    valid = np.isfinite(raw).all(axis=0) if raw.dtype.kind == "f" else np.ones(raw.shape[1:], bool)
    nodata = dataset.nodatavals[bands[0] - 1]
    if nodata is not None:
        # In one band alone, 0 or 255 is just a dark or a bright pixel.
        with np.errstate(over="ignore"):
            marker = raw.dtype.type(nodata) if raw.dtype.kind == "f" else nodata
        valid &= (raw != marker).all(axis=0) if nodata < 0 else (raw != marker).any(axis=0)
    if alpha:
        valid &= dataset.read(alpha, **where) > 0
    if dataset.mask_flag_enums[bands[0] - 1] == [MaskFlags.per_dataset]:
        valid &= dataset.read_masks(bands[0], **where) > 0
    return raw, valid


def _brightness(dataset: DatasetReader, patch: Window, bands: list[int], alpha: int | None) -> np.ndarray:
    """The brightest band of each valid pixel, leaving out pure greys, which may be fill."""
    raw, valid = _read_raw(dataset, patch, bands, alpha)
    top = raw.max(axis=0)
    return top[valid & (top != raw.min(axis=0))].astype(float)


def _white_level(dataset: DatasetReader, path: Path, band: int, brightest: float) -> float:
    """The smallest of the usual full scales that holds the sample."""
    scales: tuple[float, ...] = INTEGER_SCALES
    if np.dtype(dataset.dtypes[band - 1]).kind == "f":
        scales, brightest = (1, *scales), brightest / _GLINT_HEADROOM
    elif 0 < (factor := dataset.scales[band - 1]) < 1 and brightest * factor <= _GLINT_HEADROOM:
        return 1 / factor
    elif bits := dataset.tags(band, ns="IMAGE_STRUCTURE").get("NBITS"):
        return 2.0 ** int(bits) - 1
    for scale in scales:
        if brightest <= scale:
            return float(scale)
    raise GeoleafError(f"{path} holds values past 65,535, which are not colours. Export it as 8-bit RGB.")
