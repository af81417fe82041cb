"""The weights that a run starts from."""

import dataclasses
import logging
from pathlib import Path
from typing import NamedTuple

import keras

from sos_tf.core.errors import UsageError
from sos_tf.models.head_map import HEAD_MAP
from sos_tf.models.networks import PRESETS, Architecture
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
    file = Path(recipe.weights) if recipe.weights else None
    if not recipe.init:
        network = architecture.build()
        architecture.load_pretrained(network, file)
        return Start(network, is_trained=False)
    source = load_network(recipe.init)
    if recipe.head_map or _keeps_head_map(source, architecture):
        architecture = dataclasses.replace(architecture, head_map=True)
    network = architecture.build()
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


def _keeps_head_map(source: keras.Model, architecture: Architecture) -> bool:
    """Whether the source has one, for features like those of the new network."""
    heirs = architecture.model, PRESETS[architecture.model].builds_on
    if HEAD_MAP not in source.output or source.name not in heirs:
        return False
    grids = (x.get_layer("backbone").output["features"] for x in (source, architecture.build()))
    return len({grid.shape[-1] for grid in grids}) == 1
