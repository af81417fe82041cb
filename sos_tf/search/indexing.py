"""Brings an index up to date with its folder."""

import collections
import functools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tqdm

from sos_tf.core.errors import DataError, ImageError
from sos_tf.core.files import walk_photos
from sos_tf.core.parallel import ordered_map
from sos_tf.images import Photo
from sos_tf.model import Model
from sos_tf.prediction import Prediction
from sos_tf.search import index_models
from sos_tf.search.index_file import GLANCE
from sos_tf.search.library import Library, digest_of
from sos_tf.search.store import Content

OnError = Callable[[str], None]
_COMMIT_SECONDS = 1.0  # The most work that a kill can cost.


class _Found(NamedTuple):
    path: Path
    stamp: str
    digest: bytes


class Update:
    """One pass over a folder. Making it only looks; `run` changes the index.

    Raises:
        DataError: The folder shows none of its photos, as when its drive is not mounted, and either
            it cannot be listed or `may_be_empty` is not set.
    """

    def __init__(self, library: Library, on_error: OnError, may_be_empty: bool = False) -> None:
        self._library, self._store, self._on_error = library, library.store, on_error
        self._listed = self._store.files(library.under)
        self._unseen = {key for key, file in self._listed.items() if not file.gone}
        self._digests: set[bytes] = set()  # Of the files that turned up under a new name.
        self._writes: list[Callable[[], None]] = []
        self._committed = time.monotonic()
        self._embed: Callable[[Photo], np.ndarray] | None = None
        self.tally: collections.Counter[str] = collections.Counter()
        expected = len(self._unseen)
        self._stamps = dict(self._walk())
        if expected and not self._stamps and (self.tally["failed"] or not may_be_empty):
            raise DataError(
                f"{library.folder} shows none of its {expected} photos. Is its drive mounted? "
                "The index is as it was. If they are gone, run `sos-tf index` with --rebuild."
            )

    def run(self, model: Model, recount: bool = True) -> collections.Counter[str]:
        """Returns how many photos were "unchanged", "moved", "indexed", "removed" and "failed".

        Without `recount`, photos keep the counts of an earlier model, and are "outdated" as well.
        """
        self._model, self._recount = model, recount
        self._models, self._text_space = self._store.models(), index_models.text_space(self._store)
        self._with_text = self._store.embedded(self._text_space)
        waiting: collections.deque[_Found] = collections.deque()

        def paths() -> Iterator[Path]:
            for found in self._unknown():
                waiting.append(found)
                yield found.path

        try:
            pairs = ((p, waiting.popleft()) for p in model.predict_many(paths()))
            for found, result in ordered_map(self._describe, pairs, model.workers):
                self._record(found, result)
        finally:
            self._commit()
        self._mark_missing()
        return self.tally

    def _walk(self) -> Iterator[tuple[Path, str]]:
        def unlisted(error: OSError) -> None:  # What cannot be listed may still be there.
            self._fail(f"{error.filename}: {error.strerror}")
            key = self._library.key(Path(error.filename))
            self._unseen -= {other for other in self._unseen if other.startswith(key + b"/")}

        for path in walk_photos(self._library.folder, on_error=unlisted):
            self._unseen.discard(self._library.key(path))
            try:
                status = path.stat()
            except OSError as error:
                self._fail(f"{path}: {error.strerror}")
            else:
                yield path, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def _unknown(self) -> Iterator[_Found]:
        """Settles the files whose photos are known, and yields the rest."""
        changed = []
        for path, stamp in self._stamps.items():
            file = self._listed.get(self._library.key(path))
            if file and file.stamp == stamp and self._is_known(file.digest):
                self._keep(_Found(path, stamp, file.digest))
            else:
                changed.append(path)
        for path in tqdm.tqdm(changed, "Indexing", unit=" photos", delay=1, disable=None):
            try:
                found = _Found(path, self._stamps[path], digest_of(path))
            except OSError as error:
                self._fail(f"{path}: {error.strerror}")
                continue
            if self._is_known(found.digest):
                self._keep(found)
                continue
            if self._text_space and not self._embed:  # Loaded only once there is work for it.
                threads = self._model.threads // self._model.workers
                self._embed = index_models.text_model(self._store).photo_embedder(threads)
            yield found

    def _is_known(self, digest: bytes) -> bool:
        model = self._models.get(digest)
        counted = model == self._model.fingerprint or (model is not None and not self._recount)
        return counted and (not self._text_space or digest in self._with_text)

    def _keep(self, found: _Found) -> None:
        key = self._library.key(found.path)
        file = self._listed.get(key)
        self.tally["unchanged" if file and file.digest == found.digest else "moved"] += 1
        self.tally["outdated"] += self._models[found.digest] != self._model.fingerprint
        if file != (found.stamp, found.digest, False):
            self._list(found)

    def _describe(self, pair: tuple[Prediction, _Found]) -> tuple[_Found, Content | ImageError]:
        prediction, found = pair
        try:
            embeddings = {GLANCE: prediction.outputs["embedding"]}
            anew = not self._models.get(found.digest) or found.digest not in self._with_text
            if self._embed and anew:
                embeddings[self._text_space] = self._embed(prediction.photo)
        except ImageError as error:
            return found, error
        model, scores = self._model.fingerprint, prediction.outputs["scores"]
        neighbours = self._store.bank.neighbours(embeddings[GLANCE][None])
        return found, Content(found.digest, model, scores, neighbours, embeddings)

    def _record(self, found: _Found, result: Content | ImageError) -> None:
        if isinstance(result, Content):
            self.tally["indexed"] += 1
            self._writes.append(functools.partial(self._store.put_content, result))
            self._list(found)
            return
        self._fail(f"{found.path}: {result.cause}")
        key = self._library.key(found.path)
        if (file := self._listed.get(key)) and file.digest != found.digest and not file.gone:
            self._writes.append(functools.partial(self._store.mark_gone, [key]))

    def _list(self, found: _Found) -> None:
        key = self._library.key(found.path)
        self._digests.add(found.digest)
        self._writes.append(functools.partial(self._store.put_file, key, found.stamp, found.digest))
        if time.monotonic() - self._committed > _COMMIT_SECONDS:
            self._commit()

    def _commit(self) -> None:
        """Writing in bursts leaves the index free for other processes most of the time."""
        writes, self._writes = self._writes, []
        with self._store.transaction():
            for write in writes:
                write()
        self._committed = time.monotonic()

    def _mark_missing(self) -> None:
        moved = {key for key in self._unseen if self._listed[key].digest in self._digests}
        self.tally["removed"] = len(self._unseen - moved)
        with self._store.transaction():
            self._store.forget(moved)
            self._store.mark_gone(self._unseen - moved)
            self._store.drop_unlisted()

    def _fail(self, problem: str) -> None:
        self.tally["failed"] += 1
        self._on_error(problem)
