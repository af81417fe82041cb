"""Makes a trained run a bundled model: python -m sos_tf.exporting.bundle RUN PHOTO_FOLDER"""

import logging
import sys
from pathlib import Path

from sos_tf.exporting.tflite import export_tflite
from sos_tf.files import replacing
from sos_tf.locations import BUNDLED
from sos_tf.models.saved import bundled_part, load_network


def bundle(run: str, photos: str) -> None:
    """Writes the TFLite file, checked on `photos`, and the trained Keras weights."""
    network = load_network(run)
    path = export_tflite(network, BUNDLED, Path(photos), "int8_weights")
    with replacing(path.with_suffix(".weights.h5")) as aside:
        bundled_part(network).save_weights(aside)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, force=True)
    bundle(*sys.argv[1:])
