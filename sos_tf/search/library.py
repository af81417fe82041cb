"""Finds the index that serves a folder: its own, an enclosing folder's, or a renamed folder's."""

import collections
import contextlib
import dataclasses
import functools
import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import platformdirs

from sos_tf.core.errors import DataError, UsageError
from sos_tf.core.files import is_hidden, walk_pictures
from sos_tf.search.index_file import Summary, copy_index, summary, tags_in
from sos_tf.search.store import Store, open_store

_Sample = dict[bytes, bytes]
_NAMESAKES = 20  # Of the files with one name, how many are read in search of a photo.


@dataclasses.dataclass(frozen=True)
class Library:
    """A folder of photos and its open index, which may cover more than this folder."""

    store: Store
    folder: Path  # As the user named it.
    root: Path  # The folder that the index covers.

    @functools.cached_property
    def under(self) -> bytes:
        """What the index's paths in this folder start with."""
        parts = self.folder.resolve().relative_to(self.root).parts
        return os.fsencode("".join(f"{part}/" for part in parts))

    def key(self, path: Path) -> bytes:
        """The index's name for a file in the folder."""
        return self.under + os.fsencode("/".join(path.parts[len(self.folder.parts) :]))

    def path(self, key: bytes) -> Path:
        """The reverse of `key`."""
        return self.folder / os.fsdecode(key[len(self.under) :])

    def paths(self, content: int) -> list[Path]:
        """The files in the folder that held a photo at the last update."""
        return [self.path(key) for key in self.store.paths(content, self.under)]


def digest_of(path: Path) -> bytes:
    """What a photo is known by, whatever its name."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()[:16]


def default_file(folder: Path) -> Path:
    """In the user's data folder, so that a folder of photos is never written to."""
    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    return platformdirs.user_data_path("sos-tf", appauthor=False) / f"{name}.sqlite"


@contextlib.contextmanager
def open_library(
    folder: Path,
    file: Path | None = None,
    *,
    create: bool = True,
    separate: bool = False,
    take_over: bool = False,
    reads_only: bool = False,
) -> Iterator[Library]:
    """Opens the index that serves `folder`.

    Args:
        folder: The photos.
        file: The index, if the user chose its place.
        create: Whether to make an index where there is none.
        separate: Whether to pass over the indexes of enclosing folders.
        take_over: Whether `file` may be another folder's index, and become this one's.
        reads_only: Whether an index that cannot be written will do. What changes is then not kept.
    """
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    places = _Places(folder.resolve(), separate)
    root = places.root_of(file, take_over) if file else places.default_root()
    around = [] if file else _Places(root, separate=False).indexes_around()
    file = file or default_file(root)
    if not create and summary(file).is_vacant:
        raise UsageError(f"{folder} has no index yet. Run `sos-tf index` on it first.")
    with open_store(file, reads_only) as store:
        store.set_root(root)
        # An index that is still vacant must stay so if the command fails, or it would hide those.
        if not (was_vacant := summary(file).is_vacant):
            _inherit_tags(store, around)
        yield Library(store, folder, root)
        if was_vacant:
            _inherit_tags(store, around)


def _inherit_tags(store: Store, files: Iterable[Path]) -> None:
    """Copies the tags that an index lacks. They were the folder's before it had its own index."""
    for file in files:
        with contextlib.suppress(DataError), store.transaction():  # Another folder's trouble.
            for tag, examples in tags_in(file).items():
                if store.examples(tag) is None:
                    store.replace_examples(tag, examples)


class _Places:
    """A folder and those around it, any of which may be an index's root."""

    def __init__(self, folder: Path, separate: bool) -> None:
        self._folder, self._roots = folder, [folder]
        for parent in () if separate else folder.parents:
            if is_hidden(self._roots[-1].name):  # No index from further out reaches in here.
                break
            self._roots.append(parent)

    def indexes_around(self) -> list[Path]:
        """Where the enclosing folders' indexes would be, the nearest first."""
        return [default_file(root) for root in self._roots[1:]]

    def root_of(self, file: Path, take_over: bool) -> Path:
        """The root for an index that the user named."""
        index = summary(file)
        if index.is_vacant:
            return self._folder
        if index.roots and index.roots[0] in self._roots:
            return index.roots[0]
        # While its folder is in place, only a full copy may borrow an index.
        if root := self._holding(index.sample, 1 if _is_in_place(index) else 0.5):
            return root
        if take_over or not index.sample:
            return self._folder
        raise UsageError(
            f"{file} is the index of {index.roots[0] if index.roots else 'another folder'}. Name "
            f"another file, or run `sos-tf index` with --rebuild to give it to {self._folder}."
        )

    def default_root(self) -> Path:
        """The nearest folder with an index. That of a renamed folder is first given its name."""
        nearest = next((x for x in self._roots if not summary(default_file(x)).is_vacant), None)
        if nearest == self._folder:
            return nearest
        inside = self._roots[: self._roots.index(nearest)] if nearest else self._roots
        for file, index in _indexes(default_file(self._folder).parent):
            vanished = bool(index.roots) and not index.roots[0].is_dir()
            if nearest is None:
                root = self._former_root(index)
            elif file != default_file(nearest) and (vanished or not index.roots):
                root = _first_holding(inside, index.sample, 0.5)
            else:
                continue
            if root:
                # A folder that is still there keeps its tags. Version 1 does not say if it is.
                (Path.replace if vanished else copy_index)(file, default_file(root))
                return root
        return nearest or self._folder

    def _former_root(self, index: Summary) -> Path | None:
        """The place to which an index's photos have moved. A mere copy of them does not count."""
        root = self._holding(index.sample, 0.5)
        # A backup takes the index while the original's drive is away, so the original may ask back.
        if root and (root in index.roots or not _is_in_place(index)):
            return root
        return _first_holding(self._roots, index.gone, 0.5)  # Others have taken their old place.

    def _holding(self, sample: _Sample, share: float) -> Path | None:
        """The place that holds this share of the photos, even if in other sub-folders."""
        if (root := _first_holding(self._roots, sample, share)) or not sample:
            return root
        found = [
            _is_among(self._by_name[Path(os.fsdecode(key)).name][:_NAMESAKES], digest)
            for key, digest in sample.items()
        ]
        return self._folder if sum(found) >= share * len(found) else None

    @functools.cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        paths = collections.defaultdict(list)
        for path in walk_pictures(self._folder, lambda _: None):
            paths[path.name].append(path)
        return paths


def _indexes(folder: Path) -> Iterator[tuple[Path, Summary]]:
    """The most recent first."""
    for file in sorted(folder.glob("*.sqlite"), key=lambda file: -file.stat().st_mtime):
        try:
            yield file, summary(file)
        except DataError:  # Another folder's trouble.
            continue


def _is_in_place(index: Summary) -> bool:
    return _first_holding(index.roots[:1], index.sample, 0.5) is not None


def _first_holding(roots: Iterable[Path], sample: _Sample, share: float) -> Path | None:
    """The first folder with this share of the photos at their very paths."""
    for root in roots if sample else ():
        found = [_is_among([root / os.fsdecode(key)], digest) for key, digest in sample.items()]
        if sum(found) >= share * len(found):
            return root
    return None


def _is_among(paths: Iterable[Path], digest: bytes) -> bool:
    for path in paths:
        with contextlib.suppress(OSError):
            if path.is_file() and digest_of(path) == digest:
                return True
    return False
