"""glance_fine's heads: glance's, and a second set at twice the resolution."""

import keras
from keras import layers, ops

from sos_tf.models import glance
from sos_tf.models.layers import Tensor, Tensors, halved

COARSE = "coarse_heads"


def _doubled(grid: Tensor) -> Tensor:
    return layers.Resizing(2 * grid.shape[1], 2 * grid.shape[2], dtype="float32")(grid)


def _coarse(inputs: Tensors) -> Tensors:
    read = {"image": halved(inputs["image"])} | {k: inputs[k] for k in ("features", "pooled")}
    own = {k: keras.Input(x.shape[1:], dtype=x.dtype, name=k) for k, x in read.items()}
    outputs = glance.read_out(own)
    # Their order decides that of the layers, which fingerprints and older checkpoints go by.
    kept = ("count_logits", "map_scores", "cell_boxes", "cell_logits")
    model = keras.Model(own, [outputs[name] for name in kept], name=COARSE)
    for layer in model.layers:
        if isinstance(layer, layers.Dropout):
            layer.rate = 0.0
    model.trainable = False
    return dict(zip(kept, model(read), strict=True))


def heads(inputs: Tensors, map_is_logits: bool) -> Tensors:
    """The map's and the count's logits are the means of both sizes'. The objects are the fine ones.

    The fine pass stops early, and takes its deepest features from the coarse pass. That is faster,
    and shows it the whole of a large subject.
    """
    coarse, shallow = _coarse(inputs), inputs["fine_features"]
    deep = _doubled(inputs["features"][..., shallow.shape[-1] :])
    fine = glance.read_out(inputs | {"features": layers.Concatenate()([shallow, deep])}, fine=True)
    coarse_map = ops.squeeze(_doubled(ops.expand_dims(coarse["map_scores"], -1)), -1)
    # The map is trained through the mean, so that it learns to sharpen the coarse one. The count is
    # not: the coarse one knows the few labelled photos by heart, and would leave nothing to learn.
    outputs = fine | {"map_scores": (fine["map_scores"] + coarse_map) / 2}
    outputs |= {f"half_{k}": coarse[k] for k in ("count_logits", "cell_boxes", "cell_logits")}
    shift = (coarse["count_logits"] - fine["count_logits"]) / 2
    return glance.finished(outputs, map_is_logits, shift) | glance.embedding(inputs)
