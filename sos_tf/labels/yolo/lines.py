"""What a line of a label file means: a class, a box or a polygon, and what tools add to those."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sos_tf.core.errors import DataError
from sos_tf.labels.items import Annotation
from sos_tf.labels.segments import Polygons
from sos_tf.labels.spreadsheets import read_text

_REACH = 4  # Tools let a shape hang far over the photo's edge. Pixels lie much further out.
_SEEN = ("0", "1", "2")  # A keypoint's third number.
_Line = tuple[int, list[str]]


def read_files(
    files: Iterable[Path], names: dict[str, str], has_keypoints: bool
) -> dict[Path, list[Annotation]]:
    """The objects in each of a data set's label files."""
    lines = {file: _lines(file) for file in files}
    even = [cells for each in lines.values() for _, cells in each if _is_even(cells)]
    # Six numbers are a triangle, or a box with a score and a track. Polygons do not all end so.
    has_scores = not all(cells[-2].isdecimal() for cells in even)
    has_tracks = has_scores and all(cells[-1].isdecimal() for cells in even)
    found: dict[Path, list[Annotation]] = {file: [] for file in lines}
    for file, each in lines.items():
        for number, cells in each:
            if has_keypoints or _ends_in_keypoints(cells):
                cells = cells[:5]
            elif _is_even(cells) and (has_tracks or _is_track(cells)):
                cells = cells[:-2]
            try:
                found[file].append(_annotation(cells, names))
            except ValueError as error:
                raise DataError(f"{file}, line {number}: {error}.") from error
    return found


def holds_labels(file: Path) -> bool:
    """Whether a text file begins with a line of labels, unlike a list of names or of photos."""
    with file.open("rb") as content:
        return bool(re.match(rb"\W*\d+([ \t]+[-+.,\de]+){4}", content.read(400)))


def _lines(file: Path) -> list[_Line]:
    cells = (line.partition("#")[0].split() for line in read_text(file).splitlines())
    return [(number, each) for number, each in enumerate(cells, 1) if each]


def _is_even(cells: list[str]) -> bool:
    """Whether it has more numbers than a box, and they pair up."""
    return len(cells) > 5 and len(cells) % 2 == 1


def _is_track(cells: list[str]) -> bool:
    """Whether it ends in a whole number that is no share, after one that is."""
    return cells[-1].isdecimal() and int(cells[-1]) > 1 and cells[-2].startswith(("0.", "0,"))


def _ends_in_keypoints(cells: list[str]) -> bool:
    """Label Studio writes them with no `kpt_shape`: x, y and 2, or "0.0 0.0 0" for one unseen."""
    rest = cells[5:]
    if not rest or len(rest) % 3 or not set(rest[2::3]) <= set(_SEEN):
        return False
    return "2" in rest[2::3] or rest == ["0.0", "0.0", "0"] * (len(rest) // 3)


def _annotation(cells: list[str], names: dict[str, str]) -> Annotation:
    """A class and a box or a polygon. An odd number after those is a score or a track."""
    kind, *numbers = (float(cell.replace(",", ".")) for cell in cells)
    if len(numbers) < 4:
        raise ValueError("a line is a class, then a box's centre and size or a polygon's points")
    if not kind.is_integer() or kind < 0 or (names and f"{kind:.0f}" not in names):
        raise ValueError(f"the class {cells[0]} is not one of the {len(names)} that have a name")
    category = names.get(f"{kind:.0f}", f"{kind:.0f}")
    points = np.reshape(numbers[: len(numbers) // 2 * 2], (-1, 2))
    if not (np.abs(points) <= _REACH).all():
        raise ValueError("its numbers are not shares of the photo's width and height, in 0..1")
    if len(points) > 2:
        polygon = Polygons([points])
        return Annotation(polygon.box, category, polygon)
    centre, sides = points
    if (sides < 0).any():
        raise ValueError("its box has a negative width or height")
    return Annotation(tuple(np.append(centre - sides / 2, centre + sides / 2).tolist()), category)
