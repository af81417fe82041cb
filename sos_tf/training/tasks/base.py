"""What the trainer asks of a task."""

import abc
import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import keras

from sos_tf.models.layers import Tensors
from sos_tf.models.networks import PRESETS
from sos_tf.runtimes.base import Arrays
from sos_tf.training.recipe import Recipe

if TYPE_CHECKING:
    from sos_tf.data.records import Record

# The network's outputs and the labels of each validation example, without the batch axis.
Results = Iterable[tuple[Arrays, Arrays]]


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

    @abc.abstractmethod
    def losses(self, outputs: Tensors, batch: Tensors) -> Tensors:
        """Named [batch] losses in `keras.ops`. Their sum is minimised."""

    def imitation(self, outputs: Tensors, start: Tensors, batch: Tensors) -> Tensors:
        """Named [batch] losses that hold `outputs` to `start`, those of the starting model."""
        return {}

    @abc.abstractmethod
    def validate(self, results: Results) -> Validation:
        """Scores the validation examples, in one pass over them."""

    @abc.abstractmethod
    def score(self, figures: Mapping[str, Any]) -> float:
        """The best step has the highest score. Checkpoints store it, so its scale must stay.

        `figures` is empty where there is nothing to validate on; the last step is then kept.
        """


class SyntheticTask(Task):
    """Makes its own examples from the photos of --masks."""

    @abc.abstractmethod
    def examples(self, records: Sequence[Record]) -> Callable[[int], Arrays]:
        """What makes the example of a seed, with the network's input as "image".

        Several threads call that at once. Each array has the same shape and type for every seed.
        For validation, `records` are the held-out photos.
        """
