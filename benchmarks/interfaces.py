"""The ways in which users call a model. Each goes from a photo's file to the model's whole answer.

As a program, it loops over a folder and prints the seconds, without those of loading:
python -m benchmarks.interfaces INTERFACE MODEL FOLDER
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import sos_tf
from benchmarks.material import Material
from benchmarks.peer import load_peer
from benchmarks.timing import SOS_TF, Task, process
from export.clients import tflite_client
from sos_tf.core.extras import need_tensorflow
from sos_tf.core.locations import bundled_models, model_path
from sos_tf.runtimes import delta
from sos_tf.runtimes.base import default_threads

PEER, SMALL_PEER = "U2-Netp", "ADMNet"


class Exports(NamedTuple):
    """A model as it is bundled or exported by default."""

    name: str
    tflite: Path
    saved_model: Path

    def file(self, interface: str) -> Path:
        """What an interface loads."""
        return self.saved_model if interface == "SavedModel" else self.tflite


def exported(model: str, root: Path, material: Material) -> Exports:
    """Exports a bundled model or a run, unless `root` holds that export already."""
    folder = root / Path(model).name
    command = [SOS_TF, "export", f"--model={model}", f"--output_dir={folder}"]
    if not (folder / "1").exists():
        process(*command, "--format=saved_model", f"--photos={material.resized('400 px', 10)}")
    if model in bundled_models():
        file = model_path(model)
        if file.suffix == delta.SUFFIX:
            content, file = delta.rebuilt(file), folder / f"{model}.tflite"
            file.write_bytes(content)
        return Exports(model, file, folder / "1")
    if not any(folder.glob("*.tflite")):
        process(*command, "--format=tflite")
    tflite = next(folder.glob("*.tflite"))
    return Exports(tflite.stem, tflite, folder / "1")


def _python(file: Path) -> Task:
    model = sos_tf.load(file)

    def answer(photo: Path) -> object:
        prediction = model.predict(photo)
        return prediction.count, prediction.boxes, prediction.saliency

    return answer


def _saved_model(folder: Path) -> Task:
    need_tensorflow("Timing a SavedModel")
    import tensorflow as tf

    model = tf.saved_model.load(str(folder))
    return lambda photo: model.signatures["serving_default"](tf.constant([photo.read_bytes()]))


def _tflite(file: Path) -> Task:
    """With LiteRT and Pillow alone, by the example client."""
    model = tflite_client.Model(str(file), default_threads())

    def answer(photo: Path) -> object:
        outputs, size = model(str(photo))
        has_map = "saliency" in outputs
        return tflite_client.full_size(outputs["saliency"][0], size) if has_map else outputs

    return answer


INTERFACES: dict[str, Callable[[Path], Task]] = {
    "Python": _python,
    "TFLite": _tflite,
    "SavedModel": _saved_model,
}


def _predict_only(file: Path) -> Task:
    return sos_tf.load(file).predict


LOOPS: dict[str, Callable[[Path], Task]] = {PEER: load_peer, SMALL_PEER: load_peer}
LOOPS |= INTERFACES | {"Python": _predict_only}


def _loop(interface: str, file: str, folder: str) -> None:
    task, photos = LOOPS[interface](Path(file)), sorted(Path(folder).iterdir())
    task(photos[0])
    start = time.perf_counter()
    for photo in photos:
        task(photo)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    _loop(*sys.argv[1:])
