import shutil
from pathlib import Path

import pytest

from geoleaf import GeoleafError
from geoleaf.files import atomic
from geoleaf.files.atomic import scratch_folder, staged_file, staged_folder


def write(folder, text, names=("a.txt", "deep/b.txt")):
    with staged_folder(folder, "record.json", overwrite=True) as staged:
        (staged / "deep").mkdir()
        (staged / "record.json").write_text(f'{{"text": "{text}"}}')
        for name in names:
            (staged / name).write_text(text)


def texts(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*.txt")}


def test_a_kill_at_any_move_is_undone_by_the_next_command(tmp_path, monkeypatch):
    folder, snapshots, move = tmp_path / "out", [], atomic._move
    write(folder, "old")

    def snapshot_then_move(source, target):
        snapshots.append(shutil.copytree(folder, tmp_path / f"killed{len(snapshots)}"))
        move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(atomic, "_move", snapshot_then_move)
        write(folder, "new", ["a.txt", "c.txt"])
    assert texts(folder) == {"a.txt": "new", "c.txt": "new"}
    assert len(snapshots) == 6
    for killed in snapshots:
        with (
            pytest.raises(GeoleafError, match="--overwrite"),
            staged_folder(killed, "record.json", overwrite=False),
        ):
            pass
        assert texts(killed) == {"a.txt": "old", "deep/b.txt": "old"}


def test_a_scratch_folder_is_not_shared_and_a_killed_one_is_cleared(tmp_path):
    folder, killed = tmp_path / "out", tmp_path / "killed"
    with scratch_folder(folder) as scratch:
        (scratch / "a.txt").write_text("half")
        with pytest.raises(GeoleafError, match="Another geoleaf command"), scratch_folder(folder):
            pass
        shutil.copytree(folder, killed)
    assert list(texts(killed).values()) == ["half"]
    with scratch_folder(killed) as scratch:
        assert not list(scratch.iterdir())
    assert not list(killed.iterdir())


def test_a_file_that_windows_holds_open_loses_neither_version(tmp_path, monkeypatch):
    write(tmp_path, "old")
    replace = Path.replace

    def refuse(source, target):
        if source == tmp_path / "deep/b.txt":
            raise PermissionError(13, "in use", str(source))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(GeoleafError, match="another program has it open"):
        write(tmp_path, "new")
    assert (tmp_path / "a.txt").read_text() == "old"
    assert sorted(texts(tmp_path).values()) == ["new", "new", "old", "old"]


def test_two_commands_cannot_write_one_folder(tmp_path):
    with staged_folder(tmp_path, "record.json", overwrite=True) as staged:
        (staged / "record.json").write_text("{}")
        with pytest.raises(GeoleafError, match="Another geoleaf command"):
            write(tmp_path, "second")
    assert [path.name for path in tmp_path.iterdir()] == ["record.json"]


def test_a_record_cannot_claim_files_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "mine.txt").write_text("mine")
    (tmp_path / "out/record.json").write_text('{"files": ["record.json", "../mine.txt"]}')
    write(tmp_path / "out", "new")
    assert (tmp_path / "mine.txt").read_text() == "mine"


def test_a_file_appears_whole_or_not_at_all(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("old")
    with pytest.raises(GeoleafError, match="--overwrite"), staged_file(path, overwrite=False):
        pass
    with pytest.raises(KeyboardInterrupt), staged_file(path, overwrite=True) as staged:
        staged.write_text("half")
        raise KeyboardInterrupt
    assert texts(tmp_path) == {"a.txt": "old"}
    with staged_file(path, overwrite=True) as staged:
        staged.write_text("new")
    assert texts(tmp_path) == {"a.txt": "new"}
