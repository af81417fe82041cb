"""Groups a library's photos around the best copy of each."""

import collections
import contextlib
import filecmp
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tqdm
from PIL import Image
from scipy import sparse

from sos_tf.core.errors import ImageError
from sos_tf.core.parallel import ordered_map
from sos_tf.images import Photo
from sos_tf.images.stored import as_image_error
from sos_tf.search.duplicates import sketches
from sos_tf.search.duplicates.comparison import DecodedPhoto, is_copy
from sos_tf.search.duplicates.neighbours import near_pairs
from sos_tf.search.index_file import GLANCE
from sos_tf.search.library import Library
from sos_tf.search.scorers import gather_scan

_SKETCHES = "sketch 1"  # The index's space for them, with their format version.
_BATCH = 256  # How many are stored at once.


class Copy(NamedTuple):
    """A file in a group."""

    path: Path
    width: int
    height: int
    bytes: int


def find_duplicates(
    library: Library, max_pixels: int, workers: int, on_error: Callable[[str], None]
) -> list[list[Copy]]:
    """Groups, the largest first. Each file is a copy of its group's first, the one to keep."""
    store, reader = library.store, _Reader(max_pixels, on_error)
    photos = store.contents_under(library.under)
    paths = [library.paths(photo) for photo in photos.tolist()]
    drawn = _sketches(library, photos, paths, reader, workers)
    embeddings = np.zeros((len(photos), store.bank.stored.shape[1]), np.float32)
    pairs = proposed_pairs(gather_scan(photos, store.scan_embeddings(GLANCE), embeddings), drawn)
    links: dict[int, list[int]] = collections.defaultdict(list)
    for first, second in _progress(pairs.tolist(), "Sifting"):
        ours, theirs = drawn[first], drawn[second]
        if sketches.poses(ours, theirs) or sketches.poses(theirs, ours):
            links[first].append(second)
            links[second].append(first)

    def settle(rows: list[int]) -> list[list[Copy]]:
        files = {row: found for row in rows if (found := reader.identical(paths[row]))}
        return list(_groups(files, links, lambda row: reader.picture(files[row][0], drawn[row])))

    clusters = [x for x in _clusters(links, len(photos)) if len(x) > 1 or len(paths[x[0]]) > 1]
    settled = ordered_map(settle, _progress(clusters, "Comparing"), workers)
    groups = [group for each in settled for group in each if len(group) > 1]
    return sorted(groups, key=lambda group: (-len(group), group[0].path))


def proposed_pairs(embeddings: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """int [pairs, 2]: the rows worth comparing, at most nine for each photo.

    The embedding knows a cropped or mirrored photo, but not a turned one, nor one page from the
    next. The spectrum knows those, and the palette a photo that is both turned and cropped.
    """
    found = [
        near_pairs(embeddings, least=0.7, each=4),
        near_pairs(sketches.spectra(drawn), least=0.97, each=3),
        near_pairs(sketches.palettes(drawn), least=0.98, each=2),
    ]
    return np.unique(np.concatenate(found), axis=0)


def _sketches(
    library: Library, photos: np.ndarray, paths: list[list[Path]], reader: _Reader, workers: int
) -> np.ndarray:
    """[photos, width], 0 for an unreadable one. Each is made once and kept in the index."""
    store, drawn = library.store, np.zeros((len(photos), sketches.WIDTH), np.uint8)
    gather_scan(photos, store.scan_embeddings(_SKETCHES), drawn)
    new = np.flatnonzero(~drawn.any(axis=1)).tolist()
    made = ordered_map(lambda row: reader.sketch(paths[row]), _progress(new, "Reading"), workers)
    for start in range(0, len(new), _BATCH):
        batch = list(zip(new[start : start + _BATCH], made, strict=False))
        with store.transaction():
            for row, sketch in batch:
                if sketch is not None:
                    drawn[row] = sketch
                    store.put_embedding(_SKETCHES, int(photos[row]), sketch)
    return drawn


def _clusters(links: dict[int, list[int]], photos: int) -> list[list[int]]:
    """The sets of rows that links connect. No group reaches beyond one."""
    ends = np.array([(row, x) for row in links for x in links[row]], int).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), (photos, photos))
    clusters = collections.defaultdict(list)
    for row, label in enumerate(sparse.csgraph.connected_components(graph)[1].tolist()):
        clusters[label].append(row)
    return list(clusters.values())


def _groups(
    files: dict[int, list[Copy]],
    links: dict[int, list[int]],
    picture: Callable[[int], DecodedPhoto | None],
) -> Iterator[list[Copy]]:
    """The best photo that is left takes its copies. Their links propose more, but prove nothing."""
    left = set(files)
    for best in sorted(files, key=lambda row: _rank(files[row][0])):
        if best not in left:
            continue
        left.remove(best)
        group, waiting = list(files[best]), left.intersection(links.get(best, ()))
        original, tried = picture(best) if waiting else None, set()
        while original and waiting:
            tried.add(row := waiting.pop())
            if (other := picture(row)) and is_copy(original, other):
                left.remove(row)
                group += files[row]
                waiting |= left.intersection(links[row]) - tried
        yield sorted(group, key=_rank)


def _rank(copy: Copy) -> tuple[int, int, Path]:
    return -copy.width * copy.height, -copy.bytes, copy.path


def _progress[Item](items: list[Item], doing: str) -> Iterable[Item]:
    return tqdm.tqdm(items, doing, delay=1, disable=None)


class _Reader:
    """Reads what the index does not know of the photos, and names those that it cannot."""

    def __init__(self, max_pixels: int, on_error: Callable[[str], None]) -> None:
        self._max_pixels, self._on_error = max_pixels, on_error

    def sketch(self, paths: list[Path]) -> np.ndarray | None:
        """That of the first of these identical files that can be read."""
        for path in paths:
            with self._reporting(path):
                return sketches.sketch_of(Photo(path, self._max_pixels))
        return None

    def picture(self, copy: Copy, sketch: np.ndarray) -> DecodedPhoto | None:
        """None for an animation or a file of several pages, whose first frame proves nothing."""
        with self._reporting(copy.path):
            photo = Photo(copy.path, self._max_pixels)
            if photo.format == "TIFF":
                with Image.open(copy.path) as image:
                    if getattr(image, "is_animated", False):
                        return None
            return None if photo.is_animated else DecodedPhoto(photo, sketch)
        return None

    def identical(self, paths: list[Path]) -> list[Copy]:
        """Of files that the index lists as identical, those that still are.

        A link is no copy: whoever kept it and deleted its target has nothing.
        """
        found: dict[Path, Copy] = {}
        for path in sorted(paths, key=lambda path: (path.is_symlink(), path)):
            with self._reporting(path):
                size = Photo(path, self._max_pixels).size
                if filecmp.cmp(next(iter(found), path), path, shallow=False):
                    found.setdefault(path.resolve(), Copy(path, *size, path.stat().st_size))
        return sorted(found.values(), key=_rank)

    @contextlib.contextmanager
    def _reporting(self, path: Path) -> Iterator[None]:
        try:
            with as_image_error():
                yield
        except ImageError as error:
            self._on_error(f"{path}: {error.cause}")
