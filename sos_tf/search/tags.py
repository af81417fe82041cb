"""Tags by nearest-neighbour voting in the model's embedding."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sos_tf.core.locations import BUNDLED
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


def example_votes(similarities: np.ndarray) -> np.ndarray:
    """[photos]: the weight that a tag's examples add, from [photos, examples] similarities."""
    return np.asarray(_votes(similarities).sum(axis=1))


@dataclasses.dataclass(frozen=True)
class Bank:
    """Labelled points in the embedding, each the mean of a few photos."""

    stored: np.ndarray  # int8 [entries, width]
    labels: np.ndarray  # An ImageNet synset, a VOC category or "scene" for each.
    probe: np.ndarray

    @classmethod
    def load(cls, file: Path | None = None) -> Bank:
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

    def votes(self, tag: str, neighbours: np.ndarray) -> np.ndarray:
        """[photos, 2]: the weight of each photo's votes for `tag`, and of all its votes."""
        votes = _votes(neighbours["similarity"])
        agreeing = (votes * self._showing(tag)[neighbours["entry"]]).sum(axis=1)
        return np.stack([agreeing, votes.sum(axis=1) + _votes(_UNKNOWN)], axis=1)

    @functools.cached_property
    def _showing(self) -> Callable[[str], np.ndarray]:
        """Which entries show a tag."""
        labels, entries = np.unique(self.labels, return_inverse=True)

        @functools.cache
        def showing(tag: str) -> np.ndarray:
            known = tag in vocabulary.nouns()
            return np.array([known and vocabulary.shows(tag, x) for x in labels.tolist()])[entries]

        return showing
