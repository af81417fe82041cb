"""Reads tables as spreadsheets save them."""

import contextlib
import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from sos_tf.core.errors import DataError
from sos_tf.core.files import PHOTO_SUFFIXES
from sos_tf.core.outputs import MANY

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


def read_text(file: Path) -> str:
    """A text file of labels."""
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        kind = '"CSV UTF-8"' if file.suffix.lower() == ".csv" else "UTF-8"
        raise DataError(f"{file} is not UTF-8 text. Save it as {kind}.") from error


def read_rows(file: Path, columns: tuple[str, ...]) -> Iterator[tuple[str, _Row]]:
    """Each row below the header that has `columns`, after its place, "FILE, line N".

    A column that may go by several names is given as "image or path".
    """
    text = read_text(file)

    def is_header(names: list[str]) -> bool:
        return not any(set(column.split(" or ")).isdisjoint(names) for column in columns)

    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        with contextlib.suppress(csv.Error):  # Quotes pair up wrongly under the wrong delimiter.
            if header := next(filter(is_header, map(_names, reader)), None):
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
            cells = [cell.strip() for cell in _unwrapped(next(reader), delimiter, len(header))]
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


def _unwrapped(cells: list[str], delimiter: str, columns: int) -> list[str]:
    """A spreadsheet that expects another delimiter takes a row for one cell, and quotes it."""
    if len(cells) != 1 or "\n" in cells[0]:
        return cells
    inner = next(csv.reader(cells, delimiter=delimiter), [])
    return inner if len(inner) == columns else cells


def _names(cells: list[str]) -> list[str]:
    """Column names, however they are spelled: `X min`, `x_min`, `Salient?`."""
    return [re.sub(r"[ _?:*-]", "", cell.strip().lower()) for cell in cells]


def _holds_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines is no note, but rows that a stray quote ran together."""
    lines = (line for cell in cells if "\n" in cell for line in cell.split("\n"))
    parts = (part for line in lines if delimiter in line for part in line.split(delimiter))
    return any(Path(part.strip(' "')).suffix.lower() in PHOTO_SUFFIXES for part in parts)
