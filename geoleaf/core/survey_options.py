"""The options that say how to read a survey's images, which `score` and `inspect` share.

To add one, give it a line in `SurveyArguments`, and a field for its parsed value in `SurveyOptions`.
The command line, the functions' signatures and `run.json` follow from those.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, TypeAlias, TypedDict, TypeVar, get_args

from geoleaf.core.errors import GeoleafError
from geoleaf.core.units import parse_length_m

if TYPE_CHECKING:
    from pandas import DataFrame
    from rasterio.io import DatasetReader

    from geoleaf.core.scene import Kind

F = TypeVar("F", bound=Callable[..., Any])

_NOUNS: dict["Kind", str] = {
    "orthomosaic": "orthomosaics",
    "frame": "drone frames",
    "photo": "handheld photos",
}


@dataclass(frozen=True)
class Option:
    """How one option is described and parsed.

    Attributes:
        metavar: What stands for its value in `--help`.
        help: What it does, in a sentence.
        kinds: The kinds of image that it applies to. It is refused for others.
        parse: Turns what was given, and the option's name for messages, into the value to keep.
        field: The attribute of `SurveyOptions` that keeps the value, if that has another name.
        typed: The type on the command line: `str`, `Path`, `bool` for a switch, `list[str]` if repeated.
    """

    metavar: str
    help: str
    kinds: tuple["Kind", ...] = tuple(_NOUNS)
    parse: Callable[[Any, str], Any] = lambda value, flag: value
    field: str = ""
    typed: Any = str


def _size_m(length: str | float, flag: str) -> float:
    metres = parse_length_m(length, flag)
    if not metres > 0:
        raise GeoleafError(f"{flag} is {length}. Give a length of more than 0.")
    return metres


def _size(field: str, help: str, *kinds: "Kind") -> Option:
    return Option("LENGTH", help, kinds, _size_m, field)


def _offset(field: str, help: str, *kinds: "Kind") -> Option:
    return Option("LENGTH", help, kinds, parse_length_m, field)


def _file(help: str, *kinds: "Kind") -> Option:
    return Option("FILE", help, kinds, lambda path, flag: Path(path), typed=Path)


def _paths(given: str | Path | Sequence[str | Path], flag: str) -> tuple[Path, ...]:
    return tuple(map(Path, [given] if isinstance(given, str | Path) else given))


Length = str | float | None
File: TypeAlias = "str | Path | DataFrame | DatasetReader | None"


class SurveyArguments(TypedDict, total=False):
    """The options as a caller gives them. A length is text with its unit, or a number of metres."""

    plot_id: Annotated[str | None, Option("COLUMN", "The column that names each plot.")]
    buffer: Annotated[
        Length, _offset("buffer_m", "Leave out each plot's edge, as in 10cm.", "orthomosaic", "frame")
    ]
    cell: Annotated[
        Length, _size("cell_m", "Side of the grid's cells when there are no plots.", "orthomosaic")
    ]
    bands: Annotated[
        str | Sequence[int | str] | None,
        Option(
            "NAMES",
            "Each band's name in file order, as in blue,green,red,rededge,nir, with - to skip one. "
            "Or the numbers of the red, green and blue bands, as in 3,2,1.",
            ("orthomosaic", "frame"),
        ),
    ]
    exclude: Annotated[
        str | Path | Sequence[str | Path] | None,
        Option(
            "FILE",
            "Plots, pictures or polygons to leave out, each with a reason. It may be repeated.",
            parse=_paths,
            typed=list[Path],
        ),
    ]
    index: Annotated[
        str | Sequence[str] | None,
        Option(
            "NAME[=FORMULA]",
            'A further vegetation index, such as osavi or "ratio=nir/red". May be repeated.',
            parse=lambda texts, flag: (texts,) if isinstance(texts, str) else tuple(texts),
            typed=list[str],
        ),
    ]
    manifest: Annotated[File, _file("Photos: a table of each one's plot, position, scale or part.", "photo")]
    gsd: Annotated[Length, _size("gsd_m", "Photos: ground size of a pixel, as in 0.27mm.", "photo")]
    per_leaf: Annotated[
        bool | None,
        Option("", "Photos of detached leaves: give each leaf a row of leaves.csv.", ("photo",), typed=bool),
    ]
    object_size: Annotated[
        Length,
        _size("object_size_m", "Photos: side of a block that is not 1in, or of a rescaled marker.", "photo"),
    ]
    distance: Annotated[
        Length,
        _size("distance_m", "Photos and frames: from the camera down to the canopy.", "photo", "frame"),
    ]
    reference: Annotated[File, _file("Frames: an orthomosaic of the field to place them on.", "frame")]
    poses: Annotated[
        File, _file("Frames: cameras solved by OpenDroneMap, OpenSfM, Metashape or Pix4D.", "frame")
    ]
    dsm: Annotated[
        File,
        _file(
            "The flight's surface model: for an orthomosaic's canopy heights, or uneven ground under frames.",
            "orthomosaic",
            "frame",
        ),
    ]
    ground: Annotated[
        File, _file("With --dsm: a model of the bare ground, for a flight that shows none.", "orthomosaic")
    ]
    canopy_height: Annotated[
        Length,
        _offset("canopy_height_m", "Frames: height of the canopy's top above the take-off point.", "frame"),
    ]


OPTIONS: dict[str, Option] = {
    name: get_args(annotation)[1] for name, annotation in SurveyArguments.__annotations__.items()
}


@dataclass(frozen=True)
class SurveyOptions:
    """The parsed options. Each default stands for an option that was not given."""

    plot_id: str | None = None
    buffer_m: float = 0.0
    cell_m: float | None = None
    bands: str | Sequence[int | str] | None = None
    index: tuple[str, ...] = ()
    exclude: tuple[Path, ...] = ()
    manifest: Path | None = None
    gsd_m: float | None = None
    per_leaf: bool = False
    object_size_m: float | None = None
    distance_m: float | None = None
    reference: Path | None = None
    poses: Path | None = None
    dsm: Path | None = None
    ground: Path | None = None
    canopy_height_m: float = 0.0

    @classmethod
    def parse(cls, arguments: Mapping[str, Any]) -> Self:
        """Parse a caller's `SurveyArguments`."""
        values = {}
        for name, value in arguments.items():
            if name not in OPTIONS:
                raise TypeError(f"got an unexpected keyword argument '{name}'")
            if value is not None:
                values[OPTIONS[name].field or name] = OPTIONS[name].parse(value, flag_of(name))
        return cls(**values)

    @property
    def files(self) -> list[Path]:
        return [*(value for value in vars(self).values() if isinstance(value, Path)), *self.exclude]

    @property
    def expected_kind(self) -> "Kind | None":
        """The one kind of image that these options could be for, if there is only one."""
        kinds = set(_NOUNS).intersection(*(option.kinds for option in self._given().values()))
        return kinds.pop() if len(kinds) == 1 else None

    def check(self, kind: "Kind") -> None:
        """Refuse an option that does not apply, or the user would think that it had been used."""
        for name, option in self._given().items():
            if kind not in option.kinds:
                meant = " and ".join(_NOUNS[each] for each in option.kinds)
                raise GeoleafError(
                    f"{flag_of(name)} is for {meant}, and these are {_NOUNS[kind]}. Leave it out."
                )

    def settings(self, kind: "Kind") -> dict[str, Any]:
        """Return the options' entries in `run.json`."""
        fields = [each.field or name for name, each in OPTIONS.items() if kind in each.kinds]
        values = {field: getattr(self, field) for field in fields}
        values |= {"exclude": list(map(str, self.exclude)), "index": list(self.index)}
        return {field: str(value) if isinstance(value, Path) else value for field, value in values.items()}

    def _given(self) -> dict[str, Option]:
        return {name: option for name, option in OPTIONS.items() if getattr(self, option.field or name)}


def flag_of(name: str) -> str:
    """Return an option's name on the command line."""
    return "--" + name.replace("_", "-")


def spell_out_options(function: F, annotations: Mapping[str, Any]) -> F:
    """Replace `**options` in a function's signature by a parameter for each option, before `progress`."""
    signature = inspect.signature(function)
    *others, progress, _ = signature.parameters.values()
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in annotations.items()
    ]
    parameters = [*others, *options, progress.replace(kind=inspect.Parameter.KEYWORD_ONLY)]
    vars(function)["__signature__"] = signature.replace(parameters=parameters)
    return function


def takes_survey_options(function: F) -> F:
    """Show each option in a function's signature and in its help, where that has a line `**options`."""
    lines = [f"{name}: {option.help}" for name, option in OPTIONS.items()]
    before, found, after = inspect.cleandoc(function.__doc__ or "").partition("**options")
    if found:
        function.__doc__ = before + "\n    ".join([*lines, ""]).rstrip(" ") + after.partition("\n")[2]
    annotations = {name: get_args(each)[0] for name, each in SurveyArguments.__annotations__.items()}
    return spell_out_options(function, annotations)
