"""What `sos-tf duplicates` finds and wrongly groups, and how its work grows.

python -m benchmarks.duplicates PHOTOS [NUMBER]
"""

import itertools
import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image

from benchmarks.duplicate_cases import COPIES, LOOKALIKES, Pair, jpeg
from benchmarks.timing import SOS_TF, process, row, table
from sos_tf.core.files import walk_photos
from sos_tf.images import Photo, fit_within
from sos_tf.search.duplicates import neighbours


def grouped(pairs: Sequence[Pair]) -> int:
    """How many pairs share a group, when all of them lie in one folder."""
    with tempfile.TemporaryDirectory() as scratch:
        for number, pair in enumerate(pairs):
            for side, image in zip("ab", pair, strict=True):
                image.save(Path(scratch, f"{number}{side}.png"), compress_level=1)
        done = process(SOS_TF, "duplicates", scratch, f"--index={scratch}/i.db", "--format=jsonl")
    rows = [json.loads(line) for line in done.output.splitlines() if line.startswith("{")]
    groups = [{Path(photo["path"]).stem for photo in each["photos"]} for each in rows]
    return sum({f"{n}a", f"{n}b"} <= group for n in range(len(pairs)) for group in groups)


def neighbour_work(photos: int, width: int = 384) -> tuple[int, float]:
    """The cosines taken among made-up embeddings, and the share of the planted copies found.

    They lie in clusters, as photos of one subject do. A tenth are copies, at a cosine of 0.9.
    """
    random, copies = np.random.default_rng(0), photos // 10

    def near(centres: np.ndarray, cosine: float) -> np.ndarray:
        noise = (
            random.standard_normal(centres.shape, np.float32) * ((cosine**-2 - 1) / width) ** 0.5
        )
        return np.asarray(
            (centres + noise) / np.linalg.norm(centres + noise, axis=1, keepdims=True)
        )

    subjects = near(np.zeros((200, width), np.float32), 0.5)
    vectors = near(subjects[random.integers(200, size=photos)], 0.7)
    vectors[-copies:] = near(vectors[:copies], 0.9)
    sizes, cosines = [], neighbours.cosines_among

    def counted(leaf: np.ndarray) -> np.ndarray:
        sizes.append(len(leaf) ** 2)
        return cosines(leaf)

    with mock.patch.object(neighbours, "cosines_among", counted):
        first, second = neighbours.near_pairs(vectors, least=0.7, each=4).T
    return sum(sizes), float(np.sum(second - first == photos - copies) / copies)


def main(folder: str, number: str = "20") -> None:
    """Prints three tables."""
    photos: list[Image.Image] = []
    for path in itertools.islice(walk_photos(Path(folder)), int(number)):
        photo = Photo(path)
        photos.append(photo.rgb(fit_within(photo.size, 1024)))
    table("Copies", "Copy", f"Found of {len(photos)}")
    for kind, copy in COPIES.items():
        row(kind, grouped([(photo, copy(photo)) for photo in photos]))
    table("Lookalikes, as JPEG", "Pair", f"Grouped of {len(photos)}")
    for kind, make in LOOKALIKES.items():
        pairs = itertools.starmap(make, enumerate(photos))
        row(kind, grouped([(jpeg(first, 80), jpeg(second, 80)) for first, second in pairs]))
    table("Neighbours", "Photos", "Cosines for each photo", "Copies proposed")
    for size in (1000, 10_000, 100_000):
        work, recall = neighbour_work(size)
        row(f"{size:,}", f"{work // size:,}", f"{recall:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
