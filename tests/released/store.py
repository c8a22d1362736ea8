"""Store what a release writes for a tiny simulated trial. It must run on that release's own code:

git archive COMMIT | tar -x -C EXPORT
PYTHONPATH=EXPORT python tests/released/store.py tests/released/COMMIT.tar.xz
"""

import contextlib
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
from affine import Affine

import geoleaf
from tests.support import cameras, painted, spotted

LAYOUT = """format_version = 1
crs = "EPSG:32618"
corners = [[300000, 4000000], [300006, 4000000], [300006, 4000003], [300000, 4000003]]
columns = 6
ranges = 3
column_gaps = "20cm"
range_gaps = "20cm"
order = "serpentine"
first_id = 101
id_digits = 4
"""
NETWORK = {"encoder": "tu-test_resnet", "options": {"encoder_depth": 2, "decoder_channels": [8, 8]}}


def paint(name, spread):
    """Each square metre has a yellow stripe, the wider the further east it is."""
    rows, columns = np.indices((150, 300))
    classes = np.where(rows % 50 < spread * (3 * (columns // 50) + rows // 50) + 8, 2, 1)
    classes[columns % 50 < 12] = 0
    transform = Affine(0.02, 0, 300_000, 0, -0.02, 4_000_003)
    painted.write_raster(Path(name), painted.COLOURS[classes].transpose(2, 0, 1), transform, painted.UTM)


def write_trial():
    Path("layout.toml").write_text(LAYOUT)
    plots = geoleaf.layout("layout.toml", "plots.gpkg").plots
    ids, across = plots["plot_id"], (plots.centroid.x - 300_000).astype(int)
    book = [
        f"{plot},G{column},{k // 6 + 1}" for k, (plot, column) in enumerate(zip(ids, across, strict=True))
    ]
    Path("book.csv").write_text("\n".join(["plot_id,genotype,rep", *book]))
    for name, date, spread in (("early", "2026-09-01", 1), ("late", "2026-09-15", 2)):
        paint(f"{name}.tif", spread)
        run = geoleaf.score(f"{name}.tif", name, plots="plots.gpkg", field_book="book.csv", date=date)
    ratings = run.plots.assign(rating=(1 + run.plots["severity_pct"] / 12).round())
    ratings[["plot_id", "rating"]].to_csv("ratings.csv", index=False)
    geoleaf.calibrate("late", "ratings.csv", "calibrated", trait="rating", scale="1-9")
    geoleaf.season(["early", "late"], "season")


def write_model_and_photos():
    pictures = spotted.dataset(spotted.sample(seed, gsd_m=0.001) for seed in range(6))
    settings = {"network": NETWORK, "pretrained": False, "chip_px": 32, "batch_size": 4}
    settings |= {"epochs": 4, "steps_per_epoch": 20, "learning_rate": 0.02}
    geoleaf.train(pictures, "model", settings=settings, device="cpu")
    for seed, plot in enumerate(("0101", "0101", "0102")):
        cameras.save(Path("photos", plot, f"IMG_{seed}.jpg"), spotted.spotted(seed, 64)[0])
    geoleaf.score("photos", "photo_run", plots="plots.gpkg", model="model", gsd="1mm")


def kept(entry):
    """Figures and pages take most of the room, and no command reads them."""
    if entry.name.endswith((".png", ".pdf", ".html")):
        return None
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_trial()
        write_model_and_photos()
        for record in Path().rglob("*.json"):
            record.write_text(record.read_text().replace(f"{Path.cwd()}/", ""))
        with tarfile.open(archive, "w:xz") as stored:
            for path in sorted(Path().iterdir()):
                stored.add(path, filter=kept)
