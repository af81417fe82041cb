"""Sets a run up from its recipe."""

import logging
import tempfile
import zlib
from pathlib import Path

import keras
import numpy as np
from tqdm.contrib.logging import logging_redirect_tqdm

from sos_tf.errors import UsageError
from sos_tf.locations import RUN_MODEL
from sos_tf.models.backbones import BACKBONES
from sos_tf.models.networks import PRESETS, Architecture
from sos_tf.models.saved import load_network
from sos_tf.models.transfer import transfer
from sos_tf.training.cluster import Cluster
from sos_tf.training.feed import Feed
from sos_tf.training.hardware import Hardware
from sos_tf.training.loop import Loop
from sos_tf.training.recipe import Recipe
from sos_tf.training.recorder import Recorder
from sos_tf.training.run_folder import RunFolder
from sos_tf.training.sources import Sources
from sos_tf.training.step import Stepper

_log = logging.getLogger(__name__)


def train(recipe: Recipe) -> Path:
    """Trains, or resumes, the run in `recipe.workdir`. Returns the path of its best model."""
    cluster = Cluster()
    folder = RunFolder(recipe) if cluster.is_chief else None
    with cluster.watched(), tempfile.TemporaryDirectory() as private:
        network, feed, stepper = _assemble(recipe, cluster, None if folder else Path(private))
        recorder = None
        if folder:
            folder.claim(feed.fingerprint)
            recorder = Recorder(folder, feed, stepper, network, recipe.calibrate)
        with logging_redirect_tqdm([logging.getLogger("sos_tf")]):
            Loop(recipe, feed, stepper, recorder).run(cluster)
    if folder:
        folder.clear_features()
    return Path(recipe.workdir) / RUN_MODEL


def _assemble(
    recipe: Recipe, cluster: Cluster, cache_dir: Path | None
) -> tuple[keras.Model, Feed, Stepper]:
    """The starting network in float32, its batches, and what trains a copy of it."""
    architecture = Architecture.of(
        recipe.model, recipe.backbone, recipe.input_size, recipe.map_loss
    )
    gains = BACKBONES[architecture.backbone].gains_from_cpu_bfloat16
    hardware = Hardware.choose(recipe, cluster.strategy, gains)
    keras.utils.set_random_seed(recipe.seed)
    with cluster.chief_first():
        network = _starting_network(recipe, architecture)
        feed = Feed(recipe, Sources(recipe), network, hardware, cache_dir)
    _check_agreement(cluster, recipe, feed.fingerprint)

    def copy() -> keras.Model:
        with hardware.scope():
            twin = architecture.build()
        twin.set_weights(network.get_weights())
        return twin

    imitates = recipe.init and recipe.imitate and "proposals" in network.output
    working, anchor = copy(), copy() if imitates else None
    _freeze(working.get_layer("backbone"), recipe.freeze)
    _log.info("Training %s %s", recipe.model, hardware)
    return network, feed, Stepper(working, recipe, architecture.map_loss, hardware, anchor)


def _check_agreement(cluster: Cluster, recipe: Recipe, data: str) -> None:
    own = np.array(zlib.crc32(repr((data, recipe.portable())).encode()))
    if cluster.from_chief([own])[0] != own:
        raise UsageError("This worker's flags, photos or labels differ from the chief's.")


def _starting_network(recipe: Recipe, architecture: Architecture) -> keras.Model:
    network, base = architecture.build(), PRESETS[recipe.model].builds_on
    if base and (recipe.calibrate or not recipe.init):
        raise UsageError(f"{recipe.model} needs --nocalibrate, and a trained {base} as --init.")
    file = Path(recipe.weights) if recipe.weights else None
    if not recipe.init:
        architecture.load_pretrained(network, file)
        return network
    source = load_network(recipe.init)
    if source.name == base:  # It lacks a part of this backbone.
        architecture.load_pretrained(network, file)
    left = transfer(source, network)
    other_backbone = any(path.startswith("backbone/") and "/fine" not in path for path in left)
    if other_backbone or source.name not in (recipe.model, base):
        raise UsageError(
            f"--init={recipe.init} is not a {recipe.model} on {architecture.backbone}."
        )
    if left:
        _log.info("--init has no weights for %s", ", ".join(left))
    return network


def _freeze(backbone: keras.Model, last: str) -> None:
    names = [layer.name for layer in backbone.layers]
    if last not in ("", "backbone", *names):
        known = ", ".join(layer.name for layer in backbone.layers if layer.weights)
        raise UsageError(f'--freeze must be "backbone" or one of its layers: {known}.')
    if last:
        for layer in backbone.layers[: names.index(last) + 1 if last in names else None]:
            layer.trainable = False
