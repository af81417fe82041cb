"""Times whole processes: one photo, large folders, indexing and search.

python -m benchmarks.scale PHOTO_FOLDER [PHOTOS=10000]
"""

import itertools
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from sos_tf.files import walk_photos
from sos_tf.images import Photo, encode

_SIZES = [(4000, 3000), *[(400, 300), (375, 500), (1024, 768)] * 13]
_INDEXED = 100_000
# A child's peak memory starts at its parent's, so a small process in between measures it.
_MEASURE = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"
)


def timed(label: str, *arguments: object) -> None:
    """Prints the time and peak memory of a `sos-tf` process."""
    command = [Path(sys.executable).with_name("sos-tf"), *map(str, arguments)]
    start = time.perf_counter()
    megabytes = int(subprocess.check_output([sys.executable, "-S", "-c", _MEASURE, *command]))  # type: ignore[list-item]
    print(f"{time.perf_counter() - start:7.2f} s  {megabytes:4} MB  {label}", flush=True)


def main(source: str, number: str = "10000") -> None:
    """The folder holds links to 40 photos of mixed sizes, one in 40 of them 12 MP."""
    with tempfile.TemporaryDirectory() as name:
        root, total = Path(name), int(number)
        folder, index = root / "photos", f"--index={root / 'index.sqlite'}"
        for part in range(10):
            (folder / str(part)).mkdir(parents=True)
        originals = [root / f"{i}.jpg" for i in range(len(_SIZES))]
        for path, size, photo in zip(originals, _SIZES, itertools.cycle(walk_photos(Path(source)))):
            path.write_bytes(encode(Photo(photo).rgb(size), "JPEG", quality=90))

        def link(numbers: range) -> None:
            for i in numbers:
                os.link(originals[i % len(originals)], folder / str(i * 10 // total) / f"{i}.jpg")

        link(range(total // 10))
        timed("--help", "predict", "--help")
        timed("predict, one 400 px photo", "predict", originals[1])
        timed("predict, one 12 MP photo", "predict", originals[0])
        timed(
            "cut out one 12 MP photo",
            "predict",
            originals[0],
            "--save=cutout",
            f"--output_dir={root}",
        )
        timed(f"predict, {total // 10} photos", "predict", folder)
        timed(f"index {total // 10} photos", "index", folder, index)
        link(range(total // 10, total))
        timed(f"predict, {total} photos", "predict", folder)
        timed("index the added copies", "index", folder, index)
        timed(f"index {total} unchanged photos", "index", folder, index)
        with sqlite3.connect(root / "index.sqlite") as db:  # More rows, under other spellings.
            for copy in range(1, _INDEXED // total):
                db.execute(
                    "INSERT INTO photos SELECT NULL, CAST(? || path AS BLOB), stamp, digest,"
                    " scores, neighbours, embedding FROM photos ORDER BY id LIMIT ?",
                    ["./" * copy, total],
                )
        timed(f"search {_INDEXED} photos", "search", "two dogs", folder, index)
        timed("the same by example", "search", "two", folder, index, f"--like={originals[1]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
