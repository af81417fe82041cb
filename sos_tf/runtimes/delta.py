"""Stores a file as its difference from another, so that the package holds a backbone once."""

import io
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sos_tf.core.errors import DataError

SUFFIX = ".delta"
_WORTH_SHARING = 1024  # Bytes.


def difference(content: bytes, base: Path, pieces: Iterable[bytes]) -> bytes:
    """A file from which `rebuilt` makes `content`, taking the `pieces` that `base` has from it."""
    other = base.read_bytes()
    places = [(content.find(x), other.find(x), len(x)) for x in pieces if len(x) >= _WORTH_SHARING]
    own, spans, done = [], [], 0
    for start, source, length in sorted(places):
        if source >= 0 and start >= done:
            own.append(content[done:start])
            spans.append((start - done, source, length))
            done = start + length
    rest = np.frombuffer(b"".join([*own, content[done:]]), np.uint8)
    file = io.BytesIO()
    np.savez(file, base=base.name, checksum=zlib.crc32(other), spans=spans, rest=rest)
    return file.getvalue()


def rebuilt(path: Path) -> bytes:
    """The whole file. Its base lies beside `path`."""
    with np.load(path) as stored:
        base = path.with_name(str(stored["base"]))
        other, rest = memoryview(base.read_bytes()), memoryview(stored["rest"])
        if zlib.crc32(other) != stored["checksum"]:
            raise DataError(f"{path} was made from another {base.name}. Install sos-tf again.")
        parts, done = [], 0
        for own, source, length in stored["spans"].tolist():
            parts += [rest[done : done + own], other[source : source + length]]
            done += own
    return b"".join([*parts, rest[done:]])
