"""Giving a scored survey the columns of an edited field book, without reading its images again."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd

from geoleaf.core.columns import PLOT_ID, free_names
from geoleaf.core.run import RUN_FILE
from geoleaf.files.atomic import copy_written_files, staged_folder
from geoleaf.files.inputs import protects_inputs
from geoleaf.outputs.run_folder import EDITED_TABLE, read_run, write_run
from geoleaf.outputs.webmap import check_map_columns


def rejoin(folder: Path, plots: gpd.GeoDataFrame, options: Mapping[str, Any]) -> None:
    """Rewrite a run with the details in `plots`, which are the plots that it measured, in their order.

    `options` are those that `score` would be given.
    """
    # Read as by a command of its own: the trial's would take the run for an input, never to be replaced.
    run = protects_inputs(read_run)(folder)
    record = run.record
    details = pd.DataFrame(plots.drop(columns=[PLOT_ID, plots.geometry.name])).set_axis(run.plots.index)
    map_columns = check_map_columns(options.get("map_columns"), details.columns)
    measured = run.plots.drop(columns=record.input_columns)
    details.columns = free_names(details.columns, measured.columns)
    table = measured.join(details)[[PLOT_ID, *details, *measured.columns.drop(PLOT_ID)]]
    old_book = record.inputs.get("field_book")
    book = options.get("field_book")
    changes = {
        "input_columns": list(details),
        "inputs": record.inputs | {"field_book": book and str(book)},
        "settings": record.settings | {"map_columns": map_columns},
        "notices": [each for each in record.notices if not (old_book and old_book in each)],
        "concerns": [each for each in record.concerns if each != EDITED_TABLE],
    }
    with staged_folder(folder, RUN_FILE, overwrite=True) as staged:
        write_run(replace(run, record=record.model_copy(update=changes), plots=table), staged)
        copy_written_files(folder, RUN_FILE, staged)
