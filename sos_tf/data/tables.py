"""Reads labels.csv and objects.csv as spreadsheets save them."""

import collections
import csv
import dataclasses
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from sos_tf.data.items import Item, objects_in
from sos_tf.errors import DataError
from sos_tf.outputs import MANY

SPLITS = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "dev": "validation",
    "test": "test",
    "testing": "test",
}
_CORNERS = ("xmin", "ymin", "xmax", "ymax")

_Row = dict[str, str]


def parse_count(text: str) -> int | None:
    """A count as people type it, capped at 4; None if it is not one.

    >>> [parse_count(text) for text in ("2", "2.0", "4+", "7", "2+", "1.5", "-1")]
    [2, 2, 4, 4, None, None, None]
    """
    match = re.fullmatch(r"'?\+?(\d+)(?:[.,]0+)?\s*(\+?)", text)
    if not match or (match[2] and int(match[1]) < MANY):
        return None
    return min(int(match[1]), MANY)


def read_rows(file: Path, columns: tuple[str, ...]) -> Iterator[tuple[str, _Row]]:
    """Each row below the header that has `columns`, after its place, "FILE, line N"."""
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f'{file} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            headers = ([cell.strip().lower() for cell in cells] for cells in reader)
            header = next((cells for cells in headers if set(columns) <= set(cells)), None)
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
        except csv.Error as error:
            raise DataError(f"{file}, line {reader.line_num}: {error}") from error
        if header:
            break
    else:
        raise DataError(f"{file} needs a header row with the columns {', '.join(columns)}.")
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise DataError(f"{file} has more than one column named {repeated[0]!r}.")
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise DataError(f"{file}, line {line}: more cells than the header has.")
        if any(cells) and [cell.lower() for cell in cells] != header:
            yield (
                f"{file}, line {line}",
                dict(zip(header, cells + [""] * len(header), strict=False)),
            )


def _find_photo(folder: Path, place: str, cell: str) -> Path:
    name = cell.replace("\\", "/")
    for spelling in (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)):
        for path in (folder / spelling, folder / "images" / spelling):
            if path.is_file():
                return path
    raise DataError(f"{place}: there is no photo {cell!r} in {folder}.")


def read_labels(file: Path) -> list[Item]:
    """The photos that labels.csv lists, with the boxes of an objects.csv beside it."""
    folder = file.parent
    items: dict[Path, Item] = {}
    for place, row in read_rows(file, ("image", "count")):
        path = _find_photo(folder, place, row["image"])
        count = parse_count(row["count"])
        if count is None:
            raise DataError(f"{place}: the count {row['count']!r} is not 0, 1, 2, 3, 4+ or more.")
        split = SPLITS.get(row.get("split", "").lower() or "train")
        if split is None:
            raise DataError(f"{place}: the split {row['split']!r} is not train, val or test.")
        name = path.relative_to(folder) if path.is_relative_to(folder) else path
        item = Item(name.as_posix(), path, split, count)
        if items.setdefault(path, item) != item:
            raise DataError(f"{place}: {row['image']} is listed earlier with other labels.")
    if (folder / "objects.csv").exists():
        _add_objects(items, folder / "objects.csv")
    return sorted(items.values(), key=lambda item: item.name)


def _add_objects(items: dict[Path, Item], file: Path) -> None:
    objects: dict[Path, list[tuple[tuple[float, ...], str]]] = collections.defaultdict(list)
    for place, row in read_rows(file, ("image", *_CORNERS)):
        try:
            xmin, ymin, xmax, ymax = (float(row[name].replace(",", ".")) for name in _CORNERS)
        except ValueError:
            raise DataError(f"{place}: a corner of the box is not a number.") from None
        if not (xmin < xmax and ymin < ymax):
            raise DataError(f"{place}: the box is empty.")
        if row.get("salient", "yes").lower() == "yes":
            path = _find_photo(file.parent, place, row["image"])
            objects[path].append(((xmin, ymin, xmax, ymax), row.get("category", "")))
    for path, item in items.items():
        if objects[path] or item.count == 0:
            boxes = tuple(box for box, _ in objects[path])
            categories = tuple(category for _, category in objects[path])
            items[path] = dataclasses.replace(item, objects=objects_in(path, boxes, categories))
