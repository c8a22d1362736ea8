"""How often `align` finds a misplaced layout's true place, on the simulated trial.

Run as `python benchmarks/align_accuracy.py`. The last of the two flights is at the height of the epidemic.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import geopandas as gpd
import numpy as np

import geoleaf
from geoleaf.simulation import simulate_trial
from geoleaf.simulation.field import PLOT_WIDTH_M, RANGE_PITCH_M

SEEDS = range(4)
WRONG_M = 0.2


def misplaced(truth: gpd.GeoDataFrame, rng: np.random.Generator) -> Iterator[tuple[str, gpd.GeoDataFrame]]:
    first, second = truth.centroid[:2]
    across = complex(second.x - first.x, second.y - first.y) / first.distance(second) * rng.choice([-1, 1])
    drift = rng.uniform(1, 2) * np.exp(2j * np.pi * rng.random())
    for name, shift, turn_deg in [
        ("one plot across", across * PLOT_WIDTH_M, 0),
        ("one plot along", across * 1j * RANGE_PITCH_M, 0),
        ("1 to 2 m, up to 2 degrees", drift, rng.uniform(-2, 2)),
    ]:
        turned = truth.rotate(turn_deg, origin=truth.union_all().centroid)
        yield name, truth.set_geometry(turned.translate(shift.real, shift.imag))


def error_m(plots: gpd.GeoDataFrame, truth: gpd.GeoDataFrame, flight: Path, reference: Path | None) -> float:
    """The worst corner's distance from its true place, or NaN if the layout was not moved."""
    try:
        moved = geoleaf.align(plots, flight, flight.with_suffix(".gpkg"), reference=reference, overwrite=True)
    except geoleaf.GeoleafError:
        return np.nan
    return float(moved.plots.hausdorff_distance(truth).max())


def main() -> None:
    errors: dict[str, list[float]] = {}
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            trial = simulate_trial(Path(folder, "t"), seed=seed, days=(0, 42), rows=3, columns=12, gsd_m=0.03)
            truth, (early, late) = gpd.read_file(trial.plots), trial.orthomosaics
            for name, plots in misplaced(truth, np.random.default_rng(seed)):
                errors.setdefault(name, []).append(error_m(plots, truth, late, None))
            errors.setdefault("in place, by reference", []).append(error_m(truth, truth, late, early))
    print(f"{'layout':28}right  refused  wrong  worst error")
    for name, found in errors.items():
        each = np.array(found)
        counts = f"{(each <= WRONG_M).sum():5}  {np.isnan(each).sum():7}  {(each > WRONG_M).sum():5}"
        print(f"{name:28}{counts}  {100 * np.nanmax(each):8.1f} cm")


if __name__ == "__main__":
    main()
