"""Where the data prepared from a local source lies, and whether the source has changed since."""

import contextlib
import functools
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from sos_tf.core.files import is_hidden, real, write_whole
from sos_tf.labels.items import Item
from sos_tf.labels.yolo import CONFIG_SUFFIXES

# Raise the number when the same files come to be listed with other labels.
_WATCHED = "watched-v2.json"


class DatasetCache:
    """A source has one entry, a folder that is named by its files' state and their labels."""

    def __init__(self, root: Path, kind: str, source: Path, categories: Sequence[str] = ()) -> None:
        self._source = source
        key = "\0".join([str(source), *sorted({name.casefold() for name in categories})])
        self._home = root / f"{kind}-{_digest(key)}"

    def all(self) -> list[Path]:
        """The entries that there are now."""
        return sorted(self._home.glob("*"))

    def current(self, files: Iterable[Path], labels: str = "") -> Path:
        """The entry for these files as they are now. Older ones are removed."""
        entry = self._home / _digest(f"{_state(files)}{labels}")
        for stale in self.all():
            if stale != entry:
                shutil.rmtree(stale, ignore_errors=True)
        return entry

    def of_items(self, items: list[Item]) -> Path:
        """The entry for a listing. It notes the files' state, which spares the next listing."""
        files = [x for item in items for x in (item.image, item.mask) if isinstance(x, Path)]
        shapes = "".join(_digest(repr(item.annotations)) for item in items if item.annotations)
        shapes += "".join(f"{item.name}{item.heads}" for item in items if item.heads)
        entry = self.current(files, repr(items) + shapes)
        outside = sorted({str(x.parent) for x in files if not x.is_relative_to(self._source)})
        # Folders that a YOLO file points to may gain photos and labels, so they are listed anew.
        is_yolo = self._source.suffix.lower() in CONFIG_SUFFIXES
        if not (is_yolo or (outside and self._source.is_dir())):
            watched = {"outside": outside, "state": self._watched_state(outside)}
            with contextlib.suppress(OSError):  # Prepared data may be shared, and read-only.
                write_whole(entry / _WATCHED, json.dumps(watched).encode())
        return entry

    def is_fresh(self, entry: Path) -> bool:
        """Whether no file has changed since the entry was listed. No photo is opened."""
        try:
            watched = json.loads((entry / _WATCHED).read_bytes())
            return bool(watched["state"] == self._watched_state(watched["outside"]))
        except FileNotFoundError:
            return False

    @functools.cached_property
    def _own_state(self) -> str:
        return _state(_files_under(self._source, set()))

    def _watched_state(self, outside: list[str]) -> str:
        """Of the source's own files, and of those in the other folders that it draws on."""
        others = (path for folder in outside for path in sorted(Path(folder).iterdir()))
        return _digest(self._own_state + _state(filter(Path.is_file, others)))


def _files_under(path: Path, seen: set[Path]) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and real(path) not in seen and os.access(path, os.R_OK | os.X_OK):
        seen.add(real(path))
        for child in sorted(path.iterdir()):
            if not is_hidden(child.name):
                yield from _files_under(child, seen)


def _state(files: Iterable[Path]) -> str:
    stats = ((file, file.stat()) for file in files)
    return str([(str(file), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file, s in stats])


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
