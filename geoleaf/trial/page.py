"""`index.html`: the page that a breeder opens first, and sends on."""

from collections.abc import Collection
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd

from geoleaf.breeding.season.folder import Season
from geoleaf.core.errors import counted
from geoleaf.files.own_csv import read_csv
from geoleaf.files.records import read_record
from geoleaf.outputs.run_folder import MAP_FILE
from geoleaf.reports import genotype_figures, season_figures
from geoleaf.reports.genotypes import GENOTYPES_FILE, SUMMARY_RECORD, Summary
from geoleaf.reports.page import REPORT_FILE, Link, Report
from geoleaf.trial.correlations import correlations
from geoleaf.trial.keys import in_keys
from geoleaf.trial.placing import CHECK_FOLDER
from geoleaf.trial.rankings import RANKINGS_FILE
from geoleaf.trial.result import (
    CALIBRATED_FOLDER,
    GENOTYPES_FOLDER,
    SEASON_FOLDER,
    SURVEYS_FOLDER,
    TRAITS_FILE,
    WORKBOOK_FILE,
    Trial,
    comparable,
)

_LINES_AT_EACH_END = 10
_CORRELATIONS_EACH = 3
_Z_95 = 1.96


def write_index(
    trial: Trial, season: Season | None, folder: Path, current: Collection[str], path: Path
) -> None:
    """Write the page of the results in `folder`. `current` names the folders that may be linked to."""
    record = trial.record
    report = Report(record.title, trial.describe(), f"{SEASON_FOLDER}/{MAP_FILE}" if season else "")
    report.cautions(record)
    if season:
        _add_epidemic(report, trial, season)
    if GENOTYPES_FOLDER in current:
        _add_lines(report, trial, season, folder / GENOTYPES_FOLDER)
    if len(trial.genotypes):
        _add_heritability(report, trial)
    _add_correlations(report, trial)
    _add_surveys(report, trial, folder, current)
    _add_files(report, current)
    report.write(path)


def _add_epidemic(report: Report, trial: Trial, season: Season) -> None:
    trait = trial.record.trait_of(season.record.trait)
    used = comparable(trial.record.surveys)
    days, values = (
        season.progress[name].to_numpy(float).reshape(len(season.plots), -1) for name in ("day", "value")
    )
    labels = season.record.dates
    axis = f"Days since {labels[0]}"
    start = next((each.day for each in used if labels[0] in (str(each.date), each.label)), None)
    if start is not None:
        days = days - np.nanmin(days) + start
        axis = "Days after planting"
    medians = np.nanmedian(values, axis=0)
    low, high = np.nanquantile(values[:, -1], [0.1, 0.9])
    unit = trait.unit if trait.unit == "%" else f" {trait.unit}".rstrip()
    report.heading("How the epidemic went")
    report.verdict(
        f"{trait.label} of the median plot went from {medians[0]:.3g}{unit} on {labels[0]} to "
        f"{medians[-1]:.3g}{unit} on {labels[-1]}. By then, eight plots in ten lay between "
        f"{low:.3g}{unit} and {high:.3g}{unit}."
    )
    report.figure(
        season_figures.progress_curves(days, values, axis, trait.label), "One thin line for each plot."
    )


def _add_lines(report: Report, trial: Trial, season: Season | None, folder: Path) -> None:
    summary = read_record(folder / SUMMARY_RECORD, Summary)
    trait = summary.trait_of(summary.trait)
    table = read_csv(folder / GENOTYPES_FILE)
    table = table.assign(
        **{name: pd.to_numeric(table[name]) for name in ("rank", "n_plots", "blup", "blup_se")}
    )
    table = table.assign(is_check=table["is_check"] == "True").dropna(subset=["blup", "rank"])
    followed = trial.record.trait_of(season.record.trait) if season else trait
    is_disease = summary.may_select and followed.kind != "measure"
    ends = (
        ("Most resistant", "Least resistant")
        if is_disease
        else ("Best", "Worst")
        if summary.may_select
        else ("First", "Last")
    )
    last = comparable(trial.record.surveys)[-1]
    basis = f"{trait.label} of {followed.label.lower()}" if season else f"{trait.label} on {last.label}"
    report.heading(f"{ends[0]} and {ends[1].lower()} lines")
    report.verdict(
        f"Ranked on {basis}, {summary.order}. Its heritability is {summary.heritability:.2f}. Two lines "
        f"whose means are less than about {2 * summary.mean_difference_se:.3g} apart may differ by chance."
    )
    for notice in summary.notices:
        report.warning(in_keys(notice))
    if is_disease:
        report.text("Ripening and drought discolour a crop too, so compare lines of like maturity.")
    shown = pd.DataFrame(
        {
            "rank": table["rank"].astype(int),
            "genotype": table["genotype"] + np.where(table["is_check"], " (check)", ""),
            "plots": table["n_plots"],
            "BLUP": table["blup"],
            "95% from": table["blup"] - _Z_95 * table["blup_se"],
            "to": table["blup"] + _Z_95 * table["blup_se"],
        }
    )
    count = min(_LINES_AT_EACH_END, (len(shown) + 1) // 2)
    digits = int(np.clip(1 - np.floor(np.log10(summary.mean_difference_se or 1)), 0, 4))
    report.table(shown.head(count), f"{ends[0]}.", digits)
    report.table(shown.iloc[count:].tail(count)[::-1], f"{ends[1]}.", digits)
    report.figure(genotype_figures.ranking(table, trait.label), "Every line's BLUP, with its 95% interval.")


def _add_heritability(report: Report, trial: Trial) -> None:
    labels = {each.name: each.label for each in trial.record.surveys}
    rows = trial.genotypes.drop_duplicates(["survey", "trait"])
    table = rows.pivot(index="trait", columns="survey", values="heritability")
    traits = [each for each in trial.record.traits if each.column in table.index]
    table = table.reindex([each.column for each in traits]).set_axis([each.label for each in traits])
    table = table[[name for name in dict.fromkeys([*labels, SEASON_FOLDER]) if name in table]]
    report.heading("Heritability by trait and date")
    report.table(
        table.rename(columns=labels).rename_axis("trait").reset_index(),
        "Near 1, lines differ far more than their own plots do. Empty where there was too little to fit.",
        digits=2,
    )


def _add_correlations(report: Report, trial: Trial) -> None:
    found = correlations(trial)
    if found.empty:
        return
    labels = {each.name: each.label for each in trial.record.surveys}
    best = found.drop_duplicates(["measurement", "trait"]).groupby("measurement").head(_CORRELATIONS_EACH)
    best = best.sort_values(
        "measurement", key=lambda names: names.map(trial.record.input_columns.index), kind="stable"
    )
    shown = best.assign(
        trait=[trial.record.trait_of(each).label for each in best["trait"]], survey=best["survey"].map(labels)
    )
    n_tried = found["measurement"].value_counts().max()
    report.heading("Against the field book")
    report.table(
        shown,
        "Spearman's r over plots, for the traits that go most closely with each of your measurements. They "
        f"are the strongest of {counted(n_tried, 'pair')} tried, so a weak one may be chance.",
        digits=2,
    )


def _add_surveys(report: Report, trial: Trial, folder: Path, current: Collection[str]) -> None:
    def link(text: str, *parts: str) -> Link | str:
        is_there = parts[0] in current and folder.joinpath(*parts).is_file()
        return Link(text, quote("/".join(parts))) if is_there else ""

    rows = []
    for survey in trial.record.surveys:
        calibrated = f"{CALIBRATED_FOLDER}/{survey.name}"
        check = link("check", CHECK_FOLDER, f"{survey.name}.png")
        rows.append(
            {
                "survey": survey.name,
                "date": survey.date or "",
                "day": "" if survey.day is None else survey.day,
                "state": survey.state,
                "map": link("map", survey.folder or f"{SURVEYS_FOLDER}/{survey.name}", MAP_FILE),
                "calibration": link("report", calibrated, REPORT_FILE),
                "plots": survey.placing,
                "picture": check,
            }
        )
    table = pd.DataFrame(rows, dtype=object)
    report.heading("Surveys")
    report.table(table.loc[:, (table != "").any()])


def _add_files(report: Report, current: Collection[str]) -> None:
    files = {
        f"{SEASON_FOLDER}/{MAP_FILE}": "The map of the whole season, with a date slider",
        f"{SEASON_FOLDER}/{REPORT_FILE}": "Progress curves, and the worst plots",
        f"{GENOTYPES_FOLDER}/{REPORT_FILE}": "The main ranking, with the field's trend and the model",
        WORKBOOK_FILE: "One workbook of all the tables",
        TRAITS_FILE: "Every measure, for each plot and survey",
        RANKINGS_FILE: "Each genotype's rank and standard error, on every trait and date",
    }
    rows = [
        (Link(name, name), text)
        for name, text in files.items()
        if "/" not in name or name.split("/")[0] in current
    ]
    report.heading("Files")
    report.table(pd.DataFrame(rows, columns=["file", "holds"]), "To send these too, send the whole folder.")
