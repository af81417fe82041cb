"""Opens trained Keras networks."""

import dataclasses
import logging

import keras
import numpy as np

from sos_tf.core.errors import DataError, UsageError
from sos_tf.core.files import expanded
from sos_tf.core.locations import (
    MASK_NETWORKS,
    RUN_FILE,
    RUN_MODEL,
    bundled_folder,
    bundled_models,
)
from sos_tf.models.head_map import HEAD_MAP
from sos_tf.models.networks import PRESETS, Architecture
from sos_tf.models.weights import load_weights, stored_names

_log = logging.getLogger(__name__)


def _untrained(name: str, head_map: bool = False) -> keras.Model:
    """A bundled model's network, with the hub's backbone if that is the one it uses."""
    architecture = dataclasses.replace(Architecture.of(name), head_map=head_map)
    network = architecture.build()
    if PRESETS[name].hub_backbone:
        architecture.load_pretrained(network)
    return network


def bundled_part(network: keras.Model) -> keras.Model:
    """What the package keeps in float32: all but a backbone that the hub has as it is."""
    if not PRESETS[network.name].hub_backbone:
        return network
    own, published = (
        x.get_layer("backbone").get_weights() for x in (network, _untrained(network.name))
    )
    if len(own) != len(published) or not all(
        a.shape == b.shape and np.allclose(a, b, atol=1e-5)
        for a, b in zip(own, published, strict=True)
    ):
        raise UsageError(
            f"This {network.name} has a backbone of its own, and the package would keep only its "
            "heads. Use `sos-tf export`, or turn hub_backbone off in its preset."
        )
    return network.get_layer("heads")


def load_network(name: str) -> keras.Model:
    """The network of a bundled model, a run folder or a .keras file."""
    if name in (*bundled_models(), *MASK_NETWORKS):
        file = bundled_folder(name) / f"{name}.weights.h5"
        network = _untrained(name, HEAD_MAP in stored_names(file))
        part = network.get_layer("heads") if PRESETS[name].hub_backbone else network
        if untrained := load_weights(part, file):
            _log.warning("Not in the bundled %s, so untrained: %s", name, ", ".join(untrained))
        return network
    path = expanded(name)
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
