"""The SQLite file that holds one folder's index."""

import contextlib
import hashlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import platformdirs

from sos_tf.errors import DataError, UsageError
from sos_tf.search.tags import Bank

FORMAT_VERSION = 1
SCORES, EMBEDDING = np.dtype("<f4"), np.dtype("<f2")
_APPLICATION = 0x534F5354  # "SOST"
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE photos (
    id INTEGER PRIMARY KEY,
    path BLOB UNIQUE NOT NULL,  -- Under the folder, with / between its parts.
    stamp TEXT NOT NULL,        -- Size and times: while they stand, the file is not read.
    digest BLOB NOT NULL,       -- Of its content, which finds a moved file again.
    scores BLOB NOT NULL,
    neighbours BLOB NOT NULL,   -- In the tag bank.
    embedding BLOB NOT NULL
);
CREATE INDEX by_digest ON photos (digest);
CREATE TABLE examples (tag TEXT NOT NULL, embedding BLOB NOT NULL, UNIQUE (tag, embedding));
COMMIT;
"""


def default_file(folder: Path) -> Path:
    """In the user's data folder, so that a folder of photos is never written to."""
    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    return platformdirs.user_data_path("sos-tf", appauthor=False) / f"{name}.sqlite"


class Store:
    """An open index."""

    def __init__(self, db: sqlite3.Connection, bank: Bank) -> None:
        self.db, self.bank = db, bank

    def setting(self, name: str) -> str | None:
        """A stored setting, if set."""
        row = self.db.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return None if row is None else str(row[0])

    def set(self, name: str, value: str) -> None:
        """Stores a setting."""
        self.db.execute("REPLACE INTO settings VALUES (?, ?)", [name, value])

    def own_tags(self) -> list[str]:
        """The tags that the user has taught."""
        return [tag for (tag,) in self.db.execute("SELECT DISTINCT tag FROM examples ORDER BY tag")]

    def examples(self, tag: str) -> np.ndarray:
        """[examples, width] embeddings of one of the user's tags."""
        rows = self.db.execute("SELECT embedding FROM examples WHERE tag = ?", [tag]).fetchall()
        return self.embeddings([blob for (blob,) in rows])

    def embeddings(self, blobs: list[bytes]) -> np.ndarray:
        """Stored embeddings as float32 [photos, width]."""
        flat = np.frombuffer(b"".join(blobs), EMBEDDING)
        return flat.reshape(-1, self.bank.stored.shape[1]).astype(np.float32)

    def follow_bank(self) -> None:
        """After an upgrade that changed the tag bank, finds neighbours anew from the embeddings."""
        if self.setting("bank") == self.bank.fingerprint:
            return
        with self.db:
            for number, blob in self.db.execute("SELECT id, embedding FROM photos"):
                found = self.bank.neighbours(self.embeddings([blob])).tobytes()
                self.db.execute("UPDATE photos SET neighbours = ? WHERE id = ?", [found, number])
            self.set("bank", self.bank.fingerprint)


@contextlib.contextmanager
def open_store(folder: Path, file: Path | None = None, create: bool = False) -> Iterator[Store]:
    """Opens the index of `folder`, which is in `file` if given."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    file = file or default_file(folder)
    if not (create or file.exists()):
        raise UsageError(f"{folder} has no index yet. Run `sos-tf index` on it first.")
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with contextlib.closing(sqlite3.connect(file, timeout=30)) as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                db.executescript(_SCHEMA)
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
                raise DataError(f"{file} is not an index of sos-tf.")
            if db.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise DataError(f"{file} was written by a newer sos-tf. Upgrade to use it.")
            store = Store(db, Bank.load())
            store.follow_bank()
            yield store
    except sqlite3.Error as error:
        raise DataError(f"Cannot use the index {file}: {error}") from error
