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
    cursor = store.db.execute(f"SELECT path, scores, neighbours, {column} FROM photos")
    paths: list[bytes] = []
    score_blobs: list[bytes] = []
    neighbour_blobs: list[bytes] = []
    similarities = []
    while rows := cursor.fetchmany(_CHUNK):
        names, scores, neighbours, embeddings = zip(*rows, strict=True)
        paths += names
        score_blobs += scores
        neighbour_blobs += neighbours
        if len(examples):
            similarities.append(store.embeddings(list(embeddings)) @ examples.T)
    if not paths:
        return
    counts = np.frombuffer(b"".join(score_blobs), SCORES).reshape(-1, len(COUNT_LABELS))
    matches = counts[:, query.counts].sum(axis=1)
    own = np.concatenate(similarities) if similarities else None
    if like is not None and own is not None:
        matches *= own[:, 0].clip(0, 1) ** _LIKENESS_POWER
    elif query.tag:
        near = np.frombuffer(b"".join(neighbour_blobs), NEIGHBOUR).reshape(-1, NEIGHBOURS)
        matches *= store.bank.scores(query.tag, near, own)
    for index in np.argsort(-matches, kind="stable")[: np.count_nonzero(matches)]:
        if (path := folder / os.fsdecode(paths[index])).exists():
            yield Hit(path, float(matches[index]), int(counts[index].argmax()))
