"""A task for each kind of model: its losses, its validation figures and its choice of best step.

A preset names a module of this package, and that module's `TASK` is its class. Nothing here
imports TensorFlow, so a task serves a training loop on any Keras backend.
"""

import importlib

from sos_tf.models.networks import PRESETS
from sos_tf.training.recipe import Recipe
from sos_tf.training.tasks.base import SyntheticTask, Task, Validation

__all__ = ["SyntheticTask", "Task", "Validation", "task_of"]


def task_of(recipe: Recipe) -> Task:
    """The task of a recipe's model."""
    module = "head_map" if recipe.head_map else PRESETS[recipe.model].task
    return importlib.import_module(f"{__name__}.{module}").TASK(recipe)
