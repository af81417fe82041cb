"""Ways to tell how well photos show what a query names, each in one embedding space."""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from sos_tf.search import index_models
from sos_tf.search.index_file import GLANCE
from sos_tf.search.store import Store
from sos_tf.search.tags import example_votes

# These were chosen on the SOS subset's training split and on SUN scenes outside the benchmark.
_LEAST_VOTES = 0.1
_LEAST_SIMILARITY, _SIMILARITY_POWER = 0.35, 3  # The power makes a cosine fall off as votes do.
_PROMPT = "this is a photo of {}"
# SigLIP's odds are those of an exact caption. Words that merely fit a photo get far less.
_EVEN_LOGIT, _LEAST_LOGIT, _TEMPERATURE = -4.0, -7.0, 3.0
_LEAST_WITH_TAG = 0.12  # A logit of -10.
# What is ruled out is seldom a photo's main object, so far less is taken as a sign of it.
_TRACE_OF_VOTES, _TRACE_OF_GAIN = 0.015, -0.5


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


def _logits(store: Store, photos: np.ndarray, text: str) -> np.ndarray:
    model = index_models.text_model(store)
    vector = model.embed_text(_PROMPT.format(text))
    return model.logits(_cosines(store, photos, index_models.text_space(store), vector))


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.asarray((1 + np.tanh(logits / 2)) / 2)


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
        logits = _logits(store, photos, self.text)
        return Scores(_sigmoid((logits - _EVEN_LOGIT) / _TEMPERATURE), logits >= _LEAST_LOGIT)


@dataclasses.dataclass(frozen=True)
class Subcategory:
    """Words for one kind of a tag. They alone rank, but less is asked of them where it agrees."""

    tag: Tag
    words: Words

    def __call__(self, store: Store, photos: np.ndarray) -> Scores:
        values, matches = self.words(store, photos)
        backed = self.tag(store, photos).matches & (values >= _LEAST_WITH_TAG)
        return Scores(values, matches | backed)


@dataclasses.dataclass(frozen=True)
class Without:
    """The photos that another scorer does not match."""

    scorer: Scorer

    def __call__(self, store: Store, photos: np.ndarray) -> Scores:
        values, matches = self.scorer(store, photos)
        return Scores(1 - values, ~matches)


@dataclasses.dataclass(frozen=True)
class WithoutTrace:
    """The photos with hardly a vote for a tag. Those with room for a second object rank lower."""

    tag: Tag

    def __call__(self, store: Store, photos: np.ndarray) -> Scores:
        scan = ((numbers, rows[:, 2:].sum(axis=1)) for numbers, rows in store.scan_scores())
        several = gather_scan(photos, scan, np.zeros(len(photos)))
        return Scores(1 - several / 2, self.tag(store, photos).values < _TRACE_OF_VOTES)


@dataclasses.dataclass(frozen=True)
class WithoutWords:
    """The photos that "a horse" describes better than "a horse with a rider" does.

    The text model knows no "without", and "a rider" alone is a poor caption for either photo.
    """

    wanted: str
    excluded: str

    def __call__(self, store: Store, photos: np.ndarray) -> Scores:
        if not self.wanted:
            values = Words(self.excluded)(store, photos).values
            return Scores(1 - values, values < _LEAST_WITH_TAG)
        both = _logits(store, photos, f"{self.wanted} with {self.excluded}")
        gain = both - _logits(store, photos, self.wanted)
        return Scores(_sigmoid(-gain), gain < _TRACE_OF_GAIN)
