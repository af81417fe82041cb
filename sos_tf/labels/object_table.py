"""Reads objects.csv: boxes in pixels, as spreadsheets in any locale save them."""

import collections
import dataclasses
import functools
import re
from pathlib import Path

from sos_tf.core.errors import DataError
from sos_tf.core.objects import Objects
from sos_tf.labels import paths
from sos_tf.labels.annotations import with_count
from sos_tf.labels.items import CORNERS, Item, box_fault, size_of
from sos_tf.labels.sidecars import mention_unpaired
from sos_tf.labels.spreadsheets import read_rows

# A spreadsheet saves a tick box as TRUE or FALSE in its own language.
_YES = re.compile(r"y|yes|t|true|wahr|vrai|verdadero|vero|waar|1([.,]0+)?|x|[✓✔☑]")
_NO = re.compile(r"|-|n|no|unknown|f|false|falsch|faux|falso|onwaar|0([.,]0+)?")
# A number under each decimal mark. The other mark then sets off thousands.
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?([1-9]\d?\{other}\d{{3}}|\d+|(?=\{mark}\d))(\{mark}\d*)?([eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


def with_objects(items: list[Item], file: Path) -> list[Item]:
    """The items, with the salient objects that the table lists for their photos.

    Where there is no other label, the count follows from the boxes.
    """
    rows = list(read_rows(file, ("image", *CORNERS)))
    readings = (_readings(row[name]) for _, row in rows for name in CORNERS)
    marks = {mark for each in readings if len(each) == 1 for mark in each}
    counts = {item.image: item.count for item in items}
    # Some file systems find a photo under a name that is not the listed one.
    listed = {paths.folded(x): x for x in counts if isinstance(x, Path)}
    found: dict[object, dict[tuple[float, ...], str]] = collections.defaultdict(dict)
    size, find = functools.cache(size_of), paths.photo_finder(file.parent)
    only_boxes, unsure = not any(item.labels for item in items), set()

    def photo_of(place: str, cell: str) -> Path:
        path = find(place, cell)
        return path if path in counts else listed.get(paths.folded(path), path)

    for place, row in rows:
        verdict = row.get("salient", row.get("issalient", "yes"))
        if only_boxes and verdict.lower() == "unknown":
            unsure.add(photo_of(place, row["image"]))
        if not _is_salient(place, verdict):
            continue
        if counts.get(path := photo_of(place, row["image"])) == 0:
            raise DataError(f"{place}: {row['image']} has a salient box, but its count is 0.")
        if sides := size(path):
            box = tuple(_number(place, row[name], marks) for name in CORNERS)
            if fault := box_fault(box, sides):
                raise DataError(f"{place}: {fault}.")
            found[path][box] = row.get("category", "")
    mention_unpaired(file, [path for path in found if path not in counts])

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


def _readings(cell: str) -> dict[str, float]:
    """A number's value under each decimal mark that it can have."""
    text = re.sub(r"^'|[\s'\u2019](?=\d{3}\b)", "", cell).replace("\u2212", "-")
    return {
        mark: float(re.sub(rf"(?!\{mark})[.,]", "", text).replace(",", "."))
        for mark, pattern in _NUMBERS.items()
        if pattern.fullmatch(text)
    }


def _number(place: str, cell: str, marks: set[str]) -> float:
    """A corner. `marks` are the decimal marks that the table's numbers show beyond doubt."""
    if not (readings := _readings(cell)):
        raise DataError(f"{place}: the corner {cell!r} is not a number.")
    least, *others = sorted({readings[x] for x in marks & readings.keys() or readings})
    if others:
        raise DataError(f"{place}: {cell!r} may mean {others[0]:g} or {least:g}. Write which.")
    return least
