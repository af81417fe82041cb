"""Reads the tag directories of TIFF files and EXIF blocks.

Pillow gives up a whole directory at its first bad entry, and warns. Here a value is read only when
asked for, and a bad one is merely missing.
"""

import io
import struct
from typing import IO, Any

_CODES = {1: "B", 2: "B", 3: "H", 4: "I", 5: "II", 6: "b", 7: "B", 8: "h", 9: "i", 10: "ii"}
_CODES |= {11: "f", 12: "d", 13: "I", 16: "Q", 17: "q", 18: "Q"}
_ORDERS = {b"II": "<", b"MM": ">"}
_MAX_ENTRIES = 4096


class Directory:
    """An image file directory: the first in `file`, or the one at `offset`."""

    def __init__(self, file: IO[bytes], offset: int | None = None) -> None:
        self._file, self._end = file, file.seek(0, io.SEEK_END)
        header = self._read(0, 4)
        self._order = _ORDERS.get(header[:2], "<")
        big = b"+" in header[2:]
        self._pointer = struct.Struct(self._order + ("Q" if big else "I"))
        self._count = struct.Struct(self._order + ("Q" if big else "H"))
        self._entry = struct.Struct(self._order + ("HHQ8s" if big else "HHI4s"))
        if offset is None:
            known = header[:2] in _ORDERS
            offset = self._integer(self._pointer, self._pointer.size) if known else 0
        self.offset = offset
        count = min(self._integer(self._count, offset), _MAX_ENTRIES) if offset else 0
        start, size = offset + self._count.size, self._entry.size
        table = self._read(start, count * size)
        rows = self._entry.iter_unpack(table[: len(table) // size * size])
        self._entries: dict[int, tuple[int, int, int, bytes]] = {row[0]: row for row in rows}
        self.next = self._integer(self._pointer, start + count * size) if count else 0

    def __contains__(self, tag: int) -> bool:
        return tag in self._entries

    def _read(self, offset: int, length: int) -> bytes:
        self._file.seek(min(max(offset, 0), self._end))
        return self._file.read(min(length, self._end))

    def _integer(self, layout: struct.Struct, offset: int) -> int:
        data = self._read(offset, layout.size)
        return layout.unpack(data)[0] if len(data) == layout.size else 0

    def data(self, tag: int) -> bytes:
        """A tag's bytes; none if it is missing, or lies outside the file."""
        _, kind, count, field = self._entries.get(tag, (0, 0, 0, b""))
        length = count * struct.calcsize(self._order + _CODES.get(kind, ""))
        if length <= len(field):
            return field[:length]
        (offset,) = self._pointer.unpack(field)
        return self._read(offset, length) if offset + length <= self._end else b""

    def numbers(self, tag: int) -> list[Any]:
        """A tag's values, with fractions worked out."""
        if not (data := self.data(tag)):
            return []
        values = struct.iter_unpack(self._order + _CODES[self._entries[tag][1]], data)
        return [top / rest[0] if any(rest) else top for top, *rest in values]

    def number(self, tag: int, default: int = 0) -> Any:
        """A tag's first value."""
        return next(iter(self.numbers(tag)), default)

    def at(self, offset: float) -> Directory:
        """Another directory of the same file."""
        return Directory(self._file, offset if isinstance(offset, int) else 0)

    def as_only_page(self, tags: frozenset[int]) -> bytearray:
        """The file, with this as its one directory and in it only the sound ones of `tags`."""
        content = bytearray(self._read(0, self._end))
        rows = [row for tag, row in sorted(self._entries.items()) if tag in tags and self.data(tag)]
        table = self._count.pack(len(rows)) + b"".join(self._entry.pack(*row) for row in rows)
        table += self._pointer.pack(0)
        content[self.offset : self.offset + len(table)] = table
        self._pointer.pack_into(content, self._pointer.size, self.offset)
        return content
