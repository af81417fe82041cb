"""Ranks an index's photos: a query's score is its words' score times its count's."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sos_tf.core.outputs import COUNT_LABELS
from sos_tf.search import index_models
from sos_tf.search.library import Library
from sos_tf.search.queries import Query, is_approximate_match
from sos_tf.search.scorers import (
    Scorer,
    Subcategory,
    Tag,
    Without,
    WithoutTrace,
    WithoutWords,
    Words,
    gather_scan,
)
from sos_tf.search.store import Store

_LEAST_COUNT = 0.1  # A photo in which the number asked for is less likely is no match.


@dataclasses.dataclass(frozen=True)
class Hit:
    """A photo that matches."""

    path: Path
    score: float
    count: int  # The likeliest.


def scorers_for(store: Store, query: Query) -> list[Scorer]:
    """A tag knows a photo's main object and the text model all else in it, so both have a say.

    A user's own tag means what their examples show, and nothing else.
    """
    if not (query.words and index_models.text_space(store)) or query.tag in store.own_tags():
        return [Tag(query.tag)] if query.tag else []
    if not query.tag:
        return [Words(query.words)]
    tag, words = Tag(query.tag), Words(query.words)
    return [Subcategory(tag, words)] if is_approximate_match(query.words) else [tag, words]


def filters_for(store: Store, query: Query, excluded: Query) -> list[Scorer]:
    """What rules one thing out of a query's photos. Nothing, if that needs a text model."""
    if excluded.tag and excluded.tag in store.own_tags():
        return [Without(Tag(excluded.tag))]
    is_near = is_approximate_match(excluded.words)
    if not index_models.text_space(store):
        # The bank cannot tell "people without children" from no people at all.
        is_told_apart = not (is_near and excluded.tag == query.tag)
        return [WithoutTrace(Tag(excluded.tag))] if excluded.tag and is_told_apart else []
    wanted = "" if query.tag in store.own_tags() else query.words
    filters: list[Scorer] = [WithoutWords(wanted, excluded.words)]
    if excluded.tag and not is_near:
        filters.append((Without if wanted else WithoutTrace)(Tag(excluded.tag)))
    return filters


def ranked(
    library: Library,
    counts: Sequence[int],
    scorers: Sequence[Scorer],
    filters: Sequence[Scorer] = (),
) -> Iterator[Hit]:
    """The photos that match any scorer and every filter, best first. The scorers' mean is taken."""
    store = library.store
    photos = store.contents_under(library.under)
    chances = gather_scan(photos, store.scan_scores(), np.zeros((len(photos), len(COUNT_LABELS))))
    scores = chances[:, list(counts)].sum(axis=1).clip(max=1)
    matches = scores >= _LEAST_COUNT
    if results := [scorer(store, photos) for scorer in scorers]:
        scores *= np.mean([result.values for result in results], axis=0)
        matches &= np.any([result.matches for result in results], axis=0)
    for result in (each(store, photos) for each in filters):
        scores *= result.values
        matches &= result.matches
    order = np.argsort(-scores, kind="stable")
    for row in order[matches[order]]:
        for path in library.paths(int(photos[row])):
            yield Hit(path, float(scores[row]), int(chances[row].argmax()))
