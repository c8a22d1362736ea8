"""What indices, band means and histograms add to the whole `geoleaf score` command on an RGB orthomosaic.

Usage: python benchmarks/index_cost.py SCRATCH_FOLDER [--rounds 3] [--release FOLDER]

It compares today's command with the same command in which those are switched off: no pixel is sampled, and
no column, histogram, style or map layer is written for them. Users have no such switch. Each figure is the
least CPU time of some alternating rounds, on a simulated trial scored with `canopy`, the fastest model.

`--release` names an unpacked earlier release to time as well. That ratio includes every other change since,
such as a new model.
"""

import argparse
import sys
from pathlib import Path
from typing import NamedTuple

import geopandas as gpd
import measuring
from large_trial import large_trial

_START = "from geoleaf.cli.app import main; main()"
_SWITCH_OFF = (
    "from geoleaf.core.meter import Meter; from geoleaf.engine import tile; "
    "Meter.of = lambda *_: Meter((), (), ()); tile.sum_spectra = lambda *_: None"
)


class Case(NamedTuple):
    megapixels: float
    gsd_m: float
    shrink: float


# About 40 plots of 1.5 megapixels, 1,000 of 13,000 pixels, and 5,000 of 2,100: enough to outweigh start-up.
_CASES = (Case(100, 0.005, 1), Case(23, 0.0215, 10.75), Case(18, 0.0535, 26.75))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--release", type=Path)
    arguments = parser.parse_args()
    programs = {"today": _START, "today without indices": f"{_SWITCH_OFF}; {_START}"}
    if arguments.release:
        programs["the release"] = f"import sys; sys.path.insert(0, {str(arguments.release)!r}); {_START}"
    for case in _CASES:
        trial = large_trial(arguments.scratch, case.megapixels, case.gsd_m, shrink=case.shrink)
        seconds: dict[str, list[float]] = {name: [] for name in programs}
        for _ in range(arguments.rounds):
            for name, program in programs.items():
                output = arguments.scratch / name.replace(" ", "_")
                words = ("score", trial.ortho, "--plots", trial.plots, "-o", output, "--overwrite")
                cost = measuring.run(sys.executable, "-c", program, *words, "--progress", "none")
                seconds[name].append(cost.cpu_seconds)
        n_plots = len(gpd.read_file(trial.plots))
        today = min(seconds.pop("today"))
        print(
            f"{n_plots:,} plots of {trial.plot_megapixels / n_plots * 1e6:,.0f} pixels: {today:.2f} s of CPU"
        )
        for name, times in seconds.items():
            print(f"  {today / min(times) - 1:+.0%} against {name} ({min(times):.2f} s)", flush=True)


if __name__ == "__main__":
    main()
