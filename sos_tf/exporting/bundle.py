"""Makes a trained run a bundled model: python -m sos_tf.exporting.bundle RUN PHOTO_FOLDER"""

import logging
import sys
import tempfile
from pathlib import Path

from sos_tf.exporting import flatbuffer
from sos_tf.exporting.tflite import export_tflite
from sos_tf.files import replacing, write_whole
from sos_tf.inference import delta
from sos_tf.locations import BUNDLED
from sos_tf.models.networks import PRESETS
from sos_tf.models.saved import bundled_part, load_network


def bundle(run: str, photos: str) -> None:
    """Writes the TFLite file, checked on `photos`, and the trained Keras weights."""
    network = load_network(run)
    with tempfile.TemporaryDirectory() as folder:
        content = export_tflite(network, Path(folder), Path(photos), "int8_weights").read_bytes()
    path = BUNDLED / f"{network.name}.tflite"
    if base := PRESETS[network.name].builds_on:
        content = delta.difference(content, path.with_stem(base), flatbuffer.weights(content))
        path = path.with_suffix(delta.SUFFIX)
    write_whole(path, content)
    with replacing(path.with_suffix(".weights.h5")) as aside:
        bundled_part(network).save_weights(aside)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, force=True)
    bundle(*sys.argv[1:])
