"""Finding the pictures that a table of lines names, and checking that the lines fit them."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path, PureWindowsPath

import shapely

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.core.events import Listener, Notice, tracked
from geoleaf.core.threads import in_threads
from geoleaf.labels.drawings import Pictures
from geoleaf.labels.entries import PICTURE_SUFFIXES, Size, files_below, is_picture
from geoleaf.labels.object_shapes import upright
from geoleaf.labels.pictures import PictureFacts, check_picture
from geoleaf.labels.two_step.batch import LesionLine, MarkedPicture
from geoleaf.labels.two_step.lines import LineTable, Row

_OVERSHOOT_SHARE = 0.05
"""How far past the edge a line may end, as a share of the picture's longer side."""


def marked_pictures(
    table: LineTable, folder: Path, records: Collection[str], ignore_exif: bool, progress: Listener
) -> list[MarkedPicture]:
    """Find the table's pictures below `folder`, but not in folders that hold one of `records`.

    Identical files are one picture. A picture that the table does not name was not looked at.
    """
    by_path = _rows_by_picture(table, folder, records)
    checked = tracked(in_threads(check_picture, by_path, None), "Checking pictures", len(by_path), progress)
    pictures: dict[str, MarkedPicture] = {}
    turned = []
    contradicted = []
    for facts, (path, rows) in zip(checked, by_path.items(), strict=True):
        lines = [_placed(row, facts, ignore_exif, table.path) for row in rows if row.line]
        new = MarkedPicture(path=path.absolute(), sha256=facts.digest, size_px=facts.size, lines=())
        pictures[facts.digest] = pictures.get(facts.digest, new).with_lines(lines)
        if lines and facts.orientation != 1 and not ignore_exif and not table.is_repeat:
            turned.append(path.name)
        if 0 < len(lines) < len(rows):
            contradicted.append(path.name)
    if turned:
        progress(
            Notice(
                f"The lines of {listing(turned)} are taken to follow the pictures' EXIF orientation. "
                "If they miss the lesions in the crops, add --ignore-exif."
            )
        )
    if contradicted:
        progress(Notice(f"Both lines and a row of zeros, so the lines are used: {listing(contradicted)}."))
    return list(pictures.values())


def relocated(pictures: Sequence[MarkedPicture], folder: Path | None) -> list[MarkedPicture]:
    """Find a batch's pictures, unchanged, where they were or by name and content below `folder`."""
    by_name = defaultdict(list)
    for path in files_below(folder) if folder else []:
        by_name[path.name].append(path)
    found = []
    lost = []
    for each in pictures:
        places = [*by_name[PureWindowsPath(each.path).name], each.path]
        if place := next((path for path in places if _sha256(path) == each.sha256), None):
            found.append(each.model_copy(update={"path": place.absolute()}))
        else:
            lost.append(each.path)
    if lost:
        raise GeoleafError(
            f"Moved or changed since the batch was made: {listing(lost, 3)}. "
            "Give --images the folder that holds the pictures as they were."
        )
    return found


def _sha256(path: Path) -> str | None:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None


def _rows_by_picture(table: LineTable, folder: Path, records: Collection[str]) -> dict[Path, list[Row]]:
    if not folder.is_dir():
        raise GeoleafError(f"{folder} is not a folder. Give --images the folder that holds the pictures.")
    files = files_below(folder)
    results = {path.parent for path in files if path.name in records} - {folder}
    pictures = Pictures(folder, [path for path in files if results.isdisjoint(path.parents)])
    names = dict.fromkeys(row.picture for row in table.rows)
    paths = {name: _find(name, pictures, folder / table.path.name) for name in names}
    if missing := [name for name, path in paths.items() if path is None]:
        raise GeoleafError(
            f"{folder} lacks the pictures {listing(missing)}, which {table.path} names. "
            "Give --images the folder that holds them, as JPEG, PNG or TIFF."
        )
    by_path: dict[Path, list[Row]] = defaultdict(list)
    for row in table.rows:
        path = paths[row.picture]
        assert path is not None
        by_path[path].append(row)
        _refuse_two_folders(by_path[path][0], row, path, table.path)
    return by_path


def _find(name: str, pictures: Pictures, source: Path) -> Path | None:
    endings = [""] if is_picture(Path(name)) else ["", *sorted(PICTURE_SUFFIXES)]
    found = [path for ending in endings if (path := pictures.find(name + ending, source))]
    if len(set(found)) > 1:
        raise GeoleafError(f"{source.name} names '{name}', which could be {listing(found)}. Add its ending.")
    return next(iter(found), None)


def _refuse_two_folders(first: Row, row: Row, path: Path, source: Path) -> None:
    """Stop `day1/IMG_1.jpg` from standing in for a missing `day2/IMG_1.jpg`, as cameras reuse names."""
    ours, theirs = (PureWindowsPath(each.picture.casefold()).parts[-2::-1] for each in (first, row))
    if any(a != b for a, b in zip(ours, theirs, strict=False)):
        raise GeoleafError(
            f"{source} names '{first.picture}' and '{row.picture}', and both lead to {path}. "
            "Add the missing picture, or write the two paths alike."
        )


def _placed(row: Row, facts: PictureFacts, ignore_exif: bool, source: Path) -> LesionLine:
    """Place a row's line on the upright picture. An end just past the edge is brought to it."""
    assert row.line is not None
    orientation = facts.orientation if ignore_exif else 1
    size = Size(*facts.size[:: -1 if orientation >= 5 else 1])
    ends = []
    for x, y in (row.line[:2], row.line[2:]):
        inside = min(max(x, 0), size.width), min(max(y, 0), size.height)
        if max(abs(x - inside[0]), abs(y - inside[1])) > _OVERSHOOT_SHARE * max(size):
            hint = ", or add --ignore-exif" if facts.orientation >= 5 and not ignore_exif else ""
            raise GeoleafError(
                f"{source}, row {row.number}: ({x:g}, {y:g}) is outside {row.picture}, which is {size} "
                f"pixels. Use the picture at the size that the lines were drawn on{hint}."
            )
        ends.append(inside)
    turned = upright(shapely.points(ends), orientation, facts.size)
    return LesionLine(*shapely.get_coordinates(turned).ravel().tolist()).normal()
