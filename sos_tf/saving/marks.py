"""The mark at the end of a result, which says what it was made from and whether it has changed.

It lies in the file itself, so the two appear in one rename and move together. It holds digests
only: no path can be read from it.
"""

import dataclasses
import hashlib
import os
import re
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

Origin = frozenset[str]  # Keys of a result's inputs. Origins that share a key are the same input.

_LEAD = "sos-tf result 1"  # The number is the format's version. Any other is no mark to us.
_MARK = re.compile(_LEAD.encode() + rb" kind=([\w-]*) from=([0-9a-f,]*) sum=([0-9a-f]{16})")
_MAX_KEYS = 8
_TAIL = 400  # Bytes within which a mark lies.
_BLOCK = 1 << 20


def _png_chunk(name: bytes, content: bytes) -> bytes:
    checksum = zlib.crc32(name + content)
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", checksum)


def _riff_chunk(content: bytes) -> bytes:
    return b"soTF" + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


class _Ending(NamedTuple):
    """How a format's files end, without a mark and with one."""

    plain: bytes
    marked: Callable[[bytes], bytes]
    is_riff: bool = False  # Then the file's header holds its length.


_IEND, _EOI = _png_chunk(b"IEND", b""), b"\xff\xd9"
_JPEG = _Ending(_EOI, lambda mark: b"\xff\xfe" + struct.pack(">H", len(mark) + 2) + mark + _EOI)
_HTML = _Ending(b"", lambda mark: b"<!-- " + mark + b" -->\n")
_ENDINGS = {
    ".png": _Ending(_IEND, lambda mark: _png_chunk(b"soTF", mark) + _IEND),  # A private chunk.
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": _Ending(b"", _riff_chunk, is_riff=True),
    ".avif": _Ending(b"", lambda mark: struct.pack(">I", len(mark) + 8) + b"free" + mark),
    ".gif": _Ending(b";", lambda mark: b"!\xfe" + bytes([len(mark)]) + mark + b"\0;"),  # A comment.
    ".html": _HTML,
    ".htm": _HTML,
    ".json": _Ending(b"}", lambda mark: b', "mark": "' + mark + b'"}'),
    ".yaml": _Ending(b"", lambda mark: b"# " + mark + b"\n"),
    ".tflite": _Ending(b"\0\0", lambda mark: struct.pack("<H", len(mark)) + mark),  # A zip comment.
    # The model's doc_string: protobuf's field 6, with its length in two bytes.
    ".onnx": _Ending(b"", lambda mark: bytes([50, len(mark) % 128 + 128, len(mark) // 128]) + mark),
}


@dataclasses.dataclass(frozen=True)
class Mark:
    """`checksum` covers the file's name and content, so a renamed copy is the user's own."""

    kind: str
    origin: Origin
    checksum: str

    def __bytes__(self) -> bytes:
        keys = ",".join(sorted(self.origin)[:_MAX_KEYS])
        return f"{_LEAD} kind={self.kind} from={keys} sum={self.checksum}".encode()


def key(*parts: str | os.PathLike[str]) -> str:
    """A short digest that stands for one input."""
    return hashlib.sha256(b"\0".join(map(os.fsencode, parts))).hexdigest()[:16]


def can_mark(path: Path) -> bool:
    """Whether the file's format has room for a mark."""
    return path.suffix.lower() in _ENDINGS


def add_mark(aside: Path, path: Path, kind: str, origin: Origin) -> None:
    """Marks the finished file `aside`, which is about to become `path`."""
    ending = _ENDINGS[path.suffix.lower()]
    with aside.open("r+b") as file:
        length = file.seek(-len(ending.plain), os.SEEK_END)
        assert file.read() == ending.plain
        if ending.is_riff:
            added = len(ending.marked(bytes(Mark(kind, origin, key()))))
            file.seek(4)
            file.write(struct.pack("<I", length + added - 8))
        mark = Mark(kind, origin, _checksum(file, length, path.name))
        file.write(ending.marked(bytes(mark)))


def read_mark(path: Path) -> Mark | None:
    """The mark of a file, which may have been changed since."""
    try:
        if not (can_mark(path) and path.is_file()):
            return None
        with path.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
            match = _MARK.search(file.read())
    except OSError:
        return None
    if not match:
        return None
    kind, keys, checksum = map(bytes.decode, match.groups())
    return Mark(kind, frozenset(keys.split(",")), checksum)


def is_unchanged(path: Path, mark: Mark) -> bool:
    """Whether a file is, byte for byte, as it was when it got `mark`."""
    ending = _ENDINGS[path.suffix.lower()].marked(bytes(mark))
    with path.open("rb") as file:
        length = file.seek(0, os.SEEK_END) - len(ending)
        return _checksum(file, length, path.name) == mark.checksum and file.read() == ending


def _checksum(file: BinaryIO, length: int, name: str) -> str:
    """Of `name` and the first `length` bytes, after which the file is left."""
    digest = hashlib.sha256(os.fsencode(name))
    file.seek(0)
    for start in range(0, length, _BLOCK):
        digest.update(file.read(min(_BLOCK, length - start)))
    return digest.hexdigest()[:16]
