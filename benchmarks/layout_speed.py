"""How much processor time 50,000 plots take to lay out, and how that grows with their number.

Run as `python benchmarks/layout_speed.py`. Writing the same polygons with GeoPandas is the yardstick.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from geoleaf.plots.trial import load_trial

COLUMNS = 250


def write_inputs(folder: Path, ranges: int) -> tuple[Path, Path]:
    layout, book = folder / f"{ranges}.toml", folder / f"{ranges}.csv"
    east, north = 500_000 + 1.5 * COLUMNS, 4_000_000 + 4 * ranges
    corners = [[500_000, 4_000_000], [east, 4_000_000], [east, north], [500_000, north]]
    layout.write_text(
        f'crs = "EPSG:32618"\ncorners = {corners}\ncolumns = {COLUMNS}\nranges = {ranges}\n'
        'order = "serpentine"\n'
    )
    book.write_text("plot,genotype\n" + "".join(f"{n + 1},G{n % 997}\n" for n in range(COLUMNS * ranges)))
    return layout, book


def seconds(work: Callable[..., object], *arguments: object) -> float:
    """Processor time, with that of child processes, which a busy machine hardly changes."""
    start = sum(os.times()[:4])
    work(*arguments)
    return max(sum(os.times()[:4]) - start, 0.01)


def command(layout: Path, *options: str | Path) -> None:
    words = ["layout", layout, "-o", layout.with_suffix(".gpkg"), "--overwrite", *options]
    subprocess.run([sys.executable, "-m", "geoleaf", *map(str, words)], check=True, capture_output=True)


def main() -> None:
    print("plots    polygons  command  with book  plain write  command / write")
    with tempfile.TemporaryDirectory() as name:
        for ranges in (20, 200):
            layout, book = write_inputs(Path(name), ranges)
            polygons_s = seconds(load_trial, layout)
            write_s = seconds(load_trial(layout).to_file, Path(name, f"plain{ranges}.gpkg"))
            command_s, book_s = seconds(command, layout), seconds(command, layout, "--field-book", book)
            print(
                f"{COLUMNS * ranges:>7,}  {polygons_s:6.2f} s {command_s:6.2f} s {book_s:8.2f} s "
                f"{write_s:10.2f} s {command_s / write_s:16.1f}"
            )


if __name__ == "__main__":
    main()
