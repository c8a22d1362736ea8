"""Interrupted, killed or spread over a cluster, a run gives the counts of an undisturbed local one."""

import errno
import functools
import http.server
import os
import subprocess
import sys
import threading

import distributed
import numpy as np
import pandas as pd
import pytest
import rasterio
from PIL import Image

from geoleaf import GeoleafError
from geoleaf.core.events import Notice, Progress
from geoleaf.engine import runner
from geoleaf.engine.checkpoint import Checkpoint
from geoleaf.outputs.run_folder import read_run
from tests.support import painted
from tests.support.flights import fly

NOISE = painted.COLOURS[np.random.default_rng(0).integers(0, 4, (500, 700))]


@pytest.fixture
def field(tmp_path):
    """Small tiles, so that there are some 250 of them."""
    ortho = painted.write_raster(tmp_path / "a.tif", NOISE.transpose(2, 0, 1), painted.paint()[1], tiled=True)
    return {"images": ortho, "model": painted.colour_model(tmp_path / "m.onnx", size=(64, 64))}


def assert_same(folder, other):
    pd.testing.assert_frame_equal(read_run(folder).observations, read_run(other).observations)
    with rasterio.open(folder / "classes/a.tif") as ours, rasterio.open(other / "classes/a.tif") as theirs:
        assert np.array_equal(ours.read(), theirs.read())


def at_tile(number, action):
    def listen(event):
        if isinstance(event, Progress) and event.stage.startswith("Segmenting") and event.done == number:
            action()

    return listen


def press_ctrl_c():
    raise KeyboardInterrupt


KILLED_FIVE_TIMES = """
import os, random, sys, threading
from geoleaf import score

ortho, model, plots, output = sys.argv[1:]
rng = random.Random(0)
for tile in sorted(rng.sample(range(5, 200), 5)):
    kill = threading.Timer(rng.uniform(0, 0.002), lambda: os.kill(os.getpid(), 9))
    if not os.fork():
        at_tile = lambda event: getattr(event, "done", None) == tile and kill.start()
        score(ortho, output, plots=plots, model=model, progress=at_tile)
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.wait()[1]) == -9
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork and SIGKILL")
def test_counts_survive_five_kills(tmp_path, field, score_painted):
    score_painted(output=tmp_path / "clean", **field)
    painted.plots().to_file(tmp_path / "plots.gpkg")
    words = [field["images"], field["model"], tmp_path / "plots.gpkg", tmp_path / "out"]
    subprocess.run([sys.executable, "-c", KILLED_FIVE_TIMES, *words], check=True)
    assert not (tmp_path / "out/plots.csv").exists()
    run = score_painted(output=tmp_path / "out", **field)
    assert "Resuming" in run.record.notices[0]
    assert_same(tmp_path / "out", tmp_path / "clean")
    assert not list((tmp_path / "out").glob(".*"))


@pytest.mark.parametrize("change", [None, "image", "model", "bands", "buffer"])
def test_only_the_same_work_is_resumed(tmp_path, field, score_painted, monkeypatch, change):
    with pytest.raises(KeyboardInterrupt):
        score_painted(output=tmp_path / "out", progress=at_tile(100, press_ctrl_c), **field)
    if change == "image":
        with rasterio.open(field["images"], "r+") as dataset:
            dataset.write(dataset.read()[:, ::-1])
    elif change == "model":
        painted.colour_model(field["model"], colours=painted.COLOURS[::-1], size=(64, 64))
    field |= {"bands": {"bands": "2,1,3"}, "buffer": {"buffer": "3cm"}}.get(change, {})
    measured, measure_tile, events = [], runner.measure_tile, []
    monkeypatch.setattr(runner, "measure_tile", lambda *job: measured.append(1) or measure_tile(*job))
    score_painted(output=tmp_path / "out", progress=events.append, **field)
    n_tiles = max(event.total for event in events if isinstance(event, Progress))
    assert len(measured) == n_tiles - (0 if change else 100)
    assert any("Resuming" in event.message for event in events if isinstance(event, Notice)) == (not change)
    if not change:
        score_painted(output=tmp_path / "clean", **field)
        assert_same(tmp_path / "out", tmp_path / "clean")


def test_a_full_disk_keeps_the_finished_tiles(tmp_path, field, score_painted):
    def fill_the_disk():
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(GeoleafError, match="disk has room"):
        score_painted(output=tmp_path / "out", progress=at_tile(100, fill_the_disk), **field)
    assert "finished 100 tiles" in score_painted(output=tmp_path / "out", **field).record.notices[0]


@pytest.fixture(scope="module")
def cluster():
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster:
        yield cluster


def test_a_cluster_gives_the_local_counts_though_a_worker_dies(tmp_path, field, score_painted, cluster):
    score_painted(output=tmp_path / "local", **field)
    score_painted(output=tmp_path / "spread", scheduler=cluster.scheduler_address, **field)
    assert_same(tmp_path / "spread", tmp_path / "local")
    victim = cluster.workers[0].pid
    kill = at_tile(60, functools.partial(os.kill, victim, 9))
    score_painted(output=tmp_path / "killed", scheduler=cluster.scheduler_address, progress=kill, **field)
    assert_same(tmp_path / "killed", tmp_path / "local")
    assert victim not in [worker.pid for worker in cluster.workers.values()]


def assert_same_pictures(run, other):
    for table in ("plots", "images", "observations", "lesions"):
        if getattr(other, table) is not None:
            pd.testing.assert_frame_equal(getattr(run, table), getattr(other, table), check_exact=True)
    assert run.pictures == other.pictures
    assert len(run.pictures) > 1
    for name in other.images["overlay"].dropna():
        assert (run.stored.path / name).read_bytes() == (other.stored.path / name).read_bytes()


def write_photos(folder, count):
    """Two of each plot, in turn."""
    for number in range(count):
        plot = folder / list(painted.SHARES)[number // 2 % 3]
        plot.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.roll(NOISE, 40 * number, 0)[:120, :160]).save(plot / f"IMG_{number:04d}.png")
    return folder


def test_a_cluster_gives_the_local_run_for_photos(tmp_path, score_painted, cluster):
    photos = write_photos(tmp_path / "photos", 4)
    cut_short = next(photos.glob("*/IMG_0003.png"))
    cut_short.write_bytes(cut_short.read_bytes()[:2000])
    options = {"images": photos, "model": "canopy", "gsd": "1cm"}
    local, spread = (score_painted(scheduler=where, **options) for where in (None, cluster.scheduler_address))
    assert list(local.images["plant_frac"].notna()) == [True, True, True, False]
    assert_same_pictures(spread, local)


def test_a_cluster_gives_the_local_run_for_frames(tmp_path, score_painted, cluster):
    options = {"images": fly(tmp_path / "flight"), "lesions": True}
    local, spread = (score_painted(scheduler=where, **options) for where in (None, cluster.scheduler_address))
    assert local.plots["plant_frac"].notna().all()
    assert_same_pictures(spread, local)


def test_workers_decode_the_photos_and_a_run_resumes(tmp_path, score_painted, cluster, monkeypatch):
    options = {"images": write_photos(tmp_path / "photos", 10), "gsd": "1cm"}
    local = score_painted(**options)
    monkeypatch.setattr("geoleaf.scenes.camera.picture.decode", lambda _: pytest.fail("decoded here"))
    options |= {"output": tmp_path / "out", "scheduler": cluster.scheduler_address}
    with pytest.raises(KeyboardInterrupt):
        score_painted(progress=at_tile(3, press_ctrl_c), **options)
    stored, update = [], Checkpoint.update
    monkeypatch.setattr(Checkpoint, "update", lambda *words: stored.append(len(words[1])) or update(*words))
    assert_same_pictures(score_painted(**options), local)
    assert [count > 0 for count in stored] == [False] * 3 + [True] * 7


def test_a_cluster_refines_and_counts_as_this_machine_does(tmp_path, score_painted, cluster):
    (tmp_path / "photos").mkdir()
    Image.fromarray(NOISE[:60, :80].repeat(2, 0).repeat(2, 1)).save(tmp_path / "photos/a.png")
    options = {"images": tmp_path / "photos", "plots": None, "gsd": "1cm", "lesions": True}
    plain, local = (score_painted(refine=each, **options) for each in (None, "crf"))
    spread = score_painted(scheduler=cluster.scheduler_address, refine="crf", **options)
    pd.testing.assert_frame_equal(spread.lesions, local.lesions)
    assert not spread.lesions.equals(plain.lesions)


def test_a_bad_scheduler_address_is_a_clear_error(score_painted):
    with pytest.raises(GeoleafError, match="No Dask scheduler answers"):
        score_painted(scheduler="nonsense://127.0.0.1")


def test_an_orthomosaic_is_read_from_object_storage(tmp_path, field, score_painted):
    content = field["images"].read_bytes()

    class Bucket(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path != "/trial/a.tif":
                return self.send_error(404)
            start, _, end = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")
            part = content[int(start) : int(end) + 1 if end else None]
            self.send_response(206)
            self.send_header("Content-Range", f"bytes {start}-{int(start) + len(part) - 1}/{len(content)}")
            self.send_header("Content-Length", str(len(part)))
            self.end_headers()
            return self.wfile.write(part)

        def log_message(self, *_):
            pass

    score_painted(output=tmp_path / "local", **field)
    painted.plots().to_file(tmp_path / "plots.gpkg")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {"AWS_S3_ENDPOINT": f"127.0.0.1:{server.server_port}", "AWS_NO_SIGN_REQUEST": "YES"}
        settings |= {"AWS_HTTPS": "NO", "AWS_VIRTUAL_HOSTING": "FALSE", "NO_PROXY": "127.0.0.1"}
        command = [sys.executable, "-m", "geoleaf", "score", "s3://trial/a.tif", "--model", field["model"]]
        command += ["--plots", tmp_path / "plots.gpkg", "-o", tmp_path / "remote"]
        done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
        server.shutdown()
    assert done.returncode == 0, done.stderr
    assert_same(tmp_path / "remote", tmp_path / "local")
