"""A result as a notebook shows it: its concerns, a summary, its first rows, and its map or report."""

import base64
from html import escape
from pathlib import Path

import pandas as pd

from geoleaf.core.errors import GeoleafError
from geoleaf.core.result import Result
from geoleaf.files.stored import files_of
from geoleaf.outputs.field_map import FIELD_MAP_FILES
from geoleaf.outputs.run_folder import MAP_FILE
from geoleaf.reports.page import REPORT_FILE

_MOST_PAGE_BYTES = 10_000_000
"""A notebook stores what it shows, and a larger page would make it slow to open."""
_ROWS_SHOWN = 5


def as_html(result: Result) -> str:
    """Return a fragment of HTML, in which all of the user's text is escaped."""
    parts = [f"<p><strong>{escape(str(concern))}</strong></p>" for concern in result.concerns]
    parts.append(f"<p><strong>{type(result).__name__}.</strong> {escape(result.describe())}</p>")
    if notices := result.notices:
        items = "".join(f"<li>{escape(notice)}</li>" for notice in notices)
        parts.append(f"<details><summary>Notes ({len(notices)})</summary><ul>{items}</ul></details>")
    if (table := result.main_table()) is not None:
        rows = pd.DataFrame(table.head(_ROWS_SHOWN)).drop(columns="geometry", errors="ignore")
        parts.append(f'<div style="overflow-x:auto">{rows.to_html(index=False, na_rep="")}</div>')
    page = next((path for path in _pages(result) if _fits(path)), None)
    return "\n".join([*parts, _embedded(page) if page else ""])


def _pages(result: Result) -> list[Path]:
    """List the files that could picture a result, the best first."""
    try:
        path = files_of(result)
    except GeoleafError:
        return []
    if picture := getattr(result, "picture", None):
        return [path.with_name(picture.name)]
    return [path / name for name in (MAP_FILE, FIELD_MAP_FILES[0], REPORT_FILE)]


def _fits(page: Path) -> bool:
    return page.is_file() and page.stat().st_size <= _MOST_PAGE_BYTES


def _embedded(page: Path) -> str:
    if page.suffix == ".png":
        data = base64.b64encode(page.read_bytes()).decode()
        return f'<img alt="The plots" style="max-width:100%" src="data:image/png;base64,{data}">'
    return (
        f'<iframe title="{page.stem}" sandbox="allow-scripts allow-downloads" '
        f'style="width:100%;height:640px;border:0" srcdoc="{escape(page.read_text("utf-8"))}"></iframe>'
    )
