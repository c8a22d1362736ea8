"""What the soybean survey costs, as a multiple of importing the libraries that any such program needs.

Usage: python benchmarks/small_survey.py DATA [--rounds 5]

The survey has 15 plots, so nearly all of its time is the fixed cost of `geoleaf score`.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import measuring

TARGET = 4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    survey = args.data / "orthos" / "soybean"
    imports = []
    scores = []
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(args.rounds):  # in turn, so that both meet the same load
            imports.append(measuring.run(sys.executable, "-c", "import geopandas, rasterio, onnxruntime"))
            scores.append(measuring.score(survey / "ortho.tif", survey / "plots.gpkg", Path(scratch, "run")))
    for clock, field in (("Wall", "seconds"), ("CPU", "cpu_seconds")):
        score_s, import_s = (
            statistics.median(getattr(cost, field) for cost in costs) for costs in (scores, imports)
        )
        ratio = score_s / import_s
        print(f"{clock} time: score {score_s:.2f} s, imports {import_s:.2f} s, ratio {ratio:.1f}.")
    print(f"The target is a ratio of at most {TARGET}.")


if __name__ == "__main__":
    main()
