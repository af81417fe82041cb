"""glance's task at two sizes."""

import keras

from sos_tf.core.errors import UsageError
from sos_tf.models.glance_fine import COARSE
from sos_tf.models.layers import Tensors
from sos_tf.training.recipe import Recipe
from sos_tf.training.tasks import losses
from sos_tf.training.tasks.glance import COUNT_WEIGHT, Glance


class GlanceFine(Glance):
    """The half-size heads stay as --init has them while the backbone does. Otherwise they train."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        if recipe.calibrate:
            raise UsageError(f"{recipe.model} has two count layers, so it needs --nocalibrate.")
        self._trains_both = recipe.freeze != "backbone" or not recipe.init

    def prepare(self, network: keras.Model) -> None:
        super().prepare(network)
        network.get_layer("heads").get_layer(COARSE).trainable = self._trains_both

    def losses(self, outputs: Tensors, batch: Tensors) -> Tensors:
        parts = super().losses(outputs, batch)
        if not self._trains_both:
            return parts
        # The half-size map learns through the mean of both maps.
        count = losses.count_loss(outputs["half_count_logits"], batch["counts"])
        cells = outputs["half_cell_boxes"], outputs["half_cell_logits"]
        return parts | {
            "half_count": COUNT_WEIGHT * count,
            "half_boxes": losses.box_loss(*cells, batch["boxes"], batch["has_boxes"]),
        }


TASK = GlanceFine
