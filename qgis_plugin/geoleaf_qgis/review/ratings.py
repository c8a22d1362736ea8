"""Visual ratings, kept in a CSV file that `calibrate` reads."""

from __future__ import annotations

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

from qgis.PyQt.QtCore import QIODevice, QSaveFile

from ..errors import PluginError

COLUMNS = ["plot_id", "date", "rater", "rating"]
_RATING = re.compile(r"[0-9]{1,3}([.,][0-9]+)?|[^\W\d_]{1,20}")
# A spreadsheet would run such text as a formula, so it is saved behind an apostrophe, as the engine saves it.
_FORMULA = r"(?![+-][\d.,]*(?:[eE][+-]?\d+)?\Z)'*\s*[=+@-]"


class Rated(NamedTuple):
    """What a rating is of. The date is that of the images."""

    plot_id: str
    date: str
    rater: str


def read_ratings(path: Path) -> dict[Rated, str]:
    """Any file but the panel's own is refused, since saving would rewrite it."""
    try:
        text = path.read_bytes().decode("utf-8-sig") if path.exists() else ""
        header, *rows = [row for row in csv.reader(io.StringIO(text, newline="")) if any(row)] or [COLUMNS]
    except OSError as error:
        raise PluginError(f"{path} could not be read: {error.strerror}.") from error
    except (UnicodeDecodeError, csv.Error):
        header, rows = [], []
    rows = [[re.sub(f"^'(?={_FORMULA})", "", cell) for cell in row] for row in rows]
    ratings = {Rated(*row[:3]): row[3] for row in rows if len(row) == len(COLUMNS)}
    if header != COLUMNS or len(ratings) != len(rows):
        raise PluginError(
            f"{path} is not as this panel wrote it, so it is left alone. Calibrate can still read it. "
            "To rate more plots here, rename it."
        )
    return ratings


def write_rating(path: Path, rated: Rated, typed: str) -> None:
    """Save one rating at once, whole or not at all. An empty one is taken back."""
    rating, ratings = typed.strip(), read_ratings(path)
    if rating and not _RATING.fullmatch(rating):
        raise PluginError(
            f"'{rating}' is not a rating. Type one number, such as 4.5, or a grade, such as MR."
        )
    ratings[rated] = rating.replace(",", ".")
    text = io.StringIO()
    rows = [COLUMNS, *([*key, value] for key, value in ratings.items() if value)]
    csv.writer(text).writerows([re.sub(f"^(?={_FORMULA})", "'", cell) for cell in row] for row in rows)
    file = QSaveFile(str(path))
    if file.open(QIODevice.OpenModeFlag.WriteOnly):
        file.write(text.getvalue().encode("utf-8"))
    if not (file.isOpen() and file.commit()):
        raise PluginError(f"The rating was not saved in {path}: {file.errorString()}. Is it open elsewhere?")
