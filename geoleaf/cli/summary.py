"""A finished run in a few lines."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from geoleaf.core.run import Run
    from geoleaf.trial.result import Trial

_FILES = {"table": "plots.csv", "images": "images.csv", "geopackage": "results.gpkg", "map": "map.html"}


def run_files(folder: Path) -> dict[str, Path]:
    return {name: folder / file for name, file in _FILES.items() if (folder / file).exists()}


def trial_files(trial: Trial) -> dict[str, Path]:
    assert trial.stored is not None
    names = {
        "page": "index.html",
        "traits": "traits.csv",
        "genotypes": "genotypes.csv",
        "workbook": "trial.xlsx",
    }
    folder = trial.stored.path
    shown = folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder
    return {name: shown / file for name, file in names.items()}


def run_summary(run: Run) -> str:
    table, noun = (run.plots, "plots") if len(run.plots) or run.images is None else (run.images, "images")
    measured = table["n_images"] > 0 if noun == "plots" else table["overlay"].notna()
    noun = "grid cells" if run.record.settings.get("cell_m") else noun
    lines = [f"Measured {measured.sum():,} of {len(table):,} {noun} with the {run.record.model.name} model."]
    if len(values := table["severity_pct"].dropna()):
        lines.append(
            f"Severity runs from {values.min():.1f}% to {values.max():.1f}%, median {values.median():.1f}%."
        )
    if (
        "total_severity_pct" in table
        and (table["total_severity_pct"] > table["severity_pct"].fillna(0)).any()
    ):
        total = table["total_severity_pct"]
        lines.append(
            f"With missing canopy counted, it reaches {total.max():.1f}%, median {total.median():.1f}%."
        )
    if run.lesions is not None:
        counted = run.lesions[run.lesions["plot_id"].notna()] if noun == "plots" else run.lesions
        classes = counted["class"].value_counts()
        found = ", ".join(f"{count:,} {name}" for name, count in classes.items())
        lines.append(f"Counted: {found}." if found else "No lesions were found.")
    if flags := Counter(flag for text in table["flags"] for flag in text.split(";") if flag):
        lines.append(
            "Flagged: " + ", ".join(f"{count:,} {flag}" for flag, count in flags.most_common()) + "."
        )
    return "\n".join(lines)
