"""What the trainer asks of a task."""

import abc
import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import keras
from PIL import Image

from sos_tf.core.errors import DataError
from sos_tf.core.files import expanded, walk_photos
from sos_tf.images import Photo
from sos_tf.models.layers import Tensors
from sos_tf.models.networks import PRESETS
from sos_tf.runtimes.base import Arrays
from sos_tf.training.recipe import Recipe

if TYPE_CHECKING:
    from sos_tf.data.records import Record

# The network's outputs and the labels of each validation example, without the batch axis.
LabelledOutputs = Iterable[tuple[Arrays, Arrays]]


@dataclasses.dataclass(frozen=True)
class Validation:
    """How a network does on the validation examples.

    Attributes:
        figures: They go to validation.json, and the floats among them to the log and TensorBoard.
        photos: How many examples the figures rest on, by kind of label.
        calibrate: Changes a copy of the network to the one that the figures were taken for.
    """

    figures: dict[str, Any]
    photos: dict[str, int] = dataclasses.field(default_factory=dict)
    calibrate: Callable[[keras.Model], None] | None = None

    def __or__(self, other: Validation) -> Validation:
        calibrate = self.calibrate or other.calibrate
        return Validation(self.figures | other.figures, self.photos | other.photos, calibrate)


class Task(abc.ABC):
    """Trains on the examples of `sos_tf.data.pipeline`."""

    # --dataset must have one of these: "counts", "masks", "boxes".
    labels: ClassVar[tuple[str, ...]] = ()
    # Whether it has an `imitation`, for which the starting model runs beside the trained one.
    imitates: ClassVar[bool] = False

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.map_loss = recipe.map_loss or PRESETS[recipe.model].map_loss

    def prepare(self, network: keras.Model) -> None:  # noqa: B027
        """Sets which layers of the heads train, where that is not all of them."""

    def published(self, network: keras.Model) -> list[keras.Variable]:
        """The weights that start from a publisher's, and learn at --backbone_rate."""
        return list(network.get_layer("backbone").trainable_variables)

    @abc.abstractmethod
    def losses(self, outputs: Tensors, batch: Tensors) -> Tensors:
        """Named [batch] losses in `keras.ops`. Their sum is minimised."""

    def imitation(self, outputs: Tensors, start: Tensors, batch: Tensors) -> Tensors:
        """Named [batch] losses that hold `outputs` to `start`, those of the starting model."""
        return {}

    @abc.abstractmethod
    def validate(self, results: LabelledOutputs) -> Validation:
        """Scores the validation examples, in one pass over them."""

    @abc.abstractmethod
    def score(self, figures: Mapping[str, Any]) -> float:
        """The best step has the highest score. Checkpoints store it, so its scale must stay.

        `figures` is empty where there is nothing to validate on; the last step is then kept.
        """


class SyntheticTask(Task):
    """Makes its own examples from the photos of --masks and --dataset."""

    needs_masks: ClassVar[bool] = True

    def check(self, dataset: Sequence[Record]) -> None:
        """Raises a DataError, before any work, if these photos cannot teach it."""

    @abc.abstractmethod
    def examples(
        self, masks: Sequence[Record], dataset: Sequence[Record]
    ) -> Callable[[int], Arrays]:
        """What makes the example of a seed, with the network's input as "image".

        Several threads call that at once. Each array has the same shape and type for every seed.
        For validation, the records are the held-out photos.
        """

    def varied(self, example: Arrays, seed: int) -> Arrays:
        """An example as it is shown this time. A cached one has its features, and comes again."""
        return example

    def coarse_models(self) -> list[str]:
        """The names in --coarse_models."""
        return [name.strip() for name in self.recipe.coarse_models.split(",") if name.strip()]

    def artwork(self) -> list[Callable[[], Image.Image]]:
        """What reads each picture of --artwork as RGBA."""
        folder = self.recipe.artwork
        paths = list(walk_photos(expanded(folder))) if folder else []
        if folder and not paths:
            raise DataError(f"--artwork={folder} holds no pictures.")
        return [functools.partial(_rgba, path) for path in paths]


def _rgba(path: Path) -> Image.Image:
    return Photo(path).pixels().convert("RGBA")
