"""Keeping finished tiles on disk, so that a killed run resumes where it stopped."""

import contextlib
import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import shapely

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice
from geoleaf.engine.plan import Tile
from geoleaf.engine.runner import Results, Runner, Source
from geoleaf.engine.tile import TileResult


class Resuming:
    """Takes a tile's result from the checkpoint if it is there, and adds those that are not."""

    def __init__(self, runner: Runner, database: sqlite3.Connection) -> None:
        self.model, self._runner, self._database = runner.model, runner, database

    def run(self, source: Source, tiles: Sequence[Tile]) -> Results:
        remaining = []
        for tile in tiles:
            if stored := self._execute("SELECT result FROM tiles WHERE key = ?", _key(source, tile)):
                yield tile, TileResult.unpack(stored[0])
            else:
                remaining.append(tile)
        with contextlib.closing(self._runner.run(source, remaining)) as results:
            for tile, result in results:
                self._execute(
                    "INSERT INTO tiles VALUES (?, ?)", _key(source, tile), result.with_packed().packed
                )
                yield tile, result

    def _execute(self, query: str, *values: bytes) -> tuple[bytes] | None:
        return self._database.execute(query, values).fetchone()


@contextlib.contextmanager
def resuming(
    runners: Sequence[Runner], folder: Path, fingerprint: str, progress: Listener
) -> Iterator[list[Runner]]:
    """`fingerprint` stands for all that decides a tile's result. Another's checkpoint is thrown away.

    The runners share it, so each image must go to only one of them.
    """
    folder.mkdir(exist_ok=True)
    for file in folder.iterdir():
        if not file.name.startswith(fingerprint):
            file.unlink()
    try:
        connection = sqlite3.connect(folder / fingerprint, isolation_level=None)
        with contextlib.closing(connection) as database:
            # With one user the log needs no shared memory, which network disks lack.
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS tiles (key BLOB PRIMARY KEY, result BLOB)"
            )
            if done := database.execute("SELECT count(*) FROM tiles").fetchone()[0]:
                progress(Notice(f"Resuming an interrupted run, which had finished {done:,} tiles."))
            yield [Resuming(runner, database) for runner in runners]
    except sqlite3.OperationalError as error:
        raise OSError(f"its checkpoint failed ({error})") from error
    except sqlite3.DatabaseError as error:
        raise GeoleafError(
            f"The checkpoint is damaged ({error}). Repeat the command to start afresh."
        ) from error


def _key(source: Source, tile: Tile) -> bytes:
    """Hash the tile's place, field and exact shapes, so that a moved plot is measured afresh."""
    place = repr((source.name, source.image.window, tile.core)).encode()
    field = tile.field.digest if tile.field else b""
    return hashlib.sha256(b"".join([place, field, *shapely.to_wkb(tile.shapes)])).digest()
