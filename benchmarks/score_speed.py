"""The whole `geoleaf score` command against the bare network, the bare decode and geoai, in one run.

Usage: python benchmarks/score_speed.py SCRATCH_FOLDER [--megapixels 150] [--geoai PYTHON] [--our-overlap]

PYTHON is the interpreter of an environment made with `pip install ".[torch]" geoai-py==0.40.1 exactextract`.
The targets at 150 megapixels are 80% of the bare network's rate on the same tiles, 25 times the speed of
geoai at its defaults, and under 1 GB.
"""

import argparse
import contextlib
import time
from pathlib import Path

import geopandas as gpd
import measuring
import numpy as np
import pandas as pd
import rasterio
from large_trial import LargeTrial, large_trial

from geoleaf.core.grid import Window
from geoleaf.core.threads import in_threads
from geoleaf.engine.spans import spans_of
from geoleaf.engine.tile import tiles_for
from geoleaf.models.onnx_backend import CPU, OnnxSegmenter, open_session
from geoleaf.models.onnx_cells import CELLS_INPUT
from geoleaf.models.onnx_window import WINDOW_INPUT
from geoleaf.models.store import Model, open_model
from geoleaf.scenes.orthomosaic import open_orthomosaic

_MOST_TILES = 50
_ROUNDS = 3
"""The command and the bare network take turns, and each gives its median, since short times vary."""


def bare_network_seconds(model: Model, trial: LargeTrial) -> dict[str, float]:
    """Time the network on the tiles that the plots call for: whole, and doing only what the command needs.

    Tiles are already in memory, in the form that the file takes, and nothing is done with the scores. A
    sample of them is timed.
    """
    segmenter = OnnxSegmenter(model.onnx_path, model.card, [CPU], normalise=False)
    session, rng = open_session(model.onnx_path, [CPU]), np.random.default_rng(0)
    windows = _wanted_windows(segmenter, trial)
    tiles = [wanted.grown(model.card.halo_px).snapped(model.card.stride_px) for wanted in windows]
    areas = np.array([tile.width * tile.height for tile in tiles])
    sample = rng.permutation(len(tiles))[:_MOST_TILES]
    whole, least = [], []
    for number in sample:
        tile = tiles[number]
        whole.append(
            segmenter.as_inputs(rng.integers(256, size=(tile.height, tile.width, 3), dtype=np.uint8))
        )
        least.append(whole[-1] | ({CELLS_INPUT: np.array(True)} if segmenter.gives_cells else {}))
        if rule := segmenter.window_rule:
            rows, columns = rule.around(windows[number], tile).slices(tile)
            least[-1][WINDOW_INPUT] = np.array([rows.start, columns.start, rows.stop, columns.stop])

    def seconds(feeds: list[dict[str, np.ndarray]]) -> float:
        start = time.perf_counter()
        list(in_threads(lambda feed: len(session.run(None, feed)), feeds, None))
        return (time.perf_counter() - start) * areas.sum() / areas[sample].sum()

    seconds(whole[:4])  # warms up
    return {"the same tiles": seconds(whole), "only what the command needs of them": seconds(least)}


def _wanted_windows(segmenter: OnnxSegmenter, trial: LargeTrial) -> list[Window]:
    """Give each tile's core, cut down to its plots."""
    ortho = open_orthomosaic(trial.ortho)
    tiles = tiles_for(segmenter, ortho.window, ortho.to_pixels(gpd.read_file(trial.plots)))
    covered = [spans_of(tile.shapes, tile.core) for tile in tiles]
    return [each.window for each in covered if len(each.row)]


def bare_decode_seconds(trial: LargeTrial) -> float:
    def read(window: Window) -> None:
        with rasterio.open(trial.ortho) as raster:
            raster.read(window=((window.y0, window.y1), (window.x0, window.x1)))

    with rasterio.open(trial.ortho) as raster:
        windows = Window(0, 0, raster.width, raster.height).split(2048)
    start = time.perf_counter()
    with contextlib.closing(in_threads(read, windows, None)) as reads:
        list(reads)
    return time.perf_counter() - start


def compare_with_geoai(python: Path, model: Model, trial: LargeTrial, run: Path, *overlap_px: int) -> float:
    """Score the trial in geoai, say how its fractions compare with a run's, and return its time."""
    table = run.with_name("geoai.csv")
    script = Path(__file__).with_name("geoai_peer.py")
    cost = measuring.run(python, script, model.path, trial.ortho, trial.plots, table, *overlap_px)
    plant = pd.read_csv(table).to_numpy()[:, 1:]
    shares = plant / plant.sum(axis=1, keepdims=True)
    ours = pd.read_csv(run / "plots.csv")[["healthy_frac", "infected_frac", "dead_frac"]]
    gap = np.abs(shares - ours.to_numpy()).max()
    print(f"geoai: {cost.seconds:.0f} s, peak {cost.peak_gb:.1f} GB; fractions differ by at most {gap:.4f}")
    return cost.seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megapixels", type=float, default=150)
    parser.add_argument("--model", default="leaf")
    parser.add_argument("--geoai", type=Path, metavar="PYTHON")
    parser.add_argument("--our-overlap", action="store_true", help="give geoai our halo, not its default")
    args = parser.parse_args()
    trial, model, run = large_trial(args.folder, args.megapixels), open_model(args.model), args.folder / "run"
    print(f"{trial.megapixels:,.0f} Mpx, {trial.plot_megapixels / trial.megapixels:.0%} of it inside plots")
    costs, networks = [], []
    for _ in range(_ROUNDS):
        costs.append(measuring.score(trial.ortho, trial.plots, run, "--model", args.model, "--device", "cpu"))
        networks.append(bare_network_seconds(model, trial))
    command_s = np.median([each.seconds for each in costs])
    print(f"geoleaf score: {command_s:.1f} s, peak {max(each.peak_gb for each in costs):.2f} GB")
    for name, seconds in pd.DataFrame(networks).median().items():
        print(f"bare network, {name}: {seconds:.1f} s; the command reaches {seconds / command_s:.0%}")
    decode_s = bare_decode_seconds(trial)
    print(f"bare decode: {decode_s:.1f} s, {decode_s / command_s:.0%} of the command's time", flush=True)
    if args.geoai:
        overlap_px = [2 * model.card.margin_px] * args.our_overlap
        seconds = compare_with_geoai(args.geoai, model, trial, run, *overlap_px)
        print(f"geoleaf is {seconds / command_s:.1f} times as fast")


if __name__ == "__main__":
    main()
