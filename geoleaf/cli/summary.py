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
    table = run.main_table()
    lines = [run.describe()]
    if run.lesions is not None:
        counted = run.lesions[run.lesions["plot_id"].notna()] if len(run.plots) else run.lesions
        classes = counted["class"].value_counts()
        found = ", ".join(f"{count:,} {name}" for name, count in classes.items())
        lines.append(f"Counted: {found}." if found else "No lesions were found.")
    if flags := Counter(flag for text in table["flags"] for flag in text.split(";") if flag):
        lines.append(
            "Flagged: " + ", ".join(f"{count:,} {flag}" for flag, count in flags.most_common()) + "."
        )
    return "\n".join(lines)
