"""Ranks an index's photos: a query's score is the tag's score times the count's."""

import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sos_tf.outputs import COUNT_LABELS
from sos_tf.search.queries import Query
from sos_tf.search.store import SCORES, Store
from sos_tf.search.tags import NEIGHBOUR, NEIGHBOURS

_CHUNK = 2048
_LIKENESS_POWER = 3  # Makes a cosine fall off about as a share of votes does.


@dataclasses.dataclass(frozen=True)
class Hit:
    """A photo that matches."""

    path: Path
    score: float
    count: int  # The likeliest.


def ranked(
    store: Store, folder: Path, query: Query, like: np.ndarray | None = None
) -> Iterator[Hit]:
    """The photos that still exist, best first. `like`, an embedding, stands in for the tag."""
    examples = store.examples(query.tag or "") if like is None else like[None]
    column = "embedding" if len(examples) else "NULL"
    cursor = store.db.execute(f"SELECT id, scores, neighbours, {column} FROM photos")
    numbers, matches = [np.zeros(0, int)], [np.zeros(0, np.float32)]
    while rows := cursor.fetchmany(_CHUNK):  # Only a number and a score are kept of each photo.
        ids, scores, neighbours, embeddings = zip(*rows, strict=True)
        counts = np.frombuffer(b"".join(scores), SCORES).reshape(-1, len(COUNT_LABELS))
        match = counts[:, query.counts].sum(axis=1)
        own = store.embeddings(list(embeddings)) @ examples.T if len(examples) else None
        if like is not None and own is not None:
            match *= own[:, 0].clip(0, 1) ** _LIKENESS_POWER
        elif query.tag:
            near = np.frombuffer(b"".join(neighbours), NEIGHBOUR).reshape(-1, NEIGHBOURS)
            match *= store.bank.scores(query.tag, near, own)
        numbers.append(np.array(ids))
        matches.append(match)
    number, match = np.concatenate(numbers), np.concatenate(matches)
    for index in np.argsort(-match, kind="stable")[: np.count_nonzero(match)]:
        found = "SELECT path, scores FROM photos WHERE id = ?"
        for name, blob in store.db.execute(found, [int(number[index])]).fetchall():
            if (path := folder / os.fsdecode(name)).exists():
                yield Hit(path, float(match[index]), int(np.frombuffer(blob, SCORES).argmax()))
