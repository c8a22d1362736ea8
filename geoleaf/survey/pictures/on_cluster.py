"""Measuring whole photos and frames on a cluster's workers, which need no access to our disk."""

import functools
import tempfile
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from geoleaf.core.events import ignore
from geoleaf.engine.checkpoint import Resuming
from geoleaf.engine.runner import Threads
from geoleaf.engine.tile import Predictor
from geoleaf.outputs.webmap.crops import KeptCrops
from geoleaf.survey.map_pictures import MapPictures
from geoleaf.survey.pictures.work import Job, Outcome, PictureWork
from geoleaf.survey.protocol import Bench
from geoleaf.survey.running import Remote

_STAYING = ("runners", "remote", "pictures", "folder", "progress")
"""The parts of a bench that belong to the machine that it is on."""


class _Order(NamedTuple):
    """What a worker is sent once, for all the pictures. `bench` is given the parts that stayed behind."""

    work: PictureWork[Any, Any, Any]
    jobs: Sequence[Any]
    bench: Callable[..., Bench]
    openers: Sequence[Callable[[], Predictor]]
    pictures: Callable[[], MapPictures]


class _Parcel(NamedTuple):
    """What a worker sends back for one picture."""

    outcome: Any
    files: dict[Path, bytes]
    crops: KeptCrops
    tiles: dict[bytes, bytes]
    """Its new entries for the checkpoint."""


def on_cluster(
    work: PictureWork[Job, Any, Outcome], jobs: Sequence[Job], bench: Bench, remote: Remote
) -> Generator[Outcome, None, None]:
    """Yield each job's outcome in turn, having put its files and its crops where a local run would."""
    checkpoint = remote.checkpoint

    def task(number: int) -> Callable[[_Order], _Parcel]:
        picture = jobs[number].picture
        done = checkpoint.tiles_of(picture.name) if checkpoint else {}
        return functools.partial(_measure, number, _content(picture.path), done)

    parts = {name: value for name, value in vars(bench).items() if name not in _STAYING}
    order = _Order(work, jobs, functools.partial(Bench, **parts), remote.openers, bench.pictures.blank())
    for job, parcel in zip(jobs, remote.cluster.map(order, map(task, range(len(jobs)))), strict=True):
        for name, content in parcel.files.items():
            (bench.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (bench.folder / name).write_bytes(content)
        bench.pictures.merge(parcel.crops)
        if checkpoint:
            checkpoint.update(parcel.tiles, job.picture.name)
        yield parcel.outcome


def _content(path: Path) -> bytes | str:
    """Read a picture's file, or say why it cannot be read."""
    try:
        return path.read_bytes()
    except OSError as error:
        return f"it could not be read: {error.strerror}"


def _measure(number: int, content: bytes | str, done: dict[bytes, bytes], order: _Order) -> _Parcel:
    """Do on a worker all that a local run does with one picture."""
    job = order.jobs[number]
    tiles = dict(done)
    runners = [Resuming(Threads(opener(), 1, pack=True), tiles) for opener in order.openers]
    with tempfile.TemporaryDirectory() as inputs, tempfile.TemporaryDirectory() as outputs:
        bench = order.bench(runners=runners, pictures=order.pictures(), folder=Path(outputs), progress=ignore)
        if isinstance(content, str):
            outcome = order.work.measure(job, content, bench)
        else:
            copy = Path(inputs, job.picture.path.name)
            copy.write_bytes(content)
            job = replace(job, picture=replace(job.picture, path=copy))
            outcome = order.work.measure(job, order.work.scene_of(job), bench)
        written = [path for path in bench.folder.rglob("*") if path.is_file()]
        files = {path.relative_to(outputs): path.read_bytes() for path in written}
    new_tiles = {key: packed for key, packed in tiles.items() if key not in done}
    return _Parcel(outcome, files, bench.pictures.crops, new_tiles)
