"""What a result was made from, and how, as digests from which no path can be read."""

import contextlib
import hashlib
import heapq
import os
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from sos_tf.core.files import real

Input = Sequence[str | Path]  # What names one input, as in ("search", folder, query).
_SAMPLE = 1000


def digest(*parts: str | bytes | Path) -> str:
    """Sixteen hexadecimal digits."""
    return hashlib.sha256(b"\0".join(map(os.fsencode, parts))).hexdigest()[:16]


class Origin(NamedTuple):
    """Digests of the inputs' names, of the photos' bytes, and of the command with its options."""

    names: frozenset[str] = frozenset()
    photos: frozenset[str] = frozenset()
    recipe: str = ""

    def shares_input(self, other: Origin) -> bool:
        """Names count only where there are no photos to go by, as for an exported model."""
        both = self.photos and other.photos
        return bool(self.photos & other.photos if both else self.names & other.names)


def photo_origin(photo: Path | bytes, recipe: str = "") -> Origin:
    """For the results of one photo."""
    if isinstance(photo, bytes):
        return Origin(frozenset(), frozenset([digest(hashlib.sha256(photo).hexdigest())]), recipe)
    content = uuid.uuid4().hex  # What cannot be read, or only once, equals nothing.
    with contextlib.suppress(OSError):
        if photo.is_file():
            with photo.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()
    return Origin(frozenset([digest(real(photo))]), frozenset([digest(content)]), recipe)


def job_origin(
    inputs: Iterable[Input], folder: Path, photos: Iterable[str] = (), recipe: str = ""
) -> Origin:
    """For a result in `folder` of a whole job. Paths count in full and as seen from there."""
    home, names, sample = real(folder), set(), set()
    for parts in inputs:
        full = [real(x) if isinstance(x, Path) else x for x in parts]
        near = (
            os.path.relpath(x, home) if isinstance(x, Path) and x.anchor == home.anchor else x
            for x in full
        )
        names |= {digest(*full), digest(*near)}
    # A mark keeps the lowest digests. Led by the name's, they stay in a growing folder's sample.
    for name, path in heapq.nsmallest(_SAMPLE, ((digest(x.name), x) for x in map(Path, photos))):
        with contextlib.suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    sample.add(name[:8] + digest(str(path.stat().st_size), file.read(1 << 16))[:8])
    return Origin(frozenset(names), frozenset(sample), recipe)
