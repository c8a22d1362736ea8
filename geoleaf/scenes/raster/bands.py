"""What each band of a raster holds. Band numbers count from 1."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.scene import COLOURS
from geoleaf.scenes.raster.sampling import is_opacity, patches_of, values_in

SPELLINGS = {
    "rededge": r"red[\W_]*edge|re",
    "nir": r"near[\W_]*(?:infra[\W_]*red|ir)|nir",
    "red": r"red",
    "green": r"green|gre",
    "blue": r"blue",
}
"""How descriptions and file names write each band. A name that contains another comes before it."""

_WAVELENGTHS_NM = {
    "blue": (440, 475, 495),
    "green": (525, 560, 580),
    "red": (640, 668, 690),
    "rededge": (700, 720, 745),
    "nir": (770, 840, 900),
}
"""The least, the usual and the greatest centre of each band."""
_OTHER_WORDS = {"infrared", "ir", "coastal", "lwir", "thermal", "pan", "panchro", "ndvi"}
_SKIP = "-"
_FIX = (
    "Name each band in file order, as in --bands blue,green,red,rededge,nir, "
    "or give the red, green and blue band numbers, as in --bands 3,2,1."
)


def name_bands(
    dataset: DatasetReader, path: Path, chosen: str | Sequence[int | str] | None
) -> dict[str, int]:
    """The number of each band whose name is known: red and green, and blue or near-infrared at least.

    The user's choice comes first, then the bands' descriptions, then the usual order of a colour image.
    """
    if dataset.count < 3:
        raise GeoleafError(
            f"{path} has {dataset.count} band(s). Give a colour image, or the files of all its bands."
        )
    described = _described(dataset.descriptions)
    if chosen is not None:
        return _parse_choice(chosen, described, dataset, path)
    if _is_enough(described):
        return described
    if any(map(band_named, dataset.descriptions[:3])):
        unclear = " or ".join(colour for colour in COLOURS if colour not in described)
        raise GeoleafError(
            f"{path} has no single {unclear} band among {listing(dataset.descriptions, 12)}. {_FIX}"
        )
    return described | dict(zip(COLOURS, _unnamed_colours(dataset, path), strict=True))


def possible_alpha(dataset: DatasetReader, named: Sequence[int]) -> int | None:
    """The band that may be alpha. Only its values can tell, since near-infrared is often tagged so."""
    for band in sorted(set(dataset.indexes) - set(named), reverse=True):
        name = band_named(dataset.descriptions[band - 1])
        is_placed = dataset.colorinterp[band - 1] == ColorInterp.alpha or band == dataset.count
        if name == "alpha" or (name is None and is_placed):
            return int(band)
    return None


def band_named(description: str | None) -> str | None:
    """A key of `SPELLINGS`, `alpha` or `other`; None if the description names no kind of band."""
    text = (description or "").lower().strip()
    for name, spelling in (SPELLINGS | {"alpha": "alpha"}).items():
        if re.search(rf"(?<![a-z])(?:{spelling})(?![a-z])", text):
            return "other" if name in COLOURS and _has_other_word(text) else name
    if _has_other_word(text):
        return "other"
    if wavelength := re.fullmatch(r"(\d{3,4}(?:\.\d*)?)\s*(?:nm)?", text):
        centre = float(wavelength[1])
        matches = (name for name, (low, _, high) in _WAVELENGTHS_NM.items() if low <= centre <= high)
        return next(matches, "other" if 400 <= centre <= 1100 else None)
    return next((name for name in (*COLOURS, "alpha") if text == name[0]), None)


def _has_other_word(text: str) -> bool:
    return not _OTHER_WORDS.isdisjoint(re.findall(r"[a-z]+", text))


def _is_enough(names: dict[str, int]) -> bool:
    return "red" in names and "green" in names and ("blue" in names or "nir" in names)


def _described(descriptions: Sequence[str | None]) -> dict[str, int]:
    """The bands that descriptions name. Of two with one name, the one nearer its usual wavelength has it."""
    found = {}
    for name, (_, usual_nm, _) in _WAVELENGTHS_NM.items():
        candidates = sorted(
            (_distance_nm(text or "", usual_nm), number)
            for number, text in enumerate(descriptions, 1)
            if band_named(text) == name
        )
        if len(candidates) == 1 or (candidates and candidates[0][0] < candidates[1][0]):
            found[name] = candidates[0][1]
    return found


def _distance_nm(description: str, usual_nm: int) -> int:
    stated = re.search(r"\d{3}", description)
    return abs(int(stated[0]) - usual_nm) if stated else 0


def _unnamed_colours(dataset: DatasetReader, path: Path) -> list[int]:
    """The red, green and blue bands of a file that describes none, if it can only be a colour image."""
    if dataset.count > 4:
        # Its colour tags are no help: writers tag the first three bands RGB whatever they hold.
        raise GeoleafError(f"{path} has {dataset.count} bands, and does not name them. {_FIX}")
    tags = [tag.name for tag in dataset.colorinterp]
    is_tagged = set(COLOURS) <= set(tags)
    colours = [tags.index(colour) + 1 for colour in COLOURS] if is_tagged else [1, 2, 3]
    if dataset.count == 3:
        return colours
    patches = list(patches_of(dataset))
    fourth = values_in(dataset, patches, ({1, 2, 3, 4} - set(colours)).pop())
    if fourth.max() <= 0 or is_opacity(fourth):
        return colours
    # Multispectral cameras put blue or green first. Blue is the darkest colour of leaves and of soil.
    red, green, blue = (np.median(values_in(dataset, patches, band)[fourth > 0]) for band in colours)
    if (is_tagged or tags[3] == "alpha") and blue <= min(red, green):
        return colours
    raise GeoleafError(
        f"{path} has 4 bands of light, and does not name them. {_FIX} "
        "A Mavic 3M or a Sequoia needs --bands green,red,rededge,nir."
    )


def _parse_choice(
    chosen: str | Sequence[int | str], described: dict[str, int], dataset: DatasetReader, path: Path
) -> dict[str, int]:
    words = [str(word).strip().lower() for word in (chosen.split(",") if isinstance(chosen, str) else chosen)]
    option = f"--bands {','.join(words)}"
    if any(word.isdecimal() for word in words):
        bands = [int(word) if word.isdecimal() else 0 for word in words]
        if len(bands) != 3 or len(set(bands)) != 3 or not set(bands) <= set(dataset.indexes):
            raise GeoleafError(
                f"{option} is not three different bands of the {dataset.count} in {path}. {_FIX}"
            )
        others = {name: band for name, band in described.items() if band not in bands}
        return others | dict(zip(COLOURS, bands, strict=True))
    if len(words) != dataset.count and not (len(words) == dataset.count - 1 and _ends_in_alpha(dataset)):
        raise GeoleafError(
            f"{option} names {len(words)} bands, and {path} has {dataset.count}. "
            f"Name each in file order, with {_SKIP} for one to skip."
        )
    names: dict[str, int] = {}
    for number, word in enumerate(words, 1):
        name = _typed_name(word)
        if name in (_SKIP, "alpha"):
            continue
        if name in names or not re.fullmatch(r"[a-z][a-z0-9_]*", name):
            raise GeoleafError(f"{option}: '{word}' is given twice, or is not a name. {_FIX}")
        names[name] = number
    if not _is_enough(names):
        raise GeoleafError(f"{option} must name red and green, and blue or nir. Check the spelling.")
    return names


def _typed_name(word: str) -> str:
    """The usual name of a band that the user typed. A name of their own, such as `red650`, stays."""
    usual = (name for name, spelling in SPELLINGS.items() if re.fullmatch(spelling, word))
    return next(usual, next((colour for colour in COLOURS if word == colour[0]), word))


def _ends_in_alpha(dataset: DatasetReader) -> bool:
    return is_opacity(values_in(dataset, patches_of(dataset), dataset.count))
