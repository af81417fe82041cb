"""Reads objects.csv: boxes in pixels, as spreadsheets in any locale save them."""

import collections
import dataclasses
import functools
import re
from pathlib import Path

from sos_tf.core.errors import DataError
from sos_tf.core.objects import Objects
from sos_tf.labels.annotations import with_count
from sos_tf.labels.items import CORNERS, Item, box_fault, size_of
from sos_tf.labels.paths import find_photo
from sos_tf.labels.spreadsheets import read_rows

# A spreadsheet saves a tick box as TRUE or FALSE in its own language.
_YES = re.compile(r"y|yes|t|true|wahr|vrai|verdadero|vero|waar|1([.,]0+)?|x|[✓✔☑]")
_NO = re.compile(r"|-|n|no|unknown|f|false|falsch|faux|falso|onwaar|0([.,]0+)?")
_GROUPED = re.compile(r"[1-9]\d?([.,])\d{3}")  # Either thousands, or three decimals.


def with_objects(items: list[Item], file: Path) -> list[Item]:
    """The items, with the salient objects that the table lists for their photos.

    Where there is no other label, the count follows from the boxes.
    """
    rows = list(read_rows(file, ("image", *CORNERS)))
    marks = _decimal_marks([row[name] for _, row in rows for name in CORNERS])
    counts = {item.image: item.count for item in items}
    found: dict[object, dict[tuple[float, ...], str]] = collections.defaultdict(dict)
    size = functools.cache(size_of)
    only_boxes, unsure = not any(item.labels for item in items), set()
    for place, row in rows:
        verdict = row.get("salient", row.get("issalient", "yes"))
        if only_boxes and verdict.lower() == "unknown":
            unsure.add(find_photo(file.parent, place, row["image"]))
        if not _is_salient(place, verdict):
            continue
        path = find_photo(file.parent, place, row["image"])
        if counts.get(path) == 0:
            raise DataError(f"{place}: {row['image']} has a salient box, but its count is 0.")
        if sides := size(path):
            box = tuple(_number(place, row[name], marks, max(sides)) for name in CORNERS)
            if fault := box_fault(box, sides):
                raise DataError(f"{place}: {fault}.")
            found[path][box] = row.get("category", "")

    def completed(item: Item) -> Item:
        if (boxes := found.get(item.image)) and (sides := size(item.image)):
            objects = Objects.from_pixels(list(boxes), sides, list(boxes.values()))
            return dataclasses.replace(item, objects=objects, annotations=())
        return dataclasses.replace(item, objects=Objects()) if item.count == 0 else item

    if only_boxes:
        blank = (dataclasses.replace(item, objects=Objects()) for item in items)
        return [with_count(completed(item)) for item in blank if item.image not in unsure]
    return list(map(completed, items))


def _is_salient(place: str, cell: str) -> bool:
    if not (_YES.fullmatch(cell.lower()) or _NO.fullmatch(cell.lower())):
        raise DataError(f"{place}: salient is {cell!r}, not yes or no.")
    return bool(_YES.fullmatch(cell.lower()))


def _decimal_mark(cell: str) -> str | None:
    """The point or comma that can only be a decimal mark."""
    marks = re.findall("[.,]", cell)
    return marks[-1] if marks and not _GROUPED.fullmatch(cell) else None


def _decimal_marks(cells: list[str]) -> set[str]:
    """Those that a table's numbers show. A point in every one of them is a fixed-point format."""
    marks = {mark for cell in cells if (mark := _decimal_mark(cell))}
    return marks or ({"."} if all("." in cell for cell in cells) else set())


def _number(place: str, cell: str, decimal_marks: set[str], long_side: int) -> float:
    """A corner. What `1,200` means is told by the marks in the table's other numbers."""
    text = re.sub(r"^'|[\s'\u2019](?=\d{3}\b)", "", cell).replace("\u2212", "-")
    mark = _decimal_mark(text)
    if grouped := _GROUPED.fullmatch(text):
        thousands = int(text.replace(grouped[1], ""))
        if len(decimal_marks) == 1:
            (mark,) = decimal_marks
        elif grouped[1] == "." and thousands > long_side:
            mark = "."
        else:
            fraction = f"{thousands / 1000:g}"
            raise DataError(f"{place}: {cell!r} may mean {thousands} or {fraction}. Write which.")
    text = re.sub(r"\.(?=\d{3}\b)" if mark == "," else r",(?=\d{3}\b)", "", text).replace(",", ".")
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text):
        raise DataError(f"{place}: the corner {cell!r} is not a number.")
    return float(text)
