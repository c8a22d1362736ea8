"""A plain table of plots, such as fractions measured by another program, as a run without images."""

import geopandas as gpd
import pandas as pd

from geoleaf.breeding.score_tables import ScoreTable
from geoleaf.breeding.sources import Source
from geoleaf.core.card import BUILT_IN_CLASSES, ModelCard
from geoleaf.core.columns import MEASURED, PLOT_ID
from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.run import Run, RunRecord
from geoleaf.core.scales import Scale
from geoleaf.core.trait_catalogue import lesion_traits
from geoleaf.files import names, tables
from geoleaf.traits.fractions import plot_flags
from geoleaf.traits.plot_table import plot_table

_TEXT_COLUMNS = ("score_basis", "model", "flags")
_SHARES = ("coverage", "plant_frac", "healthy_frac", "infected_frac", "dead_frac", "green_cover")


def as_run(source: Source) -> Run:
    """Return a source's run. A table's columns are measurements where they have the names of a run's."""
    if isinstance(source.result, Run):
        return source.result
    path = source.path
    table = source.table
    if (id_column := table.find(None, "", names.PLOT_ID_NAMES)) is None:
        raise GeoleafError(f"{path} has no plot id column. Name one plot_id, or give a run's folder.")
    ids = table.ids(id_column)
    if ids.duplicated().any():
        raise GeoleafError(
            f"{path} lists the plots {listing(ids[ids.duplicated()])} twice. Give each one row."
        )
    ours = {name: found for name in MEASURED if (found := tables.find_column(table.cells, [name]))}
    counted = {trait.column: trait.meaning for trait in lesion_traits(table.cells)}
    ours |= {name: name for name in table.cells if name in counted}
    measured = _measured(table, ours)
    theirs = table.cells.drop(columns=[*names.spent(id_column), *ours.values(), "geometry"], errors="ignore")
    shapes = gpd.GeoDataFrame(theirs.assign(**{PLOT_ID: ids}), geometry=[None] * len(ids))
    plots, input_columns = plot_table(shapes, measured)
    model = next(filter(None, measured["model"]), "unknown")
    record = RunRecord(
        title=path.stem.strip("<>"),
        kind="table",
        inputs={"images": [], "table": str(path)},
        model=ModelCard(name=model, classes=BUILT_IN_CLASSES, gsd_range_m=None, halo_px=0),
        # No model file has this hash, so a fit to a table is applied only to tables of the same `model`.
        model_sha256=f"table {model}",
        lesion_columns=counted,
        input_columns=input_columns,
        simulated=source.record.simulated,
        concerns=source.record.concerns,
        traits=[trait for trait in source.record.traits if trait.column not in input_columns],
    )
    return Run(record, plots, pd.DataFrame({PLOT_ID: [], "image": []}, dtype=str))


def _measured(table: ScoreTable, columns: dict[str, str]) -> pd.DataFrame:
    measured = pd.DataFrame(float("nan"), table.cells.index, list(MEASURED))
    for name in _TEXT_COLUMNS:
        measured[name] = table.text(columns[name]) if name in columns else ""
    for name in (name for name in columns if name not in ("date", *_TEXT_COLUMNS)):
        measured[name] = table.numbers(columns[name], Scale.between(0, 1) if name in _SHARES else None)
    if "date" in columns:
        measured["date"] = tables.dates(table.cells, columns["date"], table.path).map(str, na_action="ignore")
    if "green_cover" not in columns:
        sick = measured[["infected_frac", "dead_frac"]].sum(axis=1)
        measured["green_cover"] = measured["plant_frac"] * (1 - sick).clip(lower=0)
    if "flags" not in columns:
        measured["flags"] = plot_flags(measured.assign(n_images=1))
    return measured
