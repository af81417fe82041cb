"""The time to a refined mask, beside U2-Netp's to a map, and the whole `sos-tf cutout` at 12 MP.

python -m benchmarks.cutout_speed FOLDER_WITH_IMAGES_AND_MASKS --peer=u2netp.tflite
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import sos_tf
from benchmarks.material import Material
from benchmarks.peer import U2Netp
from benchmarks.timing import SOS_TF, Task, figure, medians, process, row, table
from sos_tf.runtimes.base import default_threads

_PHOTOS = {"400 px": 40, "12 MP": 5}


def main() -> None:
    """Prints the medians."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--peer", type=Path, required=True, help="U2-Netp as a .tflite file")
    chosen, model = parser.parse_args(), sos_tf.load()
    tasks: dict[str, Task] = {
        "peer": U2Netp(chosen.peer, default_threads()),
        "ours": lambda photo: model.predict(photo).mask,
    }
    with tempfile.TemporaryDirectory() as scratch:
        material = Material(chosen.data, Path(scratch))
        photos = {size: sorted(material.resized(size, n).iterdir()) for size, n in _PHOTOS.items()}
        table("Median ms from a file", "Photo", "`glance`, to the mask", "U2-Netp, to its map")
        for size, files in photos.items():
            peer, ours = medians(tasks, files).values()
            row(size, f"{figure(ours)} ({peer / ours:.1f}x)", figure(peer))
        out = Path(scratch) / "out.png"
        runs = [process(SOS_TF, "cutout", file, out, "--overwrite") for file in photos["12 MP"]]
        table("`sos-tf cutout`, a 12 MP JPEG to a PNG", "Median seconds", "Peak MB")
        row(f"{np.median([x.seconds for x in runs]):.2f}", max(x.megabytes for x in runs))


if __name__ == "__main__":
    main()
