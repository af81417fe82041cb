"""When two results are of the same photo."""

import contextlib
import functools
import hashlib
from pathlib import Path

from sos_tf.core.files import real
from sos_tf.saving.marks import Origin, key


class PhotoSource:
    """A photo is the same if it is in the same place (edited) or has the same bytes (moved)."""

    def __init__(self, photo: Path | bytes) -> None:
        self._photo = photo

    def is_at(self, stem: Path) -> bool:
        """Whether the photo's path is `stem` and its own suffix."""
        photo = self._photo
        return isinstance(photo, Path) and real(Path(f"{stem}{photo.suffix}")) == real(photo)

    @functools.cached_property
    def place(self) -> Origin:
        return frozenset(() if isinstance(self._photo, bytes) else [key(real(self._photo))])

    @functools.cached_property
    def content(self) -> Origin:
        if isinstance(self._photo, bytes):
            return frozenset([key(hashlib.sha256(self._photo).hexdigest())])
        with contextlib.suppress(OSError):
            if self._photo.is_file():
                with self._photo.open("rb") as file:
                    return frozenset([key(hashlib.file_digest(file, "sha256").hexdigest())])
        return frozenset()

    @property
    def origin(self) -> Origin:
        return self.place | self.content
