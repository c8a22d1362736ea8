"""The season's report."""

from pathlib import Path

import numpy as np
import pandas as pd

from geoleaf.breeding.season.folder import Season
from geoleaf.core.columns import FLAGS, PLOT_ID, has_flag
from geoleaf.core.trait_catalogue import SEASON_COLUMNS, TOTAL_SEVERITY
from geoleaf.files import names, tables
from geoleaf.reports import season_figures as figures
from geoleaf.reports.page import Report, map_href

_PLOTS_LISTED = 10


def write_season_report(season: Season, path: Path) -> None:
    record, plots = season.record, season.plots
    scale = f" Scale: {record.scale.describe()}." if record.scale else ""
    report = Report(
        f"Disease progress: {record.trait}",
        f"{record.title}, {record.dates[0]} to {record.dates[-1]}.{scale}",
        map_href(path.parent, path.parent),
    )
    report.cautions(record)
    report.facts(
        {
            "Plots": len(plots),
            "Dates": len(record.dates),
            "Plots with an AUDPC": plots["audpc"].count(),
            "Median AUDPC": plots["audpc"].median(),
        },
        digits=1,
    )
    if record.trait == TOTAL_SEVERITY.column:
        report.text(
            "Total severity counts the canopy that a plot has lost since its peak as diseased, so a plot "
            "that drops its leaves keeps rising to 100%. A plot that never emerged has no value."
        )
    _add_figures(report, season)
    _add_plots(report, season)
    report.write(path)


def _add_figures(report: Report, season: Season) -> None:
    record = season.record
    days, values = (
        season.progress[name].to_numpy(float).reshape(len(season.plots), -1) for name in ("day", "value")
    )
    since = f"Days since {record.dates[0]}" if season.progress["date"].iloc[0] else "Day"
    report.heading("Progress curves")
    report.figure(figures.progress_curves(days, values, since, record.trait), "One thin line for each plot.")
    report.heading("Each date")
    report.figure(
        figures.histograms_by_date(values, record.dates, record.trait), "Plots by value, date by date."
    )
    by_date = pd.DataFrame(values).describe().T[["count", "min", "50%", "mean", "max"]].astype({"count": int})
    by_date.columns = ["plots", "lowest", "median", "mean", "highest"]
    report.table(by_date.set_axis(record.dates).rename_axis("date").reset_index(), digits=2)


def _add_plots(report: Report, season: Season) -> None:
    plots = season.plots
    genotype = tables.find_columns(season.record.input_columns, names.GENOTYPE_NAMES)[:1]
    measures = [name for name in list(SEASON_COLUMNS)[2:] if plots[name].notna().any()]
    ordered = plots.dropna(subset="audpc").sort_values(
        "audpc", ascending=season.record.trait_of("audpc").best == "high"
    )
    report.heading(
        "The worst plots" if season.record.trait_of("audpc").best else "Plots by AUDPC, highest first"
    )
    report.table(ordered[[PLOT_ID, *genotype, *measures]].head(_PLOTS_LISTED))
    report.bullets(f"{name}: {SEASON_COLUMNS[name]}." for name in measures[:-1])
    counts = {flag: int(np.sum(has_flag(plots["flags"], flag))) for flag in FLAGS}
    if flagged := [(flag, count, FLAGS[flag]) for flag, count in counts.items() if count]:
        report.heading("Flags")
        report.table(pd.DataFrame(flagged, columns=["flag", "plots", "meaning"]))
