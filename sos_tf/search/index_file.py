"""The SQLite file of one folder's index: its tables, its versions, and looks into any of them."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sos_tf.core.errors import DataError

FORMAT_VERSION = 2
GLANCE = "glance"  # The space of the tag bank and of users' examples.
VECTOR = np.dtype("<f2")
_APPLICATION = 0x534F5354  # "SOST"
_SAMPLE = 32

_LASTING_TABLES = """
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE examples (tag TEXT NOT NULL, embedding BLOB NOT NULL, UNIQUE (tag, embedding));
"""
_PHOTO_TABLES = f"""
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE contents (          -- What is known of a photo, whichever files hold it.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB UNIQUE NOT NULL,
    model TEXT NOT NULL,         -- The fingerprint of what counted it, or '' to have it done anew.
    scores BLOB NOT NULL,
    neighbours BLOB NOT NULL     -- In the tag bank.
);
CREATE TABLE embeddings (
    space TEXT NOT NULL,
    content INTEGER NOT NULL,
    vector BLOB NOT NULL,
    UNIQUE (space, content)
);
CREATE TABLE files (
    path BLOB PRIMARY KEY,       -- Under the root, with / between its parts.
    stamp TEXT NOT NULL,         -- Size and times: while they stand, the file is not read.
    content INTEGER NOT NULL,
    gone REAL                    -- Since when it has not been seen.
) WITHOUT ROWID;
CREATE INDEX by_content ON files (content, gone);
"""
_FROM_VERSION_1 = f"""
INSERT OR IGNORE INTO contents SELECT id, digest,
    (SELECT value FROM settings WHERE name = 'model'), scores, neighbours FROM photos;
INSERT INTO embeddings SELECT '{GLANCE}', id, embedding FROM photos JOIN contents USING (id);
INSERT INTO files SELECT path, stamp, contents.id, NULL FROM photos JOIN contents USING (digest);
DROP TABLE photos;
"""
_UPGRADES = {0: _LASTING_TABLES + _PHOTO_TABLES, 1: _PHOTO_TABLES + _FROM_VERSION_1}


class Summary(NamedTuple):
    """Enough of an index to tell which folder it belongs to."""

    roots: list[Path]  # Where the folder has been, the latest first. Version 1 does not say.
    sample: dict[bytes, bytes]  # The digests of a few paths.
    gone: dict[bytes, bytes]  # Likewise, of photos that have lately gone.
    is_vacant: bool  # It has neither photos nor tags.


def roots_of(db: sqlite3.Connection) -> list[Path]:
    """Where the folder has been, the latest first."""
    rows = db.execute("SELECT value FROM settings WHERE name = 'roots'")
    return [Path(os.fsdecode(root)) for (joined,) in rows for root in joined.split(b"\0")]


@contextlib.contextmanager
def _connected(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        with contextlib.closing(sqlite3.connect(file, timeout=60)) as db:
            yield db
    except sqlite3.Error as error:
        raise DataError(f"Cannot use the index {file}: {error}") from error


def _version(db: sqlite3.Connection, file: Path) -> int:
    """0 for an empty file."""
    if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
        return 0
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
        raise DataError(f"{file} is not an index of sos-tf.")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
        raise DataError(f"{file} was written by a newer sos-tf. Upgrade to use it.")
    return int(version)


def summary(file: Path) -> Summary:
    """Looks into a file of any version, without upgrading it."""
    if not file.exists():
        return Summary([], {}, {}, True)
    with _connected(file) as db:
        if not (version := _version(db, file)):
            return Summary([], {}, {}, True)
        # In the order of their digests, photos come from all over the folder.
        query = f"SELECT path, digest FROM {{}} ORDER BY digest LIMIT {_SAMPLE}"
        if version == 1:
            sample, gone = dict(db.execute(query.format("photos"))), {}
        else:
            listed = "contents CROSS JOIN files ON id = content WHERE gone IS "
            sample, gone = (
                dict(db.execute(query.format(listed + x))) for x in ("NULL", "NOT NULL")
            )
        has_tags = db.execute("SELECT 1 FROM examples").fetchone()
        return Summary(roots_of(db), sample, gone, not (sample or gone or has_tags))


def tags_in(file: Path) -> dict[str, list[np.ndarray]]:
    """The examples of each tag in a file of any version, without upgrading it."""
    tags: dict[str, list[np.ndarray]] = {}
    if not summary(file).is_vacant:
        with _connected(file) as db:
            for tag, blob in db.execute("SELECT tag, embedding FROM examples"):
                tags.setdefault(tag, []).append(np.frombuffer(blob, VECTOR))
    return tags


def copy_index(file: Path, copy: Path) -> None:
    """Copies an index whole or not at all, even while it is in use."""
    with _connected(file) as source, _connected(copy) as target:
        source.backup(target)


@contextlib.contextmanager
def opened(file: Path, reads_only: bool) -> Iterator[sqlite3.Connection]:
    """Opens an index, having made it or brought it to this format if need be.

    A caller that `reads_only` gets a temporary copy of an index that cannot be written.
    """
    file.parent.mkdir(parents=True, exist_ok=True)
    with _connected(file) as db, contextlib.closing(sqlite3.connect("")) as temporary:
        # SQLite keeps its journal beside the file.
        if reads_only and not all(os.access(x, os.W_OK) for x in (file, file.resolve().parent)):
            db.backup(temporary)
            db = temporary
        if _version(db, file) < FORMAT_VERSION:
            with db:
                db.execute("BEGIN IMMEDIATE")  # Another process may have got there first.
                for statement in _UPGRADES.get(_version(db, file), "").split(";"):
                    db.execute(statement)
        yield db
