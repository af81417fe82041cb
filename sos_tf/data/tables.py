"""Reads tables as spreadsheets save them, and labels.csv among them."""

import contextlib
import csv
import dataclasses
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from sos_tf.data.items import Item
from sos_tf.errors import DataError
from sos_tf.files import PHOTO_SUFFIXES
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
_UNCLOSED = 'a quote (") is not closed, so the rows below it run into one cell.'

_Row = dict[str, str]


def parse_count(text: str) -> int | None:
    """A count as people type it, capped at 4; None if it is not one.

    >>> [parse_count(text) for text in ("2", "2.0e+00", "4+", "7", "2+", "1.5", "-1", "1,000")]
    [2, 2, 4, 4, None, None, None, None]
    """
    match = re.fullmatch(r"'?\+?(\d{1,9})(?!,000\b)(?:[.,]0+)?(?:[eE]\+?0+)?\s*(\+?)", text)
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
        with contextlib.suppress(csv.Error):  # Quotes pair up wrongly under the wrong delimiter.
            if header := next((h for h in map(_names, reader) if set(columns) <= set(h)), None):
                break
    else:
        raise DataError(f"{file} needs a header row with the columns {', '.join(columns)}.")
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise DataError(f"{file} has more than one column named {repeated[0]!r}.")
    if _holds_rows(header, delimiter):
        raise DataError(f"{file}, in the header: {_UNCLOSED}")
    while True:
        place = f"{file}, line {reader.line_num + 1}"
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:  # A cell of over 128 KB.
            raise DataError(f"{place}: {_UNCLOSED}") from error
        if _holds_rows(cells, delimiter):
            raise DataError(f"{place}: {_UNCLOSED}")
        if any(cells[len(header) :]):
            raise DataError(f"{place}: more cells than the header has.")
        if any(cells) and _names(cells) != header:
            yield place, dict(zip(header, cells + [""] * len(header), strict=False))


def _names(cells: list[str]) -> list[str]:
    """Column names, however they are spelled: `X min`, `x_min`, `Salient?`."""
    return [re.sub(r"[ _?:*-]", "", cell.strip().lower()) for cell in cells]


def _holds_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines is no note, but rows that a stray quote ran together."""
    lines = (line for cell in cells if "\n" in cell for line in cell.split("\n"))
    parts = (part for line in lines if delimiter in line for part in line.split(delimiter))
    return any(Path(part.strip(' "')).suffix.lower() in PHOTO_SUFFIXES for part in parts)


def find_photo(folder: Path, place: str, cell: str) -> Path:
    """The photo that a cell names, in `folder` or in its images/."""
    name, inner = cell.replace("\\", "/"), folder / "images"
    if not inner.is_dir():
        inner = next(folder.glob("[Ii][Mm][Aa][Gg][Ee][Ss]"), inner)
    for spelling in (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)):
        for path in (folder / spelling, inner / spelling):
            with contextlib.suppress(OSError):  # Too long for a name.
                if path.is_file():
                    return path
    raise DataError(f"{place}: there is no photo {cell!r} in {folder}.")


def read_labels(file: Path) -> list[Item]:
    """The photos that labels.csv lists."""
    folder = file.parent
    items: dict[Path, Item] = {}
    has_splits = False
    for place, row in read_rows(file, ("image", "count")):
        path = find_photo(folder, place, row["image"])
        count = parse_count(row["count"])
        if count is None:
            raise DataError(f"{place}: the count {row['count']!r} is not 0, 1, 2, 3, 4+ or more.")
        split = SPLITS.get(row.get("split", "").lower() or "train")
        if split is None:
            raise DataError(f"{place}: the split {row['split']!r} is not train, val or test.")
        has_splits |= bool(row.get("split"))
        name = path.relative_to(folder) if path.is_relative_to(folder) else path
        item = Item(name.as_posix(), path, split, count)
        if items.setdefault(path, item) != item:
            raise DataError(f"{place}: {row['image']} is listed earlier with other labels.")
    listed = sorted(items.values(), key=lambda item: item.name)
    return listed if has_splits else split_by_name(listed)


def split_by_name(items: list[Item]) -> list[Item]:
    """Gives the items their splits, if all lie in folders such as train/ or images/test/."""
    folders = [item.name.lower().removeprefix("images/").partition("/")[0] for item in items]
    if not set(folders) <= SPLITS.keys():
        return items
    return [dataclasses.replace(i, split=SPLITS[f]) for i, f in zip(items, folders, strict=True)]
