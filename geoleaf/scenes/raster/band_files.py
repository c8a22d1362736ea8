"""Orthomosaics that come as one file for each band, as Pix4D and DJI Terra export them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from rasterio.dtypes import dtype_rev, typename_fwd
from rasterio.io import DatasetReader

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.grid import Window
from geoleaf.scenes.raster.bands import SPELLINGS, band_named
from geoleaf.scenes.raster.file import RasterFile, Stack

_BAND_WORD = re.compile(rf"(?<![a-z])(?:{'|'.join(SPELLINGS.values())})(?![a-z])", re.IGNORECASE)
_FEWEST_BANDS = 3


def group_band_files(
    rasters: Mapping[str, Path], n_named: int = 0
) -> tuple[dict[str, Path | Stack], list[str]]:
    """Each orthomosaic by name, and the names of the other one-band files, such as index maps.

    Files whose names differ only in a band's name are one orthomosaic. So are files whose names say
    nothing, in the order given, if the user has named just that many bands.
    """
    single = {name: path for name, path in rasters.items() if _is_one_band(path)}
    groups = band_file_groups(single)
    if not groups and len(single) == n_named >= _FEWEST_BANDS:
        groups = {next(iter(single)): dict.fromkeys(single, "")}
    patterns = {name: pattern for pattern, bands in groups.items() for name in bands}
    left_out = [name for name in single if name not in patterns]
    if len(left_out) == len(rasters):  # opening the first says what is wrong with it
        return dict(rasters), []
    found: dict[str, Path | Stack] = {}
    for name, path in rasters.items():
        if name not in single:
            found[name] = path
        elif name in patterns and patterns[name] not in found:
            found[patterns[name]] = _stacked(
                {rasters[each]: band for each, band in groups[patterns[name]].items()}
            )
    return found, left_out


def band_file_groups(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """Group one-band files whose names differ only in a band's name. A group has each file's band."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        if words := list(_BAND_WORD.finditer(PurePosixPath(name).name)):
            groups[_pattern(name, words[-1])][name] = str(band_named(words[-1][0]))
    return {pattern: bands for pattern, bands in groups.items() if len(bands) >= _FEWEST_BANDS}


def _is_one_band(path: Path) -> bool:
    """Whether a file has one band, with or without alpha."""
    file = RasterFile(path)
    with file.in_use(), file.borrow() as dataset:
        return bool(dataset.count < _FEWEST_BANDS)


def _pattern(name: str, word: re.Match[str]) -> str:
    """A file's name with `BAND` for its band's name, which may also be the name of its folder."""
    folders = ["BAND" if part.lower() == word[0].lower() else part for part in name.split("/")[:-1]]
    return "/".join([*folders, f"{word.string[: word.start()]}BAND{word.string[word.end() :]}"])


def _stacked(bands: Mapping[Path, str]) -> Stack:
    """A virtual raster of the ground that all the files share, on the first one's pixels."""
    paths = list(bands)
    root = Element("VRTDataset")
    alphas: list[Element] = []
    first_file = RasterFile(paths[0])
    with first_file.in_use(), first_file.borrow() as first:
        shared = Window(0, 0, first.width, first.height)
        for path, name in bands.items():
            file = RasterFile(path)
            with file.in_use(), file.borrow() as dataset:
                place = _place(dataset, first, paths)
                shared = shared.clipped(Window(*map(int, np.rint(place))))
                _add_source(_add_band(root, dataset, name), dataset, 1, place)
                if dataset.count == 2 and not alphas:
                    alphas.append(Element("VRTRasterBand", dataType=_type_of(dataset)))
                    SubElement(alphas[0], "Description").text = "alpha"
                    _add_source(alphas[0], dataset, 2, place)
        if shared.is_empty:
            raise GeoleafError(f"{listing(paths)} share no ground. Give the bands of one flight.")
        root.extend(alphas)
        _georeference(root, first, shared)
    return Stack(paths[0], tostring(root, encoding="unicode"))


def _place(dataset: DatasetReader, first: DatasetReader, paths: Sequence[Path]) -> np.ndarray:
    """The left, top, right and bottom of a file, in the first file's pixels."""
    ours = ~first.transform @ dataset.transform
    is_parallel = abs(ours.b) + abs(ours.d) < 1e-9 and ours.a > 0 and ours.e > 0
    if dataset.crs != first.crs or dataset.dtypes[0] != first.dtypes[0] or not is_parallel:
        raise GeoleafError(
            f"{listing(paths)} look like the bands of one image, but differ in CRS, rotation or data type. "
            "Export them all with the same settings."
        )
    return np.round([*(ours @ (0, 0)), *(ours @ (dataset.width, dataset.height))], 3)


def _type_of(dataset: DatasetReader) -> str:
    return str(typename_fwd[dtype_rev[dataset.dtypes[0]]])


def _add_band(root: Element, dataset: DatasetReader, name: str) -> Element:
    band = SubElement(root, "VRTRasterBand", dataType=_type_of(dataset))
    facts = {"Description": name, "NoDataValue": dataset.nodata}
    facts |= {"Scale": dataset.scales[0], "Offset": dataset.offsets[0]}
    for tag, value in facts.items():
        if value is not None:
            SubElement(band, tag).text = str(value)
    return band


def _add_source(band: Element, dataset: DatasetReader, number: int, place: np.ndarray) -> None:
    source = SubElement(band, "SimpleSource")
    SubElement(source, "SourceFilename").text = Path(dataset.name).absolute().as_posix()
    SubElement(source, "SourceBand").text = str(number)
    SubElement(source, "SrcRect", xOff="0", yOff="0", xSize=str(dataset.width), ySize=str(dataset.height))
    left, top, right, bottom = place.tolist()
    SubElement(
        source, "DstRect", xOff=str(left), yOff=str(top), xSize=str(right - left), ySize=str(bottom - top)
    )


def _georeference(root: Element, first: DatasetReader, shared: Window) -> None:
    """Crop the virtual raster to a window of the first file, and give it that file's place and tags."""
    root.attrib = {"rasterXSize": str(shared.width), "rasterYSize": str(shared.height)}
    for place in root.iter("DstRect"):
        place.set("xOff", str(float(place.attrib["xOff"]) - shared.x0))
        place.set("yOff", str(float(place.attrib["yOff"]) - shared.y0))
    SubElement(root, "SRS").text = first.crs.to_wkt() if first.crs else ""
    transform = first.transform @ first.transform.translation(shared.x0, shared.y0)
    SubElement(root, "GeoTransform").text = ", ".join(map(repr, transform.to_gdal()))
    metadata = SubElement(root, "Metadata")
    for key, value in (first.tags() | first.tags(ns="IMAGERY")).items():
        SubElement(metadata, "MDI", key=key).text = value
