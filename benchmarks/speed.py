"""Times models from file to map, in turn with U2-Netp, on 400 px and 12 MP photos.

python -m benchmarks.speed PHOTO_FOLDER --peer=u2netp.tflite [--model=M ...]
"""

import argparse
import functools
import itertools
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

import sos_tf
from benchmarks.peer import U2Netp
from sos_tf.files import walk_photos
from sos_tf.images import Photo

Task = Callable[[Path], object]
_TURN = 5  # Photos that one contender takes before the next has its turn.


def medians(tasks: dict[str, Task], photos: Sequence[Path]) -> dict[str, float]:
    """Each task's median milliseconds. Taking turns spreads the machine's moods evenly."""
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for first in range(0, len(photos), _TURN):
        for name, task in tasks.items():
            task(photos[first])  # Warms up, and lets the last contender's threads go idle.
            for photo in photos[first : first + _TURN]:
                start = time.perf_counter()
                task(photo)
                times[name].append(1000 * (time.perf_counter() - start))
    return {name: float(np.median(values)) for name, values in times.items()}


def resized(photos: Sequence[Path], size: tuple[int, int], folder: Path) -> list[Path]:
    """JPEG copies at one size."""
    copies = [folder / f"{size[0]}_{number}.jpg" for number in range(len(photos))]
    for photo, copy in zip(photos, copies, strict=True):
        Photo(photo).rgb(size).save(copy, quality=90)
    return copies


def _result(model: sos_tf.Model, name: str, photo: Path) -> object:
    return getattr(model.predict(photo), name)


def main() -> None:
    """Prints a line for each size, model and result."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--peer", type=Path, required=True)
    parser.add_argument("--model", action="append")
    parser.add_argument("--results", default="boxes,saliency,mask")
    parser.add_argument("--threads", type=int, default=2)
    chosen = parser.parse_args()
    tasks: dict[str, Task] = {"U2-Netp": U2Netp(chosen.peer, chosen.threads)}
    for name in chosen.model or ["glance"]:
        model = sos_tf.load(name, threads=chosen.threads)
        for result in chosen.results.split(","):
            tasks[f"{name}, to {result}"] = functools.partial(_result, model, result)
    photos = list(itertools.islice(walk_photos(chosen.photos), 40))
    with tempfile.TemporaryDirectory() as folder:
        for size, number in [((400, 300), 40), ((4000, 3000), 5)]:
            times = medians(tasks, resized(photos[:number], size, Path(folder)))
            for name, ms in times.items():
                print(f"{size[0]}x{size[1]}  {ms:7.1f} ms  {times['U2-Netp'] / ms:5.1f}x  {name}")


if __name__ == "__main__":
    main()
