"""Approximate nearest neighbours by a random projection forest, in near-linear time."""

from collections.abc import Iterator

import numpy as np

_TREES, _LEAF = 16, 512


def near_pairs(vectors: np.ndarray, least: float, each: int) -> np.ndarray:
    """int [pairs, 2]: each unit vector with its `each` nearest, if their cosine is `least` or more.

    A pair comes once, the lower row first. Up to _LEAF vectors, the search is exact.
    """
    rows = np.flatnonzero(vectors.any(axis=1))
    nearest = np.zeros((len(vectors), each), int)
    cosines = np.full((len(vectors), each), -np.inf, np.float32)
    random = np.random.default_rng(0)
    for _ in range(_TREES if len(rows) > _LEAF else int(len(rows) > 1)):
        for leaf in _leaves(vectors, rows, random):
            among = cosines_among(vectors[leaf])
            np.fill_diagonal(among, -np.inf)
            # Those that an earlier tree found must not be counted twice.
            places = np.searchsorted(leaf, nearest[leaf]).clip(max=len(leaf) - 1)
            earlier = np.where(leaf[places] == nearest[leaf], -np.inf, cosines[leaf])
            among = np.hstack([among, earlier])
            others = np.hstack([np.broadcast_to(leaf, (len(leaf), len(leaf))), nearest[leaf]])
            for rank in range(each):
                best = np.arange(len(leaf)), among.argmax(axis=1)
                nearest[leaf, rank], cosines[leaf, rank] = others[best], among[best]
                among[best] = -np.inf
    row, column = np.nonzero(cosines >= least)
    return np.unique(np.sort(np.stack([row, nearest[row, column]], axis=1), axis=1), axis=0)


def cosines_among(vectors: np.ndarray) -> np.ndarray:
    """[vectors, vectors]: where the work of the search lies."""
    return np.asarray(vectors @ vectors.T)


def _leaves(
    vectors: np.ndarray, rows: np.ndarray, random: np.random.Generator
) -> Iterator[np.ndarray]:
    """Halves the rows along the line through two of them, until few are left."""
    if len(rows) <= _LEAF:
        yield np.sort(rows)
        return
    first, second = vectors[random.choice(rows, 2, replace=False)]
    for half in np.array_split(rows[np.argsort(vectors[rows] @ (first - second))], 2):
        yield from _leaves(vectors, half, random)
