"""Times every model, interface and job, beside the peers, and prints the tables in Markdown.

python -m benchmarks DATA --peer=u2netp.tflite [--small_peer=admnet.onnx] [--model=RUN ...]

DATA holds images/ and masks/, such as DUTS-TR's, with ten times --photos photos or more.
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks import folders, jobs, latency, training
from benchmarks.interfaces import PEER, SMALL_PEER, exported
from benchmarks.material import Material
from sos_tf.core.locations import bundled_models

_PARTS = ("latency", "folders", "jobs", "training")


def main() -> None:
    """Runs the chosen parts in turn."""
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("data", type=Path)
    add("--peer", type=Path, required=True, help="U2-Netp as a .tflite file")
    add("--small_peer", type=Path, help="ADMNet as an .onnx file")
    add("--model", action="append", default=[], help="a run folder to time beside the bundled ones")
    add("--googlenet", default="", help="GoogLeNet's weights, in place of a download")
    add("--photos", type=int, default=200, help="the usual size of a job")
    add("--only", nargs="+", choices=_PARTS, default=_PARTS)
    add("--exports", type=Path, help="keep the models' exports here for the next time")
    chosen = parser.parse_args()
    peers = {PEER: chosen.peer} | ({SMALL_PEER: chosen.small_peer} if chosen.small_peer else {})
    # Commands are timed as users have them, with their bytecode cached.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        os.environ["TFDS_DATA_DIR"] = str(root / "prepared")
        material = Material(chosen.data, root)
        names = [*bundled_models(), *chosen.model] * bool({"latency", "folders"} & {*chosen.only})
        models = [exported(name, chosen.exports or root, material) for name in names]
        if "latency" in chosen.only:
            latency.report(models, peers, material)
        if "folders" in chosen.only:
            folders.report(models, peers, material, chosen.photos)
        if "jobs" in chosen.only:
            jobs.report(material, chosen.photos)
        if "training" in chosen.only:
            training.report(material, chosen.photos, chosen.googlenet)


if __name__ == "__main__":
    main()
