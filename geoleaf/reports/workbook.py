"""What goes into the workbook of a run, a season or a ranking."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd

from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.breeding.season.folder import PROGRESS_COLUMNS, Season
from geoleaf.breeding.trial_design import position_columns, positions
from geoleaf.core import ground
from geoleaf.core.columns import FLAGS, MEASURED, PLOT_ID, has_flag
from geoleaf.core.concerns import BLIND_TO_CANOPY
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice
from geoleaf.core.lesion_measures import (
    is_blind_to_canopy,
    part_column,
    plant_parts,
)
from geoleaf.core.record import ResultRecord
from geoleaf.core.run import Run
from geoleaf.core.trait import Trait, mapped_traits
from geoleaf.core.trait_catalogue import SEASON_COLUMNS
from geoleaf.files import tables
from geoleaf.files.local_paths import without_folders
from geoleaf.outputs import palette
from geoleaf.outputs.excel import HeatMap, write_workbook
from geoleaf.reports.genotypes import Genotypes

_MOST_HEAT_MAP_CELLS, _MOST_HEAT_MAP_COLUMNS = 200_000, 2_000


def write_results_workbook(
    results: Run | Season, outlines: gpd.GeoSeries | None, trait: str | None, path: Path, progress: Listener
) -> None:
    """`outlines` has the plots' index. `trait` is that of the heat map."""
    plots = pd.DataFrame(results.plots).drop(columns="geometry", errors="ignore")
    sheets: dict[str, pd.DataFrame | HeatMap] = {"plots": plots}
    sheets |= concerns_sheet(results.record)
    traits = results.record.traits
    shown = results.record.trait_of(trait) if trait else (mapped_traits(traits, [plots]) or traits)[0]
    if heat := _heat_map(results, ScoreTable(path, plots), outlines, shown):
        sheets["heat map"] = heat
    else:
        progress(Notice("There is no heat map: it needs rows and columns, or outlines that lie on a grid."))
    if isinstance(results, Season):
        sheets["progress"] = results.progress
    elif results.images is not None:
        sheets["images"] = pd.DataFrame(results.images).drop(columns="geometry")
    sheets["data dictionary"] = _dictionary(results, plots)
    _write(sheets, results.record, path)


def write_plotless_workbook(results: Genotypes | Run, path: Path) -> None:
    """Write genotype means, or the images of a run that has no plots."""
    if isinstance(results, Genotypes):
        sheets = {"genotypes": results.table, "residuals": results.plots}
    else:
        sheets = {"images": pd.DataFrame(results.images).drop(columns="geometry")}
    _write(sheets | concerns_sheet(results.record), results.record, path)


def concerns_sheet(record: ResultRecord) -> dict[str, pd.DataFrame]:
    """Return the sheet of a result's concerns by its name, or nothing if it has none."""
    rows = [
        (each.level, each.code, without_folders(each.message), listing(each.plots, 200))
        for each in record.concerns
    ]
    return {"concerns": pd.DataFrame(rows, columns=["level", "code", "message", "plots"])} if rows else {}


def _write(sheets: Mapping[str, pd.DataFrame | HeatMap], record: ResultRecord, path: Path) -> None:
    facts = record.model_dump(mode="json", exclude_none=True, exclude={"field", "lesion_columns", "traits"})
    provenance = pd.DataFrame(_flattened(_with_file_names(facts)), columns=["item", "value"])
    write_workbook(
        {**sheets, "provenance": provenance}, path, opens_on="concerns" if record.concerns else None
    )


def _heat_map(
    results: Run | Season, table: ScoreTable, outlines: gpd.GeoSeries | None, trait: Trait
) -> HeatMap | None:
    for found in (_places_by_columns(table), _places_by_outlines(outlines)):
        if found is None:
            continue
        places, axes = found
        size = places.nunique()
        if (
            places.duplicated().any()
            or size.prod() > _MOST_HEAT_MAP_CELLS
            or size.max() > _MOST_HEAT_MAP_COLUMNS
        ):
            continue
        values = tables.numbers(table.cells, trait.column, table.path, between=True)
        # A value that counts lost leaves is shown as it is, whatever the plot's flags.
        flags = table.text("flags").where(values.isna() | (not trait.counts_lost_leaves), "")
        cells = places.assign(plot_id=table.text(PLOT_ID), value=values, flags=flags)
        sees_canopy = not (
            is_blind_to_canopy(table.cells) or results.record.has_concern(BLIND_TO_CANOPY.code)
        )
        ramp = palette.ramp_for(trait, values.to_numpy(float))
        return HeatMap(f"{trait.column}, {axes}", cells, ramp, sees_canopy=sees_canopy)
    return None


def _places_by_columns(table: ScoreTable) -> tuple[pd.DataFrame, str] | None:
    row, column = position_columns(table)
    if row is None or column is None:
        return None
    try:
        places = pd.DataFrame({"down": positions(table, row), "across": positions(table, column)})
    except GeoleafError:
        return None
    return places, f"with '{row}' down and '{column}' across"


def _places_by_outlines(outlines: gpd.GeoSeries | None) -> tuple[pd.DataFrame, str] | None:
    """Rows and columns along the plots' own sides, turned by at most 45 degrees from north up."""
    if outlines is None or outlines.crs is None or outlines.isna().any() or outlines.is_empty.any():
        return None
    shapes = ground.in_metres(outlines)
    corners = shapes.minimum_rotated_rectangle().get_coordinates().to_numpy() @ [1, 1j]
    if len(corners) != 5 * len(shapes):
        return None
    corners = corners.reshape(-1, 5)
    # A rectangle is the same after a quarter turn, so its direction is averaged at four times the angle.
    turn = np.exp(-1j * np.angle(np.sum(np.diff(corners) ** 4)) / 4)
    corners = corners[:, :4] * turn
    lines = {"down": _lines(-corners.imag), "across": _lines(corners.real)}
    return pd.DataFrame(lines, outlines.index), "as the plots lie, with north nearest the top"


def _lines(corners: np.ndarray) -> np.ndarray:
    """A number for each line of plots: a new one starts where centres jump by half a plot."""
    centres = corners.mean(axis=1)
    order = np.argsort(centres)
    starts = np.diff(centres[order], prepend=-np.inf) > np.median(np.ptp(corners, axis=1)) / 2
    return np.cumsum(starts)[np.argsort(order)]


def _dictionary(results: Run | Season, plots: pd.DataFrame) -> pd.DataFrame:
    meanings = {PLOT_ID: "The plot's id, as text", "severity_sd": "Spread of severity over the plot's images"}
    meanings |= {
        part_column(part, "n_images"): f"{MEASURED['n_images']}, for the part {part}"
        for part in plant_parts(plots)
    }
    meanings |= dict.fromkeys(results.record.input_columns, "From the layout or the field book, unchanged")
    meanings |= MEASURED if isinstance(results, Run) else SEASON_COLUMNS
    meanings |= {trait.column: trait.meaning for trait in results.record.traits}
    rows = [("plots", name, meanings.get(name, "")) for name in plots]
    if isinstance(results, Season):
        rows += [("progress", name, meaning) for name, meaning in PROGRESS_COLUMNS.items()]
    rows += [
        ("flag", flag, meaning) for flag, meaning in FLAGS.items() if has_flag(plots["flags"], flag).any()
    ]
    return pd.DataFrame(rows, columns=["in", "name", "meaning"])[["name", "meaning", "in"]]


def _with_file_names(value: Any) -> Any:
    """Cut every path in a record to its file name, since a workbook is passed on."""
    if isinstance(value, dict):
        return {key: _with_file_names(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_file_names(each) for each in value]
    return without_folders(value) if isinstance(value, str) else value


def _flattened(record: Mapping[str, object], prefix: str = "") -> list[tuple[str, object]]:
    rows: list[tuple[str, object]] = []
    for key, value in record.items():
        if isinstance(value, Mapping):
            rows += _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list) and any(isinstance(each, str | dict) for each in value):
            rows += [(prefix + key, _as_text(each)) for each in value]
        elif value not in ([], "", None):
            rows.append((prefix + key, _as_text(value)))
    return rows


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
