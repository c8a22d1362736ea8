"""What indices and histograms add to reading, segmenting and counting an RGB orthomosaic, in CPU time.

Usage: python benchmarks/index_cost.py SCRATCH_FOLDER [--megapixels 40] [--gsd-m 0.01]

The whole command also writes class maps and pictures, so its share is smaller than this.
"""

import argparse
import time
from pathlib import Path

import geopandas as gpd
from large_trial import large_trial

from geoleaf.core.meter import Meter
from geoleaf.core.scene import COLOURS
from geoleaf.engine.measure import measure
from geoleaf.engine.resample import at_model_scale
from geoleaf.engine.runner import Source, Threads
from geoleaf.models.backends import open_predictor
from geoleaf.models.store import built_in_for, open_model
from geoleaf.scenes.orthomosaic import open_orthomosaic


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--megapixels", type=float, default=40)
    parser.add_argument("--gsd-m", type=float, default=0.01)
    arguments = parser.parse_args()
    trial = large_trial(arguments.scratch, arguments.megapixels, arguments.gsd_m)
    ortho = open_orthomosaic(trial.ortho)
    model = open_model(built_in_for(arguments.gsd_m))
    runner = Threads(open_predictor(model, "cpu"), 1)
    image = at_model_scale(ortho, ortho.pixel_size_m, model.card, trial.ortho.name)
    shapes = image.from_native(ortho.to_pixels(gpd.read_file(trial.plots)))

    def seconds(meter: Meter | None) -> float:
        start = time.process_time()
        with ortho.reading():
            measure(Source(image), shapes, runner, meter=meter)
        return time.process_time() - start

    without, with_indices = map(
        min, zip(*((seconds(None), seconds(Meter.of(COLOURS))) for _ in range(3)), strict=True)
    )
    print(f"{len(shapes)} plots of {trial.plot_megapixels / len(shapes) * 1e6:,.0f} pixels")
    print(f"{without:.2f} s without, {with_indices:.2f} s with: {with_indices / without - 1:+.0%}")


if __name__ == "__main__":
    main()
