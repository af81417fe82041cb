"""Which example comes when. The whole order follows from the seed, so a run can resume anywhere."""

import zlib

import numpy as np


def epochs(weights: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Indices in shuffled passes, each of which holds every index in proportion to its weight."""
    size = len(weights)
    edges = np.cumsum(weights * (size / weights.sum()))
    passes = []
    for _ in range(draws // size + 1):
        order = rng.permutation(size)
        passes.append(
            np.searchsorted(edges, order + rng.uniform(1e-6, 1 - 1e-6)).clip(max=size - 1)
        )
    return np.concatenate(passes)[:draws]


def count_weights(counts: np.ndarray, balance: float) -> np.ndarray:
    """Weights that keep the counts' frequencies at `balance` 0, and even them out at 1."""
    return np.bincount(counts)[counts] ** -float(balance)


def plan(
    mix: dict[str, float], weights: dict[str, np.ndarray], draws: int, rng: np.random.Generator
) -> np.ndarray:
    """[draws, 3] rows of a source's place in `mix`, an index into that source, and a seed."""
    shares = np.array(list(mix.values()))
    sources = rng.choice(len(mix), draws, p=shares / shares.sum())
    indices = np.zeros(draws, int)
    for number, name in enumerate(mix):
        chosen = sources == number
        indices[chosen] = epochs(weights[name], int(chosen.sum()), rng)
    return np.stack([sources, indices, rng.integers(2**31, size=draws)], axis=1).astype(np.int32)


def folds(names: list[str], counts: list[int | None], number: int) -> np.ndarray:
    """A fold for each photo, even within each count, and the same for every seed."""
    hashes = [zlib.crc32(name.encode()) for name in names]
    order = np.lexsort((hashes, [count or 0 for count in counts]))
    return np.argsort(order) % number
