"""The mark at the end of a result, which says what it was made from and whether it has changed.

It lies in the file itself, so the two appear in one rename and move together.
"""

import contextlib
import hashlib
import json
import os
import re
import struct
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from sos_tf.saving.origin import Origin, digest

# Version 1 ends after "from", which holds names and photos alike. A later one is no mark to us.
_MARK = re.compile(
    rb"sos-tf result ([12]) kind=([\w.-]*) from=([0-9a-f,]*)"
    rb"(?: photos=([0-9a-f,]*) recipe=(\w*) note=([\w+/=]*))? sum=([0-9a-f]{16})"
)
MAX_DIGESTS = 8
_TAIL = 16000  # Bytes within which a mark lies.
_BLOCK = 1 << 20


def _png_chunk(name: bytes, content: bytes) -> bytes:
    checksum = zlib.crc32(name + content)
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", checksum)


def _riff_chunk(content: bytes) -> bytes:
    return b"soTF" + struct.pack("<I", len(content)) + content + bytes(len(content) % 2)


def _gif_comment(content: bytes) -> bytes:
    """The short block comes first, so that only bytes of 255 interrupt the text."""
    blocks = [content[max(end - 255, 0) : end] for end in range(len(content), 0, -255)]
    return b"!\xfe" + b"".join(bytes([len(x)]) + x for x in reversed(blocks)) + b"\0"


class _Ending(NamedTuple):
    """How a format's files end, without a mark and with one."""

    plain: bytes
    marked: Callable[[bytes], bytes]
    is_riff: bool = False  # Then the file's header holds its length.


_IEND, _EOI = _png_chunk(b"IEND", b""), b"\xff\xd9"
_JPEG = _Ending(_EOI, lambda mark: b"\xff\xfe" + struct.pack(">H", len(mark) + 2) + mark + _EOI)
_HTML = _Ending(b"", lambda mark: b"<!-- " + mark + b" -->\n")
_FREE_BOX = _Ending(b"", lambda mark: struct.pack(">I", len(mark) + 8) + b"free" + mark)
_ENDINGS = {
    ".png": _Ending(_IEND, lambda mark: _png_chunk(b"soTF", mark) + _IEND),  # A private chunk.
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": _Ending(b"", _riff_chunk, is_riff=True),
    **dict.fromkeys((".avif", ".mp4", ".mov"), _FREE_BOX),
    ".webm": _Ending(b"", lambda mark: b"\xec\1" + len(mark).to_bytes(7) + mark),  # EBML's Void.
    ".gif": _Ending(b";", lambda mark: _gif_comment(mark) + b";"),
    ".html": _HTML,
    ".htm": _HTML,
    ".json": _Ending(b"}", lambda mark: b', "mark": "' + mark + b'"}'),
    ".yaml": _Ending(b"", lambda mark: b"# " + mark + b"\n"),
    ".tflite": _Ending(b"\0\0", lambda mark: struct.pack("<H", len(mark)) + mark),  # A zip comment.
    # The model's doc_string: protobuf's field 6, with its length in two bytes.
    ".onnx": _Ending(b"", lambda mark: bytes([50, len(mark) % 128 + 128, len(mark) // 128]) + mark),
}


class Mark(NamedTuple):
    """`text` ends in a checksum of the file's name and content, so a renamed copy is the user's."""

    version: int
    kind: str
    origin: Origin
    note: Mapping[str, Any]
    text: bytes


def can_mark(path: Path) -> bool:
    """Whether the file's format has room for a mark."""
    return path.suffix.lower() in _ENDINGS


def add_mark(temporary: Path, path: Path, kind: str, origin: Origin, note: object) -> None:
    """Marks the finished file `temporary`, which is about to become `path`."""
    ending = _ENDINGS[path.suffix.lower()]
    names, photos = (",".join(sorted(x)[:MAX_DIGESTS]) for x in (origin.names, origin.photos))
    packed = b64encode(json.dumps(note).encode()).decode() if note else ""
    lead = f"sos-tf result 2 kind={kind} from={names} photos={photos} recipe={origin.recipe}"
    lead += f" note={packed} sum="
    with temporary.open("r+b") as file:
        length = file.seek(-len(ending.plain), os.SEEK_END)
        added = len(ending.marked((lead + digest()).encode()))
        assert file.read() == ending.plain and added <= _TAIL
        if ending.is_riff:
            file.seek(4)
            file.write(struct.pack("<I", length + added - 8))
        file.write(ending.marked((lead + _checksum(file, length, path.name)).encode()))


def read_mark(path: Path) -> Mark | None:
    """The mark of a file, which may have been changed since."""
    with contextlib.suppress(OSError, ValueError):
        if can_mark(path) and path.is_file():
            with path.open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
                *_, match = _MARK.finditer(file.read().replace(b"\xff", b""))
            version, kind, names, photos, recipe, note, _ = map(bytes.decode, match.groups(b""))
            if version == "1" and not path.suffix.lower().startswith(".htm"):
                photos = names
            named, shown = (frozenset(x.split(",")) - {""} for x in (names, photos))
            origin = Origin(named, shown, recipe)
            return Mark(int(version), kind, origin, json.loads(b64decode(note) or "{}"), match[0])
    return None


def is_unchanged(path: Path, mark: Mark) -> bool:
    """Whether a file is, byte for byte, as it was when it got `mark`."""
    ending = _ENDINGS[path.suffix.lower()].marked(mark.text)
    with path.open("rb") as file:
        length = file.seek(0, os.SEEK_END) - len(ending)
        return (
            _checksum(file, length, path.name) == mark.text[-16:].decode() and file.read() == ending
        )


def _checksum(file: BinaryIO, length: int, name: str) -> str:
    """Of `name` and the first `length` bytes, after which the file is left."""
    total = hashlib.sha256(os.fsencode(name))
    file.seek(0)
    for start in range(0, length, _BLOCK):
        total.update(file.read(min(_BLOCK, length - start)))
    return total.hexdigest()[:16]
