"""Pictures with a mask each: plain folders, Roboflow's mask export and Pascal VOC."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from geoleaf.core.errors import GeoleafError, listing
from geoleaf.files.text import read_text
from geoleaf.labels.entries import Entry, LabelImage, Size, is_picture, split_named
from geoleaf.labels.pictures import read_mask

_PICTURE_FOLDERS = {"images", "image", "imgs", "img", "img_dir", "photos", "pictures", "jpegimages"}
_VOC_MASK_FOLDERS = ("segmentationclasspng", "segmentationclass")
_MASK_FOLDERS = (*_VOC_MASK_FOLDERS, "masks", "mask", "labels", "annotations", "ann_dir")
_ONLY_MASKS = {*_VOC_MASK_FOLDERS, "segmentationobject", "masks", "mask"}
_MASK_ENDING = re.compile(r"[_.-](mask|label|labels|seg|gt)$")
_VOC_VOID = {"255": "void", "#e0e0c0": "void"}


def find_masks(root: Path, files: Sequence[Path]) -> list[Entry]:
    """Pair each picture below `root` with its mask. Empty if the folder is not laid out that way."""
    pictures = [path for path in files if is_picture(path)]
    below: dict[Path, list[Path]] = defaultdict(list)
    for path in pictures:
        for parent in path.relative_to(root).parents[:-1]:
            below[root / parent].append(path)
    entries = []
    for folder in [folder for folder in below if folder.name.lower() in _PICTURE_FOLDERS]:
        if masks := _mask_folder(folder, below):
            entries += _from_folders(root, folder, masks, below)
    if entries:
        _refuse_unlabelled_folders(entries, below)
        return entries
    beside = {path for path in pictures if _MASK_ENDING.search(path.stem.lower())}
    if not beside:
        return []
    pairs = _paired(root, [path for path in pictures if path not in beside], root, sorted(beside))
    names = {folder: _class_names(folder, root) for folder in {mask.parent for mask in beside}}
    return [_entry(root, picture, mask, names[mask.parent]) for picture, mask in pairs]


def without_masks(root: Path, files: Sequence[Path]) -> list[Path]:
    """Keep the files that neither their folder nor their name shows to be a mask."""
    stems = {path.with_suffix("") for path in files if is_picture(path)}

    def is_mask(path: Path) -> bool:
        unmarked = _MASK_ENDING.sub("", path.stem)
        folders = {part.lower() for part in path.relative_to(root).parts[:-1]}
        return bool(folders & _ONLY_MASKS) or (unmarked != path.stem and path.parent / unmarked in stems)

    return [path for path in files if not (is_picture(path) and is_mask(path))]


def _mask_folder(pictures: Path, below: dict[Path, list[Path]]) -> Path | None:
    """Find the masks' folder beside the pictures: by its name or, failing that, as the only one there."""
    beside = {
        each.name.lower(): each for each in below if each.parent == pictures.parent and each != pictures
    }
    if known := [beside[name] for name in _MASK_FOLDERS if name in beside]:
        return known[0]
    keys = {_key(path, pictures): path for path in below[pictures]}
    alike = [
        folder
        for folder in beside.values()
        if any(_picture_key(_key(path, folder), keys) in keys for path in below[folder])
    ]
    if len(alike) > 1:
        raise GeoleafError(
            f"{pictures.parent}: the masks could be in {listing(each.name for each in alike)}. "
            "Rename the right folder to masks."
        )
    return alike[0] if alike else None


def _refuse_unlabelled_folders(entries: list[Entry], below: dict[Path, list[Path]]) -> None:
    paired = {folder for entry in entries for folder in entry.picture.parents}
    for folder in below:
        is_training = split_named(folder.parts[-2:-1]) in ("train", "val")
        if is_training and folder.name.lower() in _PICTURE_FOLDERS and folder not in paired:
            raise GeoleafError(f"{folder} has no masks. Put them in {folder.parent / 'masks'}.")


def _from_folders(root: Path, pictures: Path, masks: Path, below: dict[Path, list[Path]]) -> list[Entry]:
    names = _class_names(pictures.parent, root)
    if masks.name.lower() not in _VOC_MASK_FOLDERS:
        pairs = _paired(pictures, below[pictures], masks, below[masks])
        return [_entry(root, picture, mask, names) for picture, mask in pairs]
    # VOC keeps the pictures of its other tasks in the same folder, so its lists say which need a mask.
    splits = voc_splits(pictures.parent / "ImageSets" / "Segmentation")
    wanted = {_key(path, masks) for path in below[masks]} | set(splits)
    chosen = [path for path in below[pictures] if not splits or _key(path, pictures) in wanted]
    return [
        _entry(root, picture, mask, _VOC_VOID | names, splits.get(_key(picture, pictures)))
        for picture, mask in _paired(pictures, chosen, masks, below[masks])
    ]


def voc_splits(folder: Path) -> dict[str, str | None]:
    """Give the split of each picture that the lists in a folder name, by its name without the suffix."""
    splits: dict[str, str | None] = {}
    lists = folder.glob("[!.]*.txt")
    for path in sorted(
        lists, key=lambda path: [None, "train", "val", "test"].index(split_named([path.stem]))
    ):
        splits |= {line.strip().lower(): split_named([path.stem]) for line in read_text(path).splitlines()}
    splits.pop("", None)
    return splits


def _paired(
    picture_folder: Path, pictures: Sequence[Path], mask_folder: Path, masks: Sequence[Path]
) -> list[tuple[Path, Path]]:
    by_key = _unique([(_key(path, picture_folder), path) for path in pictures])
    mask_of = _unique([(_picture_key(_key(path, mask_folder), by_key), path) for path in masks])
    if missing := [path.relative_to(picture_folder) for key, path in by_key.items() if key not in mask_of]:
        raise GeoleafError(
            f"{mask_folder} has no mask for {listing(missing)}. A mask has its picture's name, such as "
            f"{missing[0].stem}.png or {missing[0].stem}_mask.png. Add the masks, or remove the pictures."
        )
    if spare := [path.relative_to(mask_folder) for key, path in mask_of.items() if key not in by_key]:
        raise GeoleafError(
            f"{picture_folder} has no picture for the masks {listing(spare)}. Add the pictures, as JPEG, "
            "PNG or TIFF, or remove the masks."
        )
    return [(path, mask_of[key]) for key, path in by_key.items()]


def _key(path: Path, folder: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix().lower()


def _picture_key(mask_key: str, pictures: dict[str, Path]) -> str:
    """Make the key that pairs a mask with its picture: `a.png`, `a_mask.png` or `a.jpg.png` for `a.jpg`."""
    forms = [mask_key, _MASK_ENDING.sub("", mask_key), mask_key.rpartition(".")[0]]
    return next((form for form in forms if form in pictures), mask_key)


def _unique(keyed: list[tuple[str, Path]]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for key, path in keyed:
        if found.setdefault(key, path) != path:
            raise GeoleafError(
                f"{found[key]} and {path.name} have the same name, so pictures and masks cannot be paired. "
                "Rename or remove one."
            )
    return found


def _entry(root: Path, picture: Path, mask: Path, names: dict[str, str], split: str | None = None) -> Entry:
    split = split or split_named(picture.relative_to(root).parts[:-1])
    return Entry(picture, mask, functools.partial(_read_named, mask, names), split)


def _read_named(path: Path, names: dict[str, str], _: Size) -> LabelImage:
    codes, labels = read_mask(path)
    found = [next((names[key] for key in reversed(each.keys) if key in names), each.name) for each in labels]
    return LabelImage(codes, [each._replace(name=name) for each, name in zip(labels, found, strict=True)])


def _class_names(folder: Path, root: Path) -> dict[str, str]:
    """Read names by number or colour, from the list that CVAT, LabelMe or Roboflow puts beside masks."""
    readers = {
        "labelmap.txt": _cvat_names,
        "class_names.txt": _labelme_names,
        "_classes.csv": _roboflow_names,
    }
    for path in [place / name for place in (folder, root) for name in readers]:
        if path.is_file():
            lines = [line.strip() for line in read_text(path).splitlines()]
            return readers[path.name]([line for line in lines if line and not line.startswith("#")])
    return {}


def _cvat_names(lines: list[str]) -> dict[str, str]:
    rows = filter(None, (re.match(r"(.+?):\s*(\d+),\s*(\d+),\s*(\d+)", line) for line in lines))
    return {"#" + "".join(f"{int(part):02x}" for part in row.groups()[1:]): row[1] for row in rows}


def _labelme_names(lines: list[str]) -> dict[str, str]:
    return {str(number): name for number, name in enumerate(lines)}


def _roboflow_names(lines: list[str]) -> dict[str, str]:
    rows = filter(None, (re.fullmatch(r'"?(\d+)"?\s*[,;]\s*"?(.+?)"?', line) for line in lines))
    return {row[1]: row[2] for row in rows}
