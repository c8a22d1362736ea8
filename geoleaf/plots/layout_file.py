"""The keys of a layout file, read and checked."""

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.units import parse_length_m
from geoleaf.files.in_memory import held
from geoleaf.files.records import explain
from geoleaf.files.text import read_text
from geoleaf.files.toml_file import parse_toml

LAYOUT_FORMAT = 1


def _metres(length: object) -> float:
    if not isinstance(length, str) and length != 0:
        raise ValueError(f'give the length its unit, in quotes, as in "{length}m" or "{length}ft"')
    try:
        return parse_length_m(str(length) if length else "0", "the value")
    except GeoleafError as error:
        raise ValueError(str(error).removeprefix("the value: ").rstrip(".")) from None


def _four_points(corners: object) -> object:
    if not isinstance(corners, list) or len(corners) == 4:
        return corners
    if len(corners) == 5 and corners[0] == corners[4]:  # a ring, copied from a GIS
        return corners[:4]
    raise ValueError(f"give four corners, not {len(corners)}")


_AS_LIST = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_BOTH_ENDS = BeforeValidator(lambda value: value if isinstance(value, list) else [value, value])
_ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_Size = Annotated[float, BeforeValidator(_metres), Field(gt=0, lt=10_000)]
_Gap = Annotated[float, BeforeValidator(_metres), Field(ge=0, lt=10_000)]
_Gaps = Annotated[tuple[_Gap, ...], _AS_LIST, Field(min_length=1)]
_Border = Annotated[tuple[NonNegativeInt, NonNegativeInt], _BOTH_ENDS]
_Point = tuple[FiniteFloat, FiniteFloat]
_Number = Annotated[int, Field(ge=0, le=10**12)]

_ROWS = {"rows_per_plot", "row_spacing", "score_rows", "rows_along"}
_NUMBERING = {"first_id", "range_step", "id_prefix", "id_digits"}
_GRID = {
    *("columns", "ranges", "order", "plot_width", "plot_length", "column_gaps", "range_gaps", "ids"),
    *("border_columns", "border_ranges", "fillers", "first_column", "first_range", *_ROWS, *_NUMBERING),
}
# For each way of placing plots: the keys it needs, and the others that it can use.
_PLACEMENTS = {
    "corners": ({"columns", "ranges"}, _GRID),
    "origin": ({"crs", "bearing", "ranges_to", "columns", "ranges", "plot_width", "plot_length"}, _GRID),
    "centres": ({"row_bearing", "plot_width", "plot_length"}, _ROWS),
    "plot_corners": (set(), set()),
}
_OTHER_WORDS = {
    "rows": "ranges",
    "cols": "columns",
    "epsg": "crs",
    "centers": "centres",
    "width": "plot_width",
    "length": "plot_length",
    "alley": "range_gaps",
    "alleys": "range_gaps",
    "serpentine": "order",
    "start": "first_id",
    "inner_rows": "score_rows",
}


class Block(BaseModel):
    """One rectangle of plots, or one list of surveyed plots. Lengths are in metres."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    name: str | None = None
    crs: str | None = None

    corners: Annotated[list[_Point] | str, BeforeValidator(_four_points)] | None = None
    origin: _Point | None = None
    bearing: FiniteFloat = 0.0
    ranges_to: Annotated[Literal["left", "right"], _ANY_CASE] = "left"
    centres: str | None = None
    row_bearing: FiniteFloat = 0.0
    plot_corners: str | None = None

    columns: PositiveInt = 1
    ranges: PositiveInt = 1
    plot_width: _Size | None = None
    plot_length: _Size | None = None
    column_gaps: _Gaps | None = None
    range_gaps: _Gaps | None = None

    rows_per_plot: PositiveInt = 1
    row_spacing: _Size | None = None
    score_rows: Annotated[tuple[PositiveInt, ...], _AS_LIST, Field(min_length=1)] | None = None
    rows_along: Annotated[Literal["length", "width"], _ANY_CASE] | None = None

    border_columns: _Border = (0, 0)
    border_ranges: _Border = (0, 0)
    fillers: tuple[tuple[int, int], ...] = ()
    missing: Annotated[tuple[str, ...], _AS_LIST] = ()

    order: Annotated[Literal["serpentine", "straight"], _ANY_CASE] | None = None
    first_id: _Number | None = None
    range_step: _Number | None = None
    id_prefix: str = ""
    id_digits: int = Field(default=1, ge=1, le=20)
    ids: str | None = None
    first_column: _Number = 1
    first_range: _Number = 1

    @property
    def width_m(self) -> float | None:
        """A plot's size along its range, where the file gives it."""
        return self.plot_width or (self._rows_m if self.rows_along != "width" else None)

    @property
    def length_m(self) -> float | None:
        return self.plot_length or (self._rows_m if self.rows_along == "width" else None)

    @property
    def _rows_m(self) -> float | None:
        return self.row_spacing and self.row_spacing * self.rows_per_plot

    @model_validator(mode="after")
    def _has_one_placement(self) -> Self:
        given = self.model_fields_set
        ways = sorted(given & set(_PLACEMENTS))
        if len(ways) != 1:
            raise ValueError(f"place the plots with exactly one of {listing(_PLACEMENTS)}")
        needed, allowed = _PLACEMENTS[ways[0]]
        sizes = {"plot_width": self.width_m, "plot_length": self.length_m}
        if absent := {key for key in needed - given if not sizes.get(key)}:
            raise ValueError(f"a layout from {ways[0]} also needs {listing(sorted(absent))}")
        if unused := given - needed - allowed - {ways[0], "name", "crs", "missing"}:
            raise ValueError(f"a layout from {ways[0]} has no use for {listing(sorted(unused))}")
        if self.ids and (unused := given & _NUMBERING):
            raise ValueError(f"'ids' names every plot, so there is no use for {listing(sorted(unused))}")
        if "order" in allowed and not (self.order or self.ids):
            raise ValueError('say how the numbers run: order = "serpentine" or order = "straight"')
        return self

    @model_validator(mode="after")
    def _counts_fit(self) -> Self:
        if sum(self.border_columns) >= self.columns or sum(self.border_ranges) >= self.ranges:
            raise ValueError("the borders leave no plots; 'columns' and 'ranges' count the borders too")
        if (self.score_rows or self.row_spacing) and "rows_per_plot" not in self.model_fields_set:
            raise ValueError("'score_rows' and 'row_spacing' need 'rows_per_plot'")
        if rows := sorted(self.score_rows or ()):
            if rows[-1] > self.rows_per_plot:
                raise ValueError(f"'score_rows' has row {rows[-1]}, and a plot has {self.rows_per_plot}")
            if rows != list(range(rows[0], rows[0] + len(rows))):
                raise ValueError("'score_rows' must list rows that are next to each other, such as [2, 3]")
        across = self.plot_length if self.rows_along == "width" else self.plot_width
        if across and self._rows_m and abs(across / self._rows_m - 1) > 0.03:
            raise ValueError(
                f"{self.rows_per_plot} rows at that 'row_spacing' span {self._rows_m:.3g} m, and the plot "
                f"is given as {across:.3g} m across; keep one of the two"
            )
        return self


def read_blocks(path: Path) -> dict[str, Block]:
    """A layout file's blocks, each under the words that point to it in a message.

    Keys above the first `[[blocks]]` hold for every block.
    """
    shared = _parse(path)
    version = shared.pop("format_version", LAYOUT_FORMAT)
    if version != LAYOUT_FORMAT:
        raise GeoleafError(
            f"{path} has format_version {version!r}, and this geoleaf reads {LAYOUT_FORMAT}. "
            "Upgrade geoleaf, or correct the number."
        )
    _refuse_unknown_keys(shared, str(path), ["blocks", "format_version"])
    if "blocks" not in shared:
        return {str(path): _checked(shared, str(path))}
    listed = shared.pop("blocks")
    if not (isinstance(listed, list) and listed and all(isinstance(each, dict) for each in listed)):
        raise GeoleafError(f"{path}: start each block with a line of its own that reads [[blocks]].")
    if "missing" in shared:
        raise GeoleafError(f"{path}: 'missing' belongs to one block. Move it below that block's [[blocks]].")
    blocks = {}
    for number, own in enumerate(listed, 1):
        where = f"{path}, block {number}"
        _refuse_unknown_keys(own, where, [])
        blocks[where] = _checked({"name": str(number)} | shared | own, where)
        shared.pop("first_id", None)  # later blocks count on from this one
    return blocks


def _parse(path: Path) -> dict[str, Any]:
    if (given := held(path)) is not None:
        return _as_parsed(given)
    return parse_toml(read_text(path), path)


def _as_parsed(value: Any) -> Any:
    """Copy a caller's layout into the types that TOML gives: dictionaries, lists, text and numbers."""
    if isinstance(value, Mapping):
        return {str(key): _as_parsed(each) for key, each in value.items() if each is not None}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_as_parsed(each) for each in value]
    return str(value) if isinstance(value, Path) else value


def _refuse_unknown_keys(content: dict[str, Any], where: str, also: list[str]) -> None:
    known = [*Block.model_fields, *also]
    for key in content:
        if key not in known:
            close = difflib.get_close_matches(key.lower(), known, n=1)
            guess = _OTHER_WORDS.get(key.lower()) or next(iter(close), None)
            fix = f"Did you mean '{guess}'?" if guess else f"The keys are {listing(known, len(known))}."
            raise GeoleafError(f"{where}: '{key}' is not a layout key. {fix}")


def _checked(content: dict[str, Any], where: str) -> Block:
    try:
        return Block.model_validate(content)
    except ValidationError as error:
        if any(fault["loc"][:1] == ("corners",) and len(fault["loc"]) > 1 for fault in error.errors()):
            raise GeoleafError(
                f"{where}: write 'corners' as four [x, y] pairs of numbers with decimal points, or as the "
                "name of a point file."
            ) from error
        raise GeoleafError(f"{where}: {explain(error).replace('Value error, ', '')}.") from error
