"""The weights that a run starts from."""

import logging
from pathlib import Path
from typing import NamedTuple

import keras

from sos_tf.core.errors import UsageError
from sos_tf.models.networks import Architecture
from sos_tf.models.saved import load_network
from sos_tf.models.weights import transfer
from sos_tf.training.recipe import Recipe

_log = logging.getLogger(__name__)


class Start(NamedTuple):
    """A float32 network, and whether it answers as the trained model of --init does."""

    network: keras.Model
    is_trained: bool


def starting_network(recipe: Recipe, architecture: Architecture) -> Start:
    """Loads the layers of --init that match. The backbone's others get published weights."""
    network, file = architecture.build(), Path(recipe.weights) if recipe.weights else None
    if not recipe.init:
        architecture.load_pretrained(network, file)
        return Start(network, is_trained=False)
    source = load_network(recipe.init)
    loaded, missing = transfer(source, network)
    if not loaded:
        raise UsageError(
            f"No layer of --init={recipe.init} fits {recipe.model} on {architecture.backbone}."
        )
    in_backbone = [path for path in missing if path.startswith("backbone/")]
    if in_backbone and architecture.load_pretrained(network, file):
        transfer(source, network)
        _log.info("Not in --init, so from the published backbone: %s", ", ".join(in_backbone))
        missing = [path for path in missing if path not in in_backbone]
    if missing:
        _log.warning("Not in --init, so untrained: %s", ", ".join(missing))
    return Start(network, is_trained=source.name == recipe.model and not in_backbone)
