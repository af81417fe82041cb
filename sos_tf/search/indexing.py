"""Brings an index up to date with its folder, and adds a user's own tags."""

import collections
import hashlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import tqdm

from sos_tf.errors import DataError, UsageError
from sos_tf.files import walk_photos
from sos_tf.inference.predictor import Model
from sos_tf.search import queries, tags
from sos_tf.search.store import EMBEDDING, SCORES, Store

OnError = Callable[[str], None]
_COMMIT_SECONDS = 1.0  # The most work that a kill can cost.


def check_model(store: Store, model: Model) -> None:
    """Raises a UsageError unless the model's embedding is the one that the tag bank is in."""
    model.require("embedding")
    probe = model.predict(tags.PROBE.read_bytes()).outputs["embedding"]
    if probe.shape != store.bank.probe.shape or probe @ store.bank.probe < 0.9:
        raise UsageError("Search needs glance, or a model trained on its frozen backbone.")


def update(
    store: Store, folder: Path, model: Model, on_error: OnError, rebuild: bool = False
) -> collections.Counter[str]:
    """Returns how many photos were "unchanged", "moved", "indexed", "removed" and "failed"."""
    if rebuild or store.setting("model") is None:
        check_model(store, model)
        with store.db:
            store.db.execute("DELETE FROM photos")
            store.set("model", model.fingerprint)
    elif store.setting("model") != model.fingerprint:
        raise UsageError(
            "Another model made this index. Name it with --model, or start again with --rebuild."
        )
    scan = _Scan(store, folder, model, on_error)
    with store.db:
        scan.run()
    return scan.tally


class _Scan:
    def __init__(self, store: Store, folder: Path, model: Model, on_error: OnError) -> None:
        self._store, self._db, self._folder, self._model = store, store.db, folder, model
        self._on_error = on_error
        self._stale: dict[bytes, str] = dict(store.db.execute("SELECT path, stamp FROM photos"))
        self._found_again: set[bytes] = set()
        self.tally: collections.Counter[str] = collections.Counter()

    def run(self) -> None:
        """Moves are settled before anything is removed or replaced, so none is indexed twice."""
        unknown = [file for path in self._walk() if (file := self._recognise(path))]
        removed = (
            self._stale.keys() - self._found_again - {self._key(path) for path, _, _ in unknown}
        )
        self.tally["removed"] = len(removed)
        self._db.executemany("DELETE FROM photos WHERE path = ?", [[key] for key in self._stale])
        predictions = self._model.predict_many(path for path, _, _ in unknown)
        shown = tqdm.tqdm(unknown, unit=" photos", delay=1, disable=None)
        committed = time.monotonic()
        for (path, stamp, digest), prediction in zip(shown, predictions, strict=True):
            if prediction.error:
                self._fail(str(prediction.error))
                continue
            embedding = prediction.outputs["embedding"].astype(EMBEDDING)
            scores = prediction.outputs["scores"].astype(SCORES)
            arrays = (scores, self._store.bank.neighbours(embedding[None]), embedding)
            self._put(path, stamp, digest, [array.tobytes() for array in arrays], "indexed")
            if time.monotonic() - committed > _COMMIT_SECONDS:
                self._db.commit()
                committed = time.monotonic()

    def _walk(self) -> Iterator[Path]:
        def unlisted(error: OSError) -> None:  # What cannot be listed may still be there.
            self._fail(f"{error.filename}: {error.strerror}")
            for key in [
                k
                for k in self._stale
                if (self._folder / os.fsdecode(k)).is_relative_to(error.filename)
            ]:
                del self._stale[key]

        return walk_photos(self._folder, on_error=unlisted)

    def _recognise(self, path: Path) -> tuple[Path, str, bytes] | None:
        """Settles a file that the index already knows. Otherwise returns it, stamp and digest."""
        key = self._key(path)
        try:
            status = path.stat()
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            if self._stale.get(key) == stamp:
                del self._stale[key]
                self.tally["unchanged"] += 1
                return None
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").digest()[:16]
        except OSError as error:
            self._fail(f"{path}: {error.strerror}")
            return None
        query = "SELECT path, scores, neighbours, embedding FROM photos WHERE digest = ?"
        if not (twin := self._db.execute(query, [digest]).fetchone()):
            return path, stamp, digest
        self._stale.pop(key, None)
        self._found_again.add(twin[0])
        self._put(path, stamp, digest, twin[1:], "unchanged" if twin[0] == key else "moved")
        return None

    def _key(self, path: Path) -> bytes:
        return os.fsencode("/".join(path.parts[len(self._folder.parts) :]))

    def _put(
        self, path: Path, stamp: str, digest: bytes, blobs: Sequence[bytes], kind: str
    ) -> None:
        row = [self._key(path), stamp, digest, *blobs]
        self._db.execute("REPLACE INTO photos VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)
        self.tally[kind] += 1

    def _fail(self, problem: str) -> None:
        self.tally["failed"] += 1
        self._on_error(problem)


def teach(store: Store, word: str, examples: Path, model: Model, on_error: OnError) -> int:
    """Makes the photos in `examples` the examples of `word`. Returns how many there are."""
    tag = queries.normalized(word)
    if not tag or queries.split_count(tag)[1] != tag:
        raise UsageError(f"{word!r} cannot be a tag: it must be a word that is not a number.")
    check_model(store, model)
    rows = []
    for prediction in model.predict_many(
        walk_photos(examples) if examples.is_dir() else [examples]
    ):
        if prediction.error:
            on_error(str(prediction.error))
        else:
            rows.append([tag, prediction.outputs["embedding"].astype(EMBEDDING).tobytes()])
    if not rows:
        raise DataError(f"{examples} holds no readable photos.")
    with store.db:
        store.db.execute("DELETE FROM examples WHERE tag = ?", [tag])
        store.db.executemany("REPLACE INTO examples VALUES (?, ?)", rows)
    return len(rows)
