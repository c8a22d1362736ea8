"""Excel workbooks, in which text is never taken for a number, a date or a formula."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._write_only import WriteOnlyWorksheet as Sheet

from geoleaf.core.columns import has_flag
from geoleaf.core.concerns import BLIND_TO_CANOPY
from geoleaf.core.errors import GeoleafError
from geoleaf.outputs import palette

MOST_ROWS = 1_048_575
_BOLD, _WHITE = Font(bold=True), Font(color="FFFFFF")
_CENTRED = Alignment(horizontal="center", vertical="center")


@dataclass(frozen=True)
class HeatMap:
    """One trait in the shape of the field."""

    title: str
    cells: pd.DataFrame
    """A row for each plot: its `down` and `across` on the sheet, `plot_id`, `value`, `flags`."""
    ramp: palette.Ramp
    sees_canopy: bool = True


def write_sheet(table: pd.DataFrame, path: Path) -> None:
    write_workbook({"Sheet1": table}, path)


def write_workbook(
    sheets: Mapping[str, pd.DataFrame | HeatMap], path: Path, opens_on: str | None = None
) -> None:
    for content in sheets.values():
        if isinstance(content, pd.DataFrame) and len(content) > MOST_ROWS:
            raise GeoleafError(
                f"Excel holds {MOST_ROWS:,} rows, and there are {len(content):,}. Use the CSV files."
            )
    book = Workbook(write_only=True)
    for name, content in sheets.items():
        if isinstance(content, HeatMap):
            _add_heat_map(book.create_sheet(name), content)
        else:
            _add_table(book.create_sheet(name), content)
    book.active = list(sheets).index(opens_on) if opens_on else 0
    book.save(path)


def _add_table(sheet: Sheet, table: pd.DataFrame) -> None:
    for number, (name, values) in enumerate(table.items(), 1):
        longest = max([len(str(name)) + 2, *(len(str(value)) for value in values.head(200))])
        sheet.column_dimensions[get_column_letter(number)].width = min(max(longest + 2, 9), 110)
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(table.shape[1])}{len(table) + 1}"
    sheet.append(_bold(sheet, table.columns))
    for row in table.itertuples(index=False):
        sheet.append([_cell(sheet, value) for value in row])


def _add_heat_map(sheet: Sheet, heat: HeatMap) -> None:
    """The values, and below them the same grid with each plot's id."""
    cells = heat.cells.assign(colour=_colours(heat))
    acrosses = sorted(cells["across"].unique())
    width = min(max(7, cells["plot_id"].str.len().max() + 1), 16)
    for number in range(2, len(acrosses) + 2):
        sheet.column_dimensions[get_column_letter(number)].width = width
    sheet.sheet_view.showGridLines = False
    top = max(np.abs(heat.ramp.breaks))
    number_format = "0" if top > 100 else "0.0" if top > 1 else "0.00"
    for title, shown in ((heat.title, "value"), ("Plot ids", "plot_id")):
        sheet.append(_bold(sheet, [title]))
        sheet.append(_bold(sheet, [None, *acrosses], centred=True))
        for down, line in cells.groupby("down"):
            painted = {
                across: _painted(sheet, value, colour, number_format)
                for across, value, colour in line[["across", shown, "colour"]].itertuples(index=False)
            }
            sheet.append([*_bold(sheet, [down], centred=True), *map(painted.get, acrosses)])
        sheet.append([])
    legend = [*zip(heat.ramp.colours, heat.ramp.labels, strict=True)]
    legend += [(palette.LOST_CANOPY, "thin or bare: leaves may have dropped")] * heat.sees_canopy
    for colour, label in [*legend, (palette.UNMEASURED, "no value")]:
        sheet.append([_painted(sheet, None, colour, number_format), _cell(sheet, label)])
    if not heat.sees_canopy:
        sheet.append([None, _cell(sheet, BLIND_TO_CANOPY.message)])


def _colours(heat: HeatMap) -> np.ndarray:
    values = heat.cells["value"].to_numpy(float)
    colours = np.where(
        np.isnan(values), palette.UNMEASURED, np.take(heat.ramp.colours, heat.ramp.steps(values))
    )
    lost = np.any([has_flag(heat.cells["flags"], flag) for flag in palette.LOST_CANOPY_FLAGS], axis=0)
    return np.where(lost, palette.LOST_CANOPY, colours)


def _cell(sheet: Sheet, value: object) -> Cell:
    value = value.item() if isinstance(value, np.generic) else value
    if pd.isna(value) is True or value == "":
        return WriteOnlyCell(sheet)
    if isinstance(value, int | float) and math.isfinite(value) and abs(value) < 1e15:  # Excel keeps 15 digits
        return WriteOnlyCell(sheet, value)
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\N{REPLACEMENT CHARACTER}", str(value)))
    # The type stops `=1+1` from being a formula now, and the format does when someone edits the cell.
    cell.data_type, cell.number_format = "s", "@"
    return cell


def _bold(sheet: Sheet, values: Iterable[object], *, centred: bool = False) -> list[Cell]:
    cells = [_cell(sheet, value) for value in values]
    for cell in cells:
        cell.font = _BOLD
        if centred:
            cell.alignment = _CENTRED
    return cells


def _painted(sheet: Sheet, value: object, colour: str, number_format: str) -> Cell:
    cell = _cell(sheet, value)
    cell.fill, cell.alignment = PatternFill("solid", fgColor=colour.removeprefix("#")), _CENTRED
    if np.dot(palette.to_rgb(colour), (0.3, 0.59, 0.11)) < 128:
        cell.font = _WHITE
    if not isinstance(value, str):
        cell.number_format = number_format
    return cell
