"""Lists the photos and labels in a user's folder or file, whichever form they are in."""

import dataclasses
import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from sos_tf.core.errors import DataError, UsageError
from sos_tf.core.files import PHOTO_SUFFIXES, expanded, is_hidden, walk_photos
from sos_tf.core.words import some
from sos_tf.labels import coco, yolo
from sos_tf.labels.annotations import with_categories
from sos_tf.labels.items import Item
from sos_tf.labels.label_table import read_labels
from sos_tf.labels.mask_files import ID_FOLDERS, beside_their_masks, with_masks
from sos_tf.labels.object_table import with_objects
from sos_tf.labels.splits import SPLITS, split_by_name
from sos_tf.labels.spreadsheets import parse_count
from sos_tf.labels.voc import read_voc

_COUNTS = frozenset(["0", "1", "2", "3", "4", "4+"])
_TABLES = ("labels.csv", "labels.jsonl")
_LABELS = frozenset([*_TABLES, "objects.csv", "masks", "annotations"])
_log = logging.getLogger(__name__)


def unlabelled(dataset: str) -> DataError:
    """The error for a data set of plain photos where labels are needed."""
    return DataError(
        f"{dataset} has no labels. A data set folder holds labels.csv, or sub-folders named by "
        "count (0, 1, 2, 3, 4+), or images/ and masks/, or a COCO file, or YOLO's data.yaml."
    )


def is_local(dataset: str) -> bool:
    """Whether a data set's name is that of a folder or a file."""
    return os.path.exists(expanded(dataset))  # noqa: PTH110 - Path's raises for a long name.


def list_dataset(source: Path, categories: Sequence[str] = ()) -> list[Item]:
    """The items of a folder or a file of labels, with only the objects of `categories`, if any."""
    items = list_folder(source) if source.is_dir() else _list_file(source.absolute())
    if not items:
        raise DataError(f"{source} lists no photos.")
    return with_categories(items, categories) if categories else items


def _list_file(file: Path) -> list[Item]:
    suffix = file.suffix.lower()
    if suffix == ".json":
        return coco.read_coco([file])
    if suffix in yolo.CONFIG_SUFFIXES:
        return yolo.read_yolo(file)
    if suffix in (".csv", ".tsv", ".txt", ".jsonl"):
        return read_labels(file)
    advice = "Unpack it, and pass the folder" if suffix == ".zip" else "Pass one, or a folder"
    raise UsageError(f"{file} is not a .json, .yaml, .csv or .jsonl file of labels. {advice}.")


def list_folder(folder: Path) -> list[Item]:
    """The items of a data set folder in any of its forms; plain photos come without labels."""
    children = _children(folder)
    if not (items := _items(folder, children)):
        raise DataError(f"{folder} holds no photos.")
    return with_objects(items, children["objects.csv"]) if "objects.csv" in children else items


def _items(folder: Path, children: dict[str, Path]) -> list[Item]:
    subfolders = {name: path for name, path in children.items() if path.is_dir()}
    splits = {name: path for name, path in subfolders.items() if name in SPLITS}
    masks = next((subfolders[name] for name in ("masks", *ID_FOLDERS) if name in subfolders), None)
    if table := next((children[name] for name in _TABLES if name in children), None):
        items = read_labels(table)
        return with_masks(items, masks) if masks and _are_masks(masks, items) else items
    if masks and "images" in subfolders:
        return split_by_name(with_masks(_photos(subfolders["images"]), masks))
    if {"jpegimages", "annotations"} <= subfolders.keys() and not coco.coco_files(folder):
        return read_voc(subfolders["jpegimages"], subfolders["annotations"])
    by_count = not _COUNTS.isdisjoint(subfolders)
    if not by_count and (config := yolo.yolo_config(children)):
        return yolo.read_yolo(config)
    if any(map(_is_labelled, splits.values())):
        return _in_splits(children, splits)
    if by_count:
        return [_counted(item) for item in _photos(folder)]
    if files := coco.coco_files(folder):
        return coco.read_coco(files)
    if yolo.is_yolo_folder(children):
        return yolo.read_yolo_folder(folder, children)
    if shards := sorted(folder.glob("rows-*.jsonl")):  # From `bulk`.
        return read_labels(*shards)
    if splits and splits == subfolders:
        return _in_splits(children, splits)
    return beside_their_masks(_photos(folder), folder)


def _are_masks(folder: Path, items: list[Item]) -> bool:
    """Whether a folder beside a table holds masks that its items lack, and not their photos."""
    holds_them = any(item.name.startswith(f"{folder.name}/") for item in items)
    return not (holds_them or any(item.mask for item in items)) and _has_photos(folder)


def _children(folder: Path) -> dict[str, Path]:
    """By their names in lower case."""
    children: dict[str, Path] = {}
    for path in sorted(path for path in folder.iterdir() if not is_hidden(path.name)):
        twin = children.setdefault(name := path.name.lower(), path)
        if twin != path and (name in SPLITS or name in _LABELS | {"images", "jpegimages"}):
            raise DataError(f"{folder} holds both {twin.name} and {path.name}. Keep one.")
    return children


def _is_labelled(folder: Path) -> bool:
    children = _children(folder)
    if not (_COUNTS | _LABELS).isdisjoint(children) or yolo.is_yolo_folder(children):
        return True
    has_ids = "images" in children and any(name in children for name in ID_FOLDERS)
    return has_ids or bool(coco.coco_files(folder))


def _in_splits(children: dict[str, Path], splits: dict[str, Path]) -> list[Item]:
    items = [item for name, path in splits.items() for item in _split_items(path, SPLITS[name])]
    if others := [x for name, x in children.items() if name not in splits and _has_photos(x)]:
        names = some([path.name for path in others])
        _log.warning("%s: left out %s, as in no split", others[0].parent, names)
    return items


def _split_items(folder: Path, split: str) -> Iterator[Item]:
    """A table in train/ may hold some of its photos out."""
    for item in list_folder(folder):
        own = item.split if split == "train" else split
        yield dataclasses.replace(item, name=f"{folder.name}/{item.name}", split=own)


def _has_photos(path: Path) -> bool:
    inside = walk_photos(path, on_error=lambda error: None)
    return any(inside) if path.is_dir() else path.suffix.lower() in PHOTO_SUFFIXES


def _photos(folder: Path) -> list[Item]:
    return [Item(path.relative_to(folder).as_posix(), path) for path in walk_photos(folder)]


def _counted(item: Item) -> Item:
    if (count := parse_count(item.name.partition("/")[0])) is None:
        raise DataError(f"{item.image!s} is not in a sub-folder named by count (0, 1, 2, 3, 4+).")
    return dataclasses.replace(item, count=count)
