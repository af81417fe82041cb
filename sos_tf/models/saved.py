"""Opens trained Keras networks."""

from pathlib import Path

import keras

from sos_tf.errors import DataError, UsageError
from sos_tf.locations import BUNDLED, RUN_FILE, RUN_MODEL, bundled_models
from sos_tf.models.networks import PRESETS, Architecture


def bundled_part(network: keras.Model) -> keras.Model:
    """What the package keeps in float32: all but a backbone that the hub has as it is."""
    return network.get_layer("heads") if PRESETS[network.name].hub_backbone else network


def load_network(name: str) -> keras.Model:
    """The network of a bundled model, a run folder or a .keras file."""
    if name in bundled_models():
        architecture = Architecture.of(name)
        network = architecture.build()
        if (part := bundled_part(network)) is not network:
            architecture.load_pretrained(network)
        part.load_weights(BUNDLED / f"{name}.weights.h5")
        return network
    path = Path(name).expanduser()
    if (path / RUN_FILE).exists():
        path /= RUN_MODEL
        if not path.exists():
            raise UsageError(f"The run in {name} has no model yet. Let it train for longer.")
    if path.suffix != ".keras" or not path.is_file():
        raise UsageError(f"{name} is not a bundled model, a run folder or a .keras file.")
    try:
        network = keras.saving.load_model(path, compile=False)
        network.get_layer("heads")
    except Exception as error:
        raise DataError(f"{path} is damaged, or is not a model of sos-tf: {error}") from error
    return network
