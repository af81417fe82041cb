"""Milliseconds a photo for each signature of SavedModels, alone and in a request of eight.

python -m benchmarks.signatures exports/sos/1... --photos=FOLDER [--number=10]
"""

import argparse
import functools
import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.material import SIZES, camera_jpeg
from benchmarks.timing import figure, medians, row, table
from sos_tf.core.extras import need_tensorflow
from sos_tf.core.files import walk_photos

_REQUESTS = (("400 px", 1), ("400 px", 8), ("12 MP", 1))
_SIGNATURES = ("counts", "serving_default", "cutout")


def main() -> None:
    """Prints a table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", nargs="+")
    parser.add_argument("--photos", type=Path, required=True)
    parser.add_argument("--number", type=int, default=10)
    chosen = parser.parse_args()
    need_tensorflow("Timing a SavedModel")
    import tensorflow as tf

    def ask(signature: Callable[..., object], batch: int, photo: Path) -> object:
        return signature(tf.constant([photo.read_bytes()] * batch))

    models = {folder: tf.saved_model.load(folder) for folder in chosen.exports}
    signatures = {
        (folder, name): model.signatures[name]
        for folder, model in models.items()
        for name in _SIGNATURES
        if name in model.signatures
    }
    sources, columns = list(itertools.islice(walk_photos(chosen.photos), chosen.number)), []
    with tempfile.TemporaryDirectory() as folder:
        photos = [Path(folder) / f"{number}.jpg" for number in range(len(sources))]
        for size, batch in _REQUESTS:
            for photo, source in zip(photos, sources, strict=True):
                photo.write_bytes(camera_jpeg(source, SIZES[size]))
            tasks = {key: functools.partial(ask, own, batch) for key, own in signatures.items()}
            columns.append({key: ms / batch for key, ms in medians(tasks, photos).items()})
    headings = (f"{size}, {batch} a request" for size, batch in _REQUESTS)
    table("Milliseconds a photo", "Export", "Signature", *headings)
    for key in signatures:
        row(*key, *(figure(column[key]) for column in columns))


if __name__ == "__main__":
    main()
