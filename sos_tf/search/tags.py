"""Tags by nearest-neighbour voting in the model's embedding."""

import dataclasses
import functools
import hashlib
from pathlib import Path

import numpy as np

from sos_tf.locations import BUNDLED
from sos_tf.search import vocabulary

BANK = BUNDLED / "tags.npz"
PROBE = BUNDLED / "examples" / "cat.jpg"  # Its embedding tells whether a model fits the bank.
NEIGHBOURS = 24
NEIGHBOUR = np.dtype([("entry", "<u2"), ("similarity", "<f2")])
_TEMPERATURE = 0.06
# A vote for nothing at this similarity, so that a photo unlike all that is known gets no tag.
_UNKNOWN = 0.3


def _votes(similarities: np.ndarray | float) -> np.ndarray:
    return np.exp((np.asarray(similarities, np.float32) - 1) / _TEMPERATURE)


@dataclasses.dataclass(frozen=True)
class Bank:
    """Labelled points in the embedding, each the mean of a few photos."""

    stored: np.ndarray  # int8 [entries, width]
    labels: np.ndarray  # An ImageNet synset, a VOC category or "scene" for each.
    probe: np.ndarray

    @classmethod
    def load(cls, file: Path | None = None) -> "Bank":
        """Reads a bank; by default the bundled one."""
        with np.load(file or BANK) as arrays:
            return cls(arrays["stored"], arrays["labels"], arrays["probe"])

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with the entries, which an index refers to by number."""
        return hashlib.sha256(self.stored.tobytes()).hexdigest()[:16]

    @functools.cached_property
    def _points(self) -> np.ndarray:
        points = self.stored.astype(np.float32)
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    def neighbours(self, embeddings: np.ndarray) -> np.ndarray:
        """[photos, NEIGHBOURS] of NEIGHBOUR: all that a query needs to know of a photo."""
        # Not a matrix product, whose BLAS threads would spin beside the network's.
        similarities = np.einsum("pw,ew->pe", embeddings.astype(np.float32), self._points)
        entries = np.argpartition(-similarities, NEIGHBOURS)[:, :NEIGHBOURS]
        found = np.empty(entries.shape, NEIGHBOUR)
        found["entry"], found["similarity"] = entries, np.take_along_axis(similarities, entries, 1)
        return found

    def scores(self, tag: str, neighbours: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
        """Each photo's share of votes for `tag`.

        `own` is [photos, examples]: similarities to a user's examples, which vote for it too.
        """
        labels, entries = np.unique(self.labels, return_inverse=True)
        known = tag in vocabulary.nouns()
        agrees = np.array([known and vocabulary.shows(tag, label) for label in labels.tolist()])
        votes = _votes(neighbours["similarity"])
        added = 0 if own is None else _votes(own).sum(axis=1)
        cast = (votes * agrees[entries][neighbours["entry"]]).sum(axis=1) + added
        return np.asarray(cast / (votes.sum(axis=1) + added + _votes(_UNKNOWN)))
