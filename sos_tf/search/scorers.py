"""Ways to tell how well photos show what a query names, each in one embedding space."""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from sos_tf.search import index_models
from sos_tf.search.store import GLANCE, Store
from sos_tf.search.tags import example_votes

# These were chosen on the SOS subset's training split and on SUN scenes outside the benchmark.
_LEAST_VOTES = 0.1
_LEAST_SIMILARITY, _SIMILARITY_POWER = 0.35, 3  # The power makes a cosine fall off as votes do.
_PROMPT = "this is a photo of {}"
# SigLIP's odds are those of an exact caption. Words that merely fit a photo get far less.
_EVEN_LOGIT, _LEAST_LOGIT, _TEMPERATURE = -4.0, -7.0, 3.0
_LEAST_WITH_TAG = 0.12  # A logit of -10.


class Scores(NamedTuple):
    """For each photo that was asked about."""

    values: np.ndarray  # In 0..1.
    matches: np.ndarray  # Whether that is good enough to show.


class Scorer(Protocol):
    """Scores photos, which are given by their sorted numbers in the index."""

    def __call__(self, store: Store, photos: np.ndarray) -> Scores: ...


def gather_scan(
    photos: np.ndarray, chunks: Iterable[tuple[np.ndarray, np.ndarray]], out: np.ndarray
) -> np.ndarray:
    """Fills `out`, [photos, ...], with what a scan of the index gives for these photos."""
    for numbers, values in chunks if len(photos) else ():
        rows = np.searchsorted(photos, numbers).clip(max=len(photos) - 1)
        wanted = photos[rows] == numbers
        out[rows[wanted]] = values[wanted]
    return out


def _cosines(store: Store, photos: np.ndarray, space: str, vector: np.ndarray) -> np.ndarray:
    chunks = ((numbers, rows @ vector) for numbers, rows in store.scan_embeddings(space))
    return gather_scan(photos, chunks, np.full(len(photos), -1.0))


@dataclasses.dataclass(frozen=True)
class Tag:
    """The share of votes for a bundled noun or a user's tag."""

    tag: str

    def __call__(self, store: Store, photos: np.ndarray) -> Scores:
        own = np.zeros(len(photos), np.float32)
        if (examples := store.examples(self.tag)) is not None:
            scan = store.scan_embeddings(GLANCE)
            gather_scan(photos, ((n, example_votes(rows @ examples.T)) for n, rows in scan), own)
        ballots = ((n, store.bank.votes(self.tag, near)) for n, near in store.scan_neighbours())
        agreeing, cast = gather_scan(photos, ballots, np.tile([0.0, 1.0], (len(photos), 1))).T
        shares = (agreeing + own) / (cast + own)
        return Scores(shares, shares >= _LEAST_VOTES)


@dataclasses.dataclass(frozen=True)
class Similarity:
    """Closeness to an example photo's embedding."""

    embedding: np.ndarray

    def __call__(self, store: Store, photos: np.ndarray) -> Scores:
        cosines = _cosines(store, photos, GLANCE, self.embedding).clip(0, 1)
        return Scores(cosines**_SIMILARITY_POWER, cosines >= _LEAST_SIMILARITY)


@dataclasses.dataclass(frozen=True)
class Words:
    """How well any text describes the photo, by the index's text model."""

    text: str

    def __call__(self, store: Store, photos: np.ndarray) -> Scores:
        model = index_models.text_model(store)
        vector = model.embed_text(_PROMPT.format(self.text))
        logits = model.logits(_cosines(store, photos, index_models.text_space(store), vector))
        values = (1 + np.tanh((logits - _EVEN_LOGIT) / _TEMPERATURE / 2)) / 2  # The sigmoid.
        return Scores(values, logits >= _LEAST_LOGIT)


@dataclasses.dataclass(frozen=True)
class Subcategory:
    """Words for one kind of a tag. They alone rank, but less is asked of them where it agrees."""

    tag: Tag
    words: Words

    def __call__(self, store: Store, photos: np.ndarray) -> Scores:
        values, matches = self.words(store, photos)
        backed = self.tag(store, photos).matches & (values >= _LEAST_WITH_TAG)
        return Scores(values, matches | backed)
