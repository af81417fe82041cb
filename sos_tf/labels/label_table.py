"""Reads a row of labels for each photo: labels.csv, and the CSV and JSONL that `predict` writes."""

import dataclasses
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from sos_tf.core.errors import DataError
from sos_tf.core.words import some
from sos_tf.labels import paths
from sos_tf.labels.annotations import annotated
from sos_tf.labels.items import CORNERS, Annotation, Item, box_fault, size_of
from sos_tf.labels.mask_files import with_ids
from sos_tf.labels.splits import SPLITS, split_by_name
from sos_tf.labels.spreadsheets import parse_count, read_rows, read_text

_Row = dict[str, str]
_log = logging.getLogger(__name__)


def read_labels(*files: Path) -> list[Item]:
    """The photos that tables in one folder list."""
    folder = files[0].parent
    rows = [pair for file in files for pair in _rows(file)]
    predicted = [(place, row) for place, row in rows if "image" not in row]
    photos = _found([row["path"] for _, row in predicted], folder)
    saved = _found([name for pair in predicted for name in _saved(*pair).values()], folder)
    find_photo = paths.photo_finder(folder)
    items: dict[str, Item] = {}
    has_splits, unboxed = False, []
    for place, row in rows:
        is_predicted = "image" not in row
        if is_predicted and row.get("error") and not row.get("count"):
            continue
        cell = row["path" if is_predicted else "image"]
        path = photos[cell] if is_predicted and cell in photos else find_photo(place, cell)
        split = SPLITS.get(row.get("split", "").lower() or "train")
        if split is None:
            raise DataError(f"{place}: the split {row['split']!r} is not train, val or test.")
        has_splits |= bool(row.get("split"))
        item = Item(paths.name_in(folder, path), path, split, parse_count(row.get("count", "")))
        if is_predicted:
            item = _with_predicted(item, place, row, saved)
            unboxed += [item.name] * (bool(row.get("boxes")) and item.objects is None)
        if item.count is None and (row.get("count") or not item.labels):
            count = row.get("count", "")
            raise DataError(f"{place}: the count {count!r} is not 0, 1, 2, 3, 4+ or more.")
        if repr(items.setdefault(item.name, item)) != repr(item):
            raise DataError(f"{place}: {cell} is listed earlier with other labels.")
    if unboxed:
        _log.info("Only the count is used where the boxes do not match it: %s", some(unboxed))
    listed = sorted(items.values(), key=lambda item: item.name)
    return listed if has_splits else split_by_name(listed)


def _rows(file: Path) -> Iterator[tuple[str, _Row]]:
    """A line of JSONL is given as the cells that CSV would have."""
    if file.suffix.lower() != ".jsonl":
        yield from read_rows(file, ("image or path", "count"))
        return
    for number, line in enumerate(read_text(file).split("\n"), 1):
        place = f"{file}, line {number}"
        if row := _parsed(place, "the row", line.strip(), dict):
            if row.get("image", row.get("path")) is None:
                raise DataError(f"{place} has no path.")
            given = {key: x for key, x in row.items() if x is not None}
            yield place, {k: x if isinstance(x, str) else json.dumps(x) for k, x in given.items()}


def _parsed(place: str, name: str, text: str, kind: type) -> Any:
    try:
        if isinstance(value := json.loads(text) if text else kind(), kind):
            return value
    except ValueError, RecursionError:
        pass
    raise DataError(f"{place}: {name} is not JSON as `predict` writes it.")


def _found(texts: list[str], folder: Path) -> dict[str, Path]:
    """Paths as `predict` printed them: from wherever that ran, or since moved beside the table."""
    working = paths.Finder(paths.working_folders(folder))
    known = {text: path for text in texts if (path := working.find(text))}
    return paths.Finder(paths.photo_folders(folder)).find_moved(texts, known)


def _saved(place: str, row: _Row) -> dict[str, str]:
    """The names of a row's masks, by kind."""
    files = _parsed(place, "the files cell", row.get("files", ""), dict)
    return {kind: str(files[kind]) for kind in ("objects", "mask") if files.get(kind)}


def _with_predicted(item: Item, place: str, row: _Row, saved: dict[str, Path]) -> Item:
    """Adds the row's boxes and saved masks, unless a corrected count shows them to be wrong."""
    if item.count == 0:
        return annotated(item, ()) if row.get("boxes") else item
    files = {}
    for kind, name in _saved(place, row).items():
        if name in saved:
            files[kind] = saved[name]
        else:
            _log.warning("%s: left out %s, which is not there", place, name)
    masked = dataclasses.replace(item, mask=files.get("mask") or files.get("objects"))
    if "objects" in files and (found := with_ids(masked, files["objects"])).objects:
        return found
    if not row.get("boxes"):
        return masked
    found = annotated(masked, _boxes(item, place, row))
    return found if item.count in (None, found.count) else item


def _boxes(item: Item, place: str, row: _Row) -> Iterator[Annotation]:
    boxes = _parsed(place, "the boxes cell", row["boxes"], list)
    assert isinstance(item.image, Path)
    if not (boxes and (size := size_of(item.image))):
        return
    for box in boxes:
        try:
            corners = [float(box[name]) for name in CORNERS]
        except (KeyError, TypeError, ValueError) as error:
            raise DataError(f"{place}: a box needs numbers for {', '.join(CORNERS)}.") from error
        if fault := box_fault(corners, size):
            raise DataError(f"{place}: {fault}.")
        yield Annotation(tuple(np.divide(corners, size * 2).tolist()), str(box.get("category", "")))
