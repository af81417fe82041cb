"""An object's mask in COCO's two compact forms, each of which is drawn at any size."""

import dataclasses
import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sos_tf.images import MAX_PIXELS, Size


@dataclasses.dataclass(frozen=True, eq=False)
class Polygons:
    """The union of parts, each float [points, 2]: x and y as shares of the photo's sides."""

    parts: Sequence[np.ndarray]

    def __repr__(self) -> str:
        return f"Polygons({[_digest(part) for part in self.parts]})"

    @property
    def box(self) -> tuple[float, ...]:
        """xmin, ymin, xmax, ymax, as shares."""
        points = np.concatenate(self.parts)
        return (*points.min(axis=0).tolist(), *points.max(axis=0).tolist())

    def draw(self, size: Size) -> np.ndarray:
        """bool [height, width]: the pixels whose centres lie in a part, by the even-odd rule."""
        mask = np.zeros(size[::-1], bool)
        for part in self.parts:
            rows, columns = _crossings(part * size - 0.5, size)
            if len(rows):
                top, left = rows.min(), columns.min()
                flips = np.zeros((rows.max() + 1 - top, columns.max() + 1 - left), bool)
                np.logical_xor.at(flips, (rows - top, columns - left), True)
                inside = np.logical_xor.accumulate(flips[:, :-1], axis=1)
                mask[top : top + inside.shape[0], left : left + inside.shape[1]] |= inside
        return mask


def area(polygon: np.ndarray) -> float:
    """The area within [points, 2], less that of its holes."""
    x, y = polygon.T
    return abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2


def _crossings(points: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """Each row that an edge crosses, and the first column to the right of the crossing."""
    ends = np.stack([points, np.roll(points, 1, axis=0)])
    # Every edge runs downwards, so one that is walked both ways cancels exactly.
    upper, lower = np.where((ends[0, :, 1] < ends[1, :, 1])[:, None], ends, ends[::-1])
    first, last = (np.ceil(end[:, 1]).clip(0, size[1]).astype(int) for end in (upper, lower))
    edges = np.repeat(np.arange(len(points)), last - first)
    rows = np.arange(len(edges)) + (last - np.cumsum(last - first))[edges]
    (x, y), (across, down) = upper[edges].T, (lower - upper)[edges].T
    return rows, np.ceil(x + (rows - y) * across / down).clip(0, size[0]).astype(int)


@dataclasses.dataclass(frozen=True, eq=False)
class Rle:
    """Run lengths down the columns of a picture of `size`, starting with the background's."""

    size: Size
    counts: np.ndarray

    def __repr__(self) -> str:
        return f"Rle({self.size}, {_digest(self.counts)})"

    @classmethod
    def of(cls, mask: np.ndarray) -> Rle:
        """Encodes a bool [height, width] mask."""
        changes = np.flatnonzero(np.diff(mask.ravel(order="F"), prepend=False))
        return cls((mask.shape[1], mask.shape[0]), np.diff(changes, prepend=0, append=mask.size))

    @classmethod
    def from_coco(cls, rle: dict[str, Any]) -> Rle:
        """Reads COCO's form, with the counts as a list or compressed to a string.

        Raises:
            ValueError: The runs do not fill the picture.
        """
        (height, width), counts = map(int, rle["size"]), rle["counts"]
        runs = np.fromiter(_decompressed(counts) if isinstance(counts, str) else counts, np.int64)
        if not 0 < width * height <= MAX_PIXELS:
            raise ValueError(f"its RLE has a size of {width}x{height}")
        if (runs < 0).any() or sum(runs.tolist()) != width * height:
            raise ValueError(f"its RLE does not add up to {width}x{height} pixels")
        return cls((width, height), runs)

    def to_coco(self) -> dict[str, Any]:
        """COCO's uncompressed form."""
        return {"size": self.size[::-1], "counts": self.counts.tolist()}

    @property
    def box(self) -> tuple[float, ...]:
        """xmin, ymin, xmax, ymax, as shares. An empty mask has an empty box."""
        mask = self.draw(self.size)
        columns, rows = (np.flatnonzero(mask.any(axis=axis)) for axis in (0, 1))
        corners = (columns[0], rows[0], columns[-1] + 1, rows[-1] + 1) if len(rows) else (0,) * 4
        return tuple(np.divide(corners, self.size * 2).tolist())

    def draw(self, size: Size) -> np.ndarray:
        """bool [height, width], from the nearest pixels."""
        columns = np.repeat(np.arange(len(self.counts)) % 2 == 1, self.counts).reshape(self.size)
        if size != self.size:
            sides = zip(self.size, size, strict=True)
            xs, ys = ((2 * np.arange(new) + 1) * own // (2 * new) for own, new in sides)
            columns = columns[xs][:, ys]
        return columns.T


Segment = Polygons | Rle


def _decompressed(text: str) -> Iterator[int]:
    """Signed numbers in digits of five bits, lowest first, where a sixth bit says "more".

    From the fourth on, a number is the difference from the run two before.
    """
    recent, number, bits, done = (0, 0), 0, 0, 0
    for character in text:
        digit = ord(character) - ord("0")
        number, bits = number + (digit % 32 << bits), bits + 5
        if not 0 <= digit < 64 or bits > 60:
            raise ValueError("its RLE string is damaged")
        if digit < 32:
            run = number - (digit // 16 << bits) + (recent[0] if done > 2 else 0)
            yield run
            recent, number, bits, done = (recent[1], run), 0, 0, done + 1


def _digest(array: np.ndarray) -> str:
    return hashlib.sha256(array.tobytes()).hexdigest()[:16]
