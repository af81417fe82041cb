"""Reads and changes an open index."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sos_tf.core.outputs import COUNT_LABELS
from sos_tf.search.index_file import GLANCE, VECTOR, opened, roots_of
from sos_tf.search.tags import NEIGHBOUR, NEIGHBOURS, Bank

KEPT_DAYS = 90  # How long a photo that has gone is remembered, in case its drive comes back.
_SCORES = np.dtype("<f4")
_CHUNK = 512
_UNDER = "path >= :under AND path < :beyond"


class IndexedFile(NamedTuple):
    """A file that the index lists."""

    stamp: str
    digest: bytes
    gone: bool


class Content(NamedTuple):
    """What the models make of a photo."""

    digest: bytes
    model: str
    scores: np.ndarray
    neighbours: np.ndarray
    embeddings: Mapping[str, np.ndarray]  # By space.


def _path_range(under: bytes) -> dict[str, bytes]:
    """Parameters for _UNDER, for b"" or a sub-folder that ends in a slash."""
    return {"under": under, "beyond": under[:-1] + b"0" if under else b"\xff" * 256}


def _vectors(blobs: Iterable[bytes], rows: int) -> np.ndarray:
    return np.frombuffer(b"".join(blobs), VECTOR).reshape(rows, -1)


class Store:
    """An open index. What is changed inside `with store.transaction()` is kept as one."""

    def __init__(self, db: sqlite3.Connection, bank: Bank) -> None:
        self._db, self.bank = db, bank

    def transaction(self) -> contextlib.AbstractContextManager[object]:
        """Commits when its block ends well, and rolls back otherwise."""
        return self._db

    def setting(self, name: str) -> str:
        """A stored setting, or "" if it is not set."""
        row = self._db.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return os.fsdecode(row[0]) if row else ""

    def set(self, **settings: str) -> None:
        """Stores the settings that differ, as bytes, since a path need not be UTF-8."""
        for name, value in settings.items():
            if self.setting(name) != value:
                self._db.execute("REPLACE INTO settings VALUES (?, ?)", [name, os.fsencode(value)])

    def set_root(self, root: Path) -> None:
        """Records where the folder is now."""
        with self._db:
            self.set(roots="\0".join(map(str, dict.fromkeys([root, *roots_of(self._db)]))))

    def own_tags(self) -> list[str]:
        """The user's own tags."""
        return [tag for (tag,) in self._db.execute("SELECT DISTINCT tag FROM examples")]

    def examples(self, tag: str) -> np.ndarray | None:
        """[examples, width] embeddings, if the tag is one of the user's."""
        query = "SELECT embedding FROM examples WHERE tag = ?"
        blobs = [blob for (blob,) in self._db.execute(query, [tag])]
        return _vectors(blobs, len(blobs)).astype(np.float32) if blobs else None

    def replace_examples(self, tag: str, embeddings: Iterable[np.ndarray]) -> None:
        """Makes these a tag's examples."""
        self._db.execute("DELETE FROM examples WHERE tag = ?", [tag])
        rows = [(tag, embedding.astype(VECTOR).tobytes()) for embedding in embeddings]
        self._db.executemany("REPLACE INTO examples VALUES (?, ?)", rows)

    def files(self, under: bytes) -> dict[bytes, IndexedFile]:
        """The files in a sub-folder, with those that have lately gone."""
        query = "SELECT path, stamp, digest, gone FROM files JOIN contents ON id = content WHERE "
        rows = self._db.execute(query + _UNDER, _path_range(under))
        return {
            path: IndexedFile(stamp, digest, gone is not None) for path, stamp, digest, gone in rows
        }

    def models(self) -> dict[bytes, str]:
        """Which model counted each digest."""
        return dict(self._db.execute("SELECT digest, model FROM contents"))

    def embedded(self, space: str) -> frozenset[bytes]:
        """The digests that have an embedding in a space."""
        query = "SELECT digest FROM embeddings JOIN contents ON id = content WHERE space = ?"
        return frozenset(digest for (digest,) in self._db.execute(query, [space]))

    def count_lacking(self, space: str, under: bytes) -> int:
        """How many files in a sub-folder have no embedding in a space."""
        query = (
            f"SELECT count(*) FROM files WHERE gone IS NULL AND {_UNDER} AND NOT EXISTS"
            " (SELECT 1 FROM embeddings WHERE space = :space AND content = files.content)"
        )
        return int(self._db.execute(query, {"space": space, **_path_range(under)}).fetchone()[0])

    def put_content(self, content: Content) -> None:
        """Stores a photo's results. Its embeddings in other spaces stay."""
        blobs = content.scores.astype(_SCORES).tobytes(), content.neighbours.tobytes()
        self._db.execute(
            "INSERT INTO contents VALUES (NULL, ?, ?, ?, ?) ON CONFLICT (digest) DO UPDATE SET"
            " model = excluded.model, scores = excluded.scores, neighbours = excluded.neighbours",
            [content.digest, content.model, *blobs],
        )
        query = "SELECT id FROM contents WHERE digest = ?"
        (number,) = self._db.execute(query, [content.digest]).fetchone()
        for space, vector in content.embeddings.items():
            self.put_embedding(space, number, vector)

    def put_embedding(self, space: str, content: int, vector: np.ndarray) -> None:
        """Stores one embedding."""
        row = [space, content, vector.astype(VECTOR).tobytes()]
        self._db.execute("REPLACE INTO embeddings VALUES (?, ?, ?)", row)

    def put_file(self, path: bytes, stamp: str, digest: bytes) -> None:
        """Lists a file as holding a photo that is stored."""
        query = "REPLACE INTO files SELECT ?, ?, id, NULL FROM contents WHERE digest = ?"
        self._db.execute(query, [path, stamp, digest])

    def mark_gone(self, paths: Iterable[bytes]) -> None:
        """Takes files out of searches, and forgets those that went over KEPT_DAYS ago."""
        now, rows = time.time(), self._db.executemany
        rows("UPDATE files SET gone = ? WHERE path = ?", [(now, path) for path in paths])
        query = "SELECT path FROM files WHERE gone < ?"
        self.forget([path for (path,) in self._db.execute(query, [now - KEPT_DAYS * 86400])])

    def forget(self, paths: Iterable[bytes]) -> None:
        """Drops files from the list."""
        self._db.executemany("DELETE FROM files WHERE path = ?", [[path] for path in paths])

    def drop_unlisted(self) -> None:
        """Drops what is known of photos that no listed file holds."""
        query = "SELECT id FROM contents WHERE id NOT IN (SELECT content FROM files)"
        if unlisted := self._db.execute(query).fetchall():
            self._db.executemany("DELETE FROM contents WHERE id = ?", unlisted)
            self._db.execute(
                "DELETE FROM embeddings WHERE content NOT IN (SELECT id FROM contents)"
            )

    def drop_space(self, space: str) -> None:
        """Drops every embedding in a space."""
        self._db.execute("DELETE FROM embeddings WHERE space = ?", [space])

    def mark_outdated(self, under: bytes) -> None:
        """Has a sub-folder's photos read and indexed anew. Until then they answer as before."""
        listed = f"SELECT content FROM files WHERE {_UNDER}"
        self._db.execute(
            f"UPDATE contents SET model = '' WHERE id IN ({listed})", _path_range(under)
        )

    def contents_under(self, under: bytes) -> np.ndarray:
        """int [photos]: the sorted numbers of the photos in a sub-folder."""
        query = f"SELECT content FROM files WHERE gone IS NULL AND {_UNDER}"
        return np.unique(np.array([n for (n,) in self._db.execute(query, _path_range(under))], int))

    def paths(self, content: int, under: bytes) -> list[bytes]:
        """The files in a sub-folder that hold a photo."""
        query = "SELECT path FROM files WHERE content = ? AND gone IS NULL ORDER BY path"
        return [path for (path,) in self._db.execute(query, [content]) if path.startswith(under)]

    def embedding(self, space: str, content: int) -> np.ndarray | None:
        """One [width] embedding, if it is stored."""
        query = "SELECT vector FROM embeddings WHERE space = ? AND content = ?"
        row = self._db.execute(query, [space, content]).fetchone()
        return _vectors(row, 1)[0].astype(np.float32) if row else None

    def scan_embeddings(self, space: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """A chunk at a time, photos' numbers and their [photos, width] embeddings."""
        query = "SELECT content, vector FROM embeddings WHERE space = ?"
        for numbers, blobs in self._chunks(query, space):
            yield numbers, _vectors(blobs, len(numbers)).astype(np.float32)

    def scan_scores(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Likewise, the [photos, 5] probabilities of each count."""
        for numbers, blobs in self._chunks("SELECT id, scores FROM contents"):
            yield numbers, np.frombuffer(b"".join(blobs), _SCORES).reshape(-1, len(COUNT_LABELS))

    def scan_neighbours(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Likewise, the [photos, NEIGHBOURS] neighbours in the tag bank."""
        for numbers, blobs in self._chunks("SELECT id, neighbours FROM contents"):
            yield numbers, np.frombuffer(b"".join(blobs), NEIGHBOUR).reshape(-1, NEIGHBOURS)

    def _chunks(self, query: str, *values: str) -> Iterator[tuple[np.ndarray, Iterable[bytes]]]:
        cursor = self._db.execute(query, values)
        while rows := cursor.fetchmany(_CHUNK):
            numbers, blobs = zip(*rows, strict=True)
            yield np.array(numbers), blobs

    def refresh_neighbours(self) -> None:
        """After an upgrade that changed the tag bank, finds neighbours anew from the embeddings."""
        if self.setting("bank") == self.bank.fingerprint:
            return
        with self._db:
            for numbers, embeddings in self.scan_embeddings(GLANCE):
                found = [row.tobytes() for row in self.bank.neighbours(embeddings)]
                rows = zip(found, numbers.tolist(), strict=True)
                self._db.executemany("UPDATE contents SET neighbours = ? WHERE id = ?", rows)
            self.set(bank=self.bank.fingerprint)


@contextlib.contextmanager
def open_store(file: Path, reads_only: bool = False) -> Iterator[Store]:
    """Opens an index as `index_file.opened` does, with the neighbours of today's tag bank."""
    with opened(file, reads_only) as db:
        store = Store(db, Bank.load())
        store.refresh_neighbours()
        yield store
