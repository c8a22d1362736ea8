"""Keeping finished tiles on disk, so that a killed run resumes where it stopped."""

import contextlib
import hashlib
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import shapely

from geoleaf.core.errors import GeoleafError
from geoleaf.core.events import Listener, Notice
from geoleaf.engine.plan import Tile
from geoleaf.engine.runner import Results, Runner, Source
from geoleaf.engine.tile import TileResult


class TileStore(Protocol):
    """Packed results by their keys. A dictionary is one."""

    def get(self, key: bytes, /) -> bytes | None: ...

    def update(self, tiles: Mapping[bytes, bytes], /) -> None: ...


class Checkpoint:
    """The store of finished tiles on disk."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, key: bytes) -> bytes | None:
        stored = self._database.execute("SELECT result FROM tiles WHERE key = ?", [key]).fetchone()
        return stored[0] if stored else None

    def update(self, tiles: Mapping[bytes, bytes], picture: str = "") -> None:
        """Store tiles. Those that are given a picture's name can be fetched together."""
        rows = [(key, os.fsencode(picture), packed) for key, packed in tiles.items()]
        self._database.executemany("INSERT OR REPLACE INTO tiles VALUES (?, ?, ?)", rows)

    def tiles_of(self, picture: str) -> dict[bytes, bytes]:
        query = "SELECT key, result FROM tiles WHERE picture = ?"
        return dict(self._database.execute(query, [os.fsencode(picture)]))


class Resuming:
    """Takes a tile's result from a store if it is there, and adds those that are not."""

    def __init__(self, runner: Runner, store: TileStore) -> None:
        self.model, self._runner, self._store = runner.model, runner, store

    def run(self, source: Source, tiles: Sequence[Tile]) -> Results:
        remaining = []
        for tile in tiles:
            if stored := self._store.get(_key(source, tile)):
                yield tile, TileResult.unpack(stored)
            else:
                remaining.append(tile)
        with contextlib.closing(self._runner.run(source, remaining)) as results:
            for tile, result in results:
                self._store.update({_key(source, tile): result.with_packed().packed})
                yield tile, result


@contextlib.contextmanager
def open_checkpoint(folder: Path, fingerprint: str, progress: Listener) -> Iterator[Checkpoint]:
    """`fingerprint` stands for all that decides a tile's result. Another's checkpoint is thrown away.

    Runners may share it, if each image goes to only one of them.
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
                "CREATE TABLE IF NOT EXISTS tiles (key BLOB PRIMARY KEY, picture BLOB, result BLOB);"
                "CREATE INDEX IF NOT EXISTS by_picture ON tiles (picture)"
            )
            if done := database.execute("SELECT count(*) FROM tiles").fetchone()[0]:
                progress(Notice(f"Resuming an interrupted run, which had finished {done:,} tiles."))
            yield Checkpoint(database)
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
