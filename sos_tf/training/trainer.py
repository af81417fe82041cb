"""Sets a run up from its recipe."""

import dataclasses
import logging
import tempfile
import zlib
from pathlib import Path

import keras
import numpy as np
from tqdm.contrib.logging import logging_redirect_tqdm

from sos_tf.core.errors import UsageError
from sos_tf.core.locations import RUN_MODEL
from sos_tf.models.head_map import HEAD_MAP
from sos_tf.models.networks import Architecture
from sos_tf.training.cluster import Cluster
from sos_tf.training.feed import Feed
from sos_tf.training.hardware import Hardware
from sos_tf.training.loop import Loop
from sos_tf.training.recipe import Recipe
from sos_tf.training.recorder import Recorder
from sos_tf.training.run_folder import RunFolder
from sos_tf.training.sources import Sources
from sos_tf.training.start import starting_network
from sos_tf.training.step import Stepper
from sos_tf.training.summary import log_result
from sos_tf.training.synthetic_feed import SyntheticFeed
from sos_tf.training.tasks import SyntheticTask, Task, task_of

_log = logging.getLogger(__name__)


def train(recipe: Recipe) -> Path:
    """Trains, or resumes, the run in `recipe.workdir`. Returns the path of its best model."""
    cluster = Cluster()
    folder = RunFolder(recipe) if cluster.is_chief else None
    with cluster.watched(), tempfile.TemporaryDirectory() as private:
        task, network, feed, stepper = _assemble(recipe, cluster, None if folder else Path(private))
        recorder = None
        if folder:
            folder.claim(feed.fingerprint)
            recorder = Recorder(folder, task, feed, stepper, network)
            if recipe.init and recorder.kept_step < recipe.steps:
                recorder.validate_start()
        with logging_redirect_tqdm([logging.getLogger("sos_tf")]):
            Loop(recipe, feed, stepper, recorder).run(cluster)
    if folder:
        folder.clear_features()
        log_result(folder.best_report())
    return Path(recipe.workdir) / RUN_MODEL


def _assemble(
    recipe: Recipe, cluster: Cluster, cache_dir: Path | None
) -> tuple[Task, keras.Model, Feed | SyntheticFeed, Stepper]:
    """The task, the starting network in float32, its batches, and what trains a copy of it."""
    architecture = Architecture.of(
        recipe.model, recipe.backbone, recipe.input_size, recipe.map_loss
    )
    task = task_of(recipe)
    gains = architecture.backbone_spec.gains_from_cpu_bfloat16
    hardware = Hardware.choose(recipe, cluster.strategy, gains)
    keras.utils.set_random_seed(recipe.seed)
    with cluster.chief_first():
        network, is_trained = starting_network(recipe, architecture)
        sources = Sources(recipe)
        feed = (
            SyntheticFeed(recipe, sources, task, network, hardware, cache_dir)
            if isinstance(task, SyntheticTask)
            else Feed(recipe, sources, task, network, hardware, cache_dir)
        )
    _check_agreement(cluster, recipe, feed.fingerprint)
    architecture = dataclasses.replace(architecture, head_map=HEAD_MAP in network.output)

    def copy() -> keras.Model:
        with hardware.scope():
            twin = architecture.build()
        twin.set_weights(network.get_weights())
        return twin

    imitates = is_trained and recipe.imitate and task.imitates
    working, anchor = copy(), copy() if imitates else None
    _freeze(working.get_layer("backbone"), recipe.freeze)
    task.prepare(working)
    _log.info("Training %s %s", recipe.model, hardware)
    return task, network, feed, Stepper(working, recipe, task, hardware, anchor)


def _check_agreement(cluster: Cluster, recipe: Recipe, data: str) -> None:
    own = np.array(zlib.crc32(repr((data, recipe.portable())).encode()))
    if cluster.from_chief([own])[0] != own:
        raise UsageError("This worker's flags, photos or labels differ from the chief's.")


def _freeze(backbone: keras.Model, last: str) -> None:
    names = [layer.name for layer in backbone.layers]
    if last not in ("", "backbone", *names):
        known = ", ".join(layer.name for layer in backbone.layers if layer.weights)
        raise UsageError(f'--freeze must be "backbone" or one of its layers: {known}.')
    if last:
        for layer in backbone.layers[: names.index(last) + 1 if last in names else None]:
            layer.trainable = False
