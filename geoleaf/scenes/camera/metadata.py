"""A picture's EXIF and XMP values by name, before anything is made of them."""

import contextlib
import math
import re
from dataclasses import dataclass
from pathlib import Path

from PIL import ExifTags, Image

from geoleaf.scenes.camera.decoding import opened, orientation_of, upright_size

_GDAL_METADATA = 42112
_GDAL_NAMES = {"PixelXDimension": "ExifImageWidth", "PixelYDimension": "ExifImageHeight"}
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# Cameras write packets that XML parsers reject, and only flat values are needed.
_XMP_ATTRIBUTE = re.compile(r"""\s([\w-]{1,40}:\w{1,60})\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_XMP_ELEMENT = re.compile(r"<([\w-]{1,40}:\w{1,60})>\s*(?:<rdf:Seq>((?:\s*<rdf:li>[^<]*</rdf:li>)+)|([^<]+))")
_XMP_TAG = re.compile(r"<(/?)([\w-]{1,40}:\w{1,60})([^<>]*)>([^<]*)")


@dataclass(frozen=True)
class Metadata:
    """Values as text, under EXIF's names (`FocalLength`) and XMP's (`drone-dji:RelativeAltitude`).

    A field of an XMP structure also stands under both names: `drone-skydio:CameraOrientationNED/Yaw`.
    """

    size: tuple[int, int]
    """Width and height when upright."""
    orientation: int
    values: dict[str, str]
    dpi: tuple[float, ...] = ()
    """Across and down. Cameras and editors write one too, which means nothing."""

    @property
    def stored_size(self) -> tuple[int, int]:
        """Width and height as the sensor saw them."""
        return (self.size[1], self.size[0]) if self.orientation >= 5 else self.size

    def text(self, *names: str) -> str:
        """The first of these tags that has a value."""
        return next((self.values[name] for name in names if self.values.get(name)), "")

    def numbers(self, *names: str) -> list[float]:
        """The numbers in that tag, after its last semicolon. XMP may write one as a fraction."""
        found = re.findall(rf"({_NUMBER})(?:/({_NUMBER}))?", self.text(*names).rpartition(";")[2])
        numbers = [float(top) / (float(bottom or 1) or math.nan) for top, bottom in found]
        return numbers if all(map(math.isfinite, numbers)) else []

    def number(self, *names: str) -> float | None:
        return next(iter(self.numbers(*names)), None)

    def positive(self, *names: str) -> float | None:
        """As `number`, for tags in which cameras write 0 to mean unknown."""
        number = self.number(*names)
        return number if number is not None and number > 0 else None


def read_metadata(path: Path) -> Metadata:
    """Read a picture's header. Damaged tags are left out, since the pixels may be sound."""
    with opened(path) as image:
        values = _xmp(image)
        with contextlib.suppress(KeyError, TypeError, ValueError, OSError):
            values |= _exif(image)
        dpi = tuple(map(float, image.info.get("dpi", ())))
        return Metadata(upright_size(image), orientation_of(image), values, dpi)


def _exif(image: Image.Image) -> dict[str, str]:
    exif = image.getexif()
    main = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    named = {ExifTags.TAGS.get(code): value for code, value in main.items()}
    named |= {ExifTags.GPSTAGS.get(code): value for code, value in exif.get_ifd(ExifTags.IFD.GPSInfo).items()}
    values = {name: _as_text(value) for name, value in named.items() if name and name != "MakerNote"}
    # GDAL moves the tags into a list of its own when it converts a JPEG to TIFF.
    for name, text in re.findall(r'<Item name="EXIF_(\w+)">([^<]*)<', str(exif.get(_GDAL_METADATA, ""))):
        values.setdefault(_GDAL_NAMES.get(name, name), text.strip())
    return values


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        value = str(value[0]) if len(value) == 1 else value.decode("utf-8", "replace")
    elif isinstance(value, tuple):
        value = " ".join(map(str, value))
    return str(value).replace("\0", "").strip()


def _xmp(image: Image.Image) -> dict[str, str]:
    packet = image.info.get("xmp") or b""
    text = packet if isinstance(packet, str) else bytes(packet).decode("utf-8", "replace")
    values = {name: (double or single).strip() for name, double, single in _XMP_ATTRIBUTE.findall(text)}
    for name, items, single in _XMP_ELEMENT.findall(text):
        values[name] = ",".join(re.findall(r"<rdf:li>([^<]*)", items)) or single.strip()
    return values | _xmp_structures(text)


def _xmp_structures(packet: str) -> dict[str, str]:
    """Read the fields of each structure, whether they are attributes or elements."""
    values = {}
    parents: list[str] = []
    for closing, name, attributes, content in _XMP_TAG.findall(packet):
        is_property = not name.startswith(("rdf:", "x:"))
        if closing:
            if parents[-1:] == [name]:
                parents.pop()
            continue
        if parents and content.strip():
            values[f"{parents[-1]}/{name.partition(':')[2]}"] = content.strip()
        if owner := name if is_property else parents and parents[-1]:
            for field, double, single in _XMP_ATTRIBUTE.findall(attributes):
                values[f"{owner}/{field.partition(':')[2]}"] = (double or single).strip()
        if is_property and not attributes.endswith("/"):
            parents.append(name)
    return values
