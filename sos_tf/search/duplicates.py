"""Groups near-identical photos: copies, resized and re-saved ones, and bursts."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tqdm

from sos_tf.core.errors import ImageError
from sos_tf.core.parallel import MAX_WORKERS, ordered_map
from sos_tf.images import Photo
from sos_tf.search.library import Library
from sos_tf.search.scorers import gather_scan
from sos_tf.search.store import GLANCE

_LAYOUT, _SIDE = "layout", 16  # A space of tiny thumbnails, filled only where a pair needs them.
# Two kitchens can be as close in the embedding as a photo and its thumbnail, but their edges are
# elsewhere. A pair is near-identical if embeddings' cosine + weight * edges' cosine is enough.
_EDGE_WEIGHT, _ENOUGH = 0.3, 1.07
_BLOCK = 256


class Copy(NamedTuple):
    """A file in a group."""

    path: Path
    width: int
    height: int
    bytes: int


def find_duplicates(
    library: Library, max_pixels: int, on_error: Callable[[str], None]
) -> list[list[Copy]]:
    """Groups, the largest first. In each, the file with the most pixels comes first."""
    reader = _Reader(library, max_pixels, on_error)
    photos = library.store.contents_under(library.under)
    width = library.store.bank.stored.shape[1]
    scan = library.store.scan_embeddings(GLANCE)
    embeddings = gather_scan(photos, scan, np.zeros((len(photos), width), np.float32))
    labels = np.arange(len(photos))
    for start in tqdm.trange(0, len(photos), _BLOCK, desc="Comparing", delay=1, disable=None):
        cosines = embeddings[start : start + _BLOCK] @ embeddings[start:].T
        close = np.triu(cosines >= _ENOUGH - _EDGE_WEIGHT, 1)
        rows = np.flatnonzero(close.any(axis=1))
        needed = np.union1d(rows, np.flatnonzero(close.any(axis=0)))
        edges = reader.edges(photos[start + needed].tolist())
        for row in rows:
            others = np.flatnonzero(close[row])
            alike = edges[np.searchsorted(needed, others)] @ edges[np.searchsorted(needed, row)]
            joined = start + others[cosines[row, others] + _EDGE_WEIGHT * alike >= _ENOUGH]
            if (labels[joined] != labels[start + row]).any():
                labels[np.isin(labels, labels[joined])] = labels[start + row]
    members: dict[int, list[Path]] = {}
    for label, photo in zip(labels.tolist(), photos.tolist(), strict=True):
        members.setdefault(label, []).extend(library.paths(photo))
    groups = [reader.copies(paths) for paths in members.values() if len(paths) > 1]
    return sorted((g for g in groups if len(g) > 1), key=lambda g: (-len(g), g[0].path))


class _Reader:
    """Reads what the index does not know of the photos."""

    def __init__(self, library: Library, max_pixels: int, on_error: Callable[[str], None]) -> None:
        self._library, self._max_pixels, self._on_error = library, max_pixels, on_error

    def edges(self, photos: list[int]) -> np.ndarray:
        """[photos, width] unit vectors of each thumbnail's gradients; 0 for an unreadable one."""
        store = self._library.store
        layouts = {photo: store.embedding(_LAYOUT, photo) for photo in photos}
        new = [photo for photo in photos if layouts[photo] is None]
        files = [self._library.paths(photo) for photo in new]
        made = list(ordered_map(self._gradients, files, MAX_WORKERS))
        with store.transaction():
            for photo, layout in zip(new, made, strict=True):
                if layout is not None:
                    store.put_embedding(_LAYOUT, photo, layout)
                    layouts[photo] = layout
        edges = np.zeros((len(photos), 2, _SIDE - 1, _SIDE, 3), np.float32)
        for row, layout in enumerate(layouts.values()):
            if layout is not None:
                pixels = layout.reshape(_SIDE, _SIDE, 3)
                edges[row] = np.diff(pixels, axis=0), np.diff(pixels.swapaxes(0, 1), axis=0)
        flat = edges.reshape(len(photos), 2 * (_SIDE - 1) * _SIDE * 3)
        return np.asarray(flat / np.linalg.norm(flat, axis=1, keepdims=True).clip(1e-6))

    def _gradients(self, paths: list[Path]) -> np.ndarray | None:
        for path in paths:
            try:
                return np.asarray(Photo(path, self._max_pixels).rgb((_SIDE, _SIDE)), np.float32)
            except ImageError as error:
                self._on_error(f"{path}: {error.cause}")
        return None

    def copies(self, paths: Iterable[Path]) -> list[Copy]:
        """The best first. A link is no copy: whoever kept it and deleted its target has nothing."""
        found: dict[Path, Copy] = {}
        for path in sorted(paths, key=lambda path: (path.is_symlink(), path)):
            try:
                size = Photo(path, self._max_pixels).size
            except ImageError as error:
                self._on_error(f"{path}: {error.cause}")
            else:
                found.setdefault(path.resolve(), Copy(path, *size, path.stat().st_size))
        return sorted(found.values(), key=lambda c: (-c.width * c.height, -c.bytes, c.path))
