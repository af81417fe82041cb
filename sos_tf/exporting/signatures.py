"""What every export format answers, and the signatures of a TFLite file."""

from collections.abc import Callable

import keras
import tensorflow as tf

from sos_tf.core.outputs import MAX_BOXES, ModelInfo, kept_boxes
from sos_tf.exporting.conversion import Endpoint
from sos_tf.models.layers import resize_bicubic
from sos_tf.selecting.agreement import agreed
from sos_tf.selecting.subject import counted_subject

Tensors = dict[str, tf.Tensor]
Network = Callable[[tf.Tensor], Tensors]

_SELECTED_FROM = ("saliency", "count", "boxes", "box_scores", "object_logits")


def image_spec(info: ModelInfo, batch: int | None = None) -> tf.TensorSpec:
    """uint8 [batch, height, width, 3] images at the network's size."""
    width, height = info.input_size or (None, None)
    return tf.TensorSpec((batch, height, width, 3), tf.uint8, "image")


def answers(network: Network, info: ModelInfo, images: tf.Tensor) -> Tensors:
    """The network's outputs, the count, and the boxes that the count keeps, in 0..1."""
    raw = network(tf.cast(images, tf.float32))
    outputs = {name: raw[name] for name in info.outputs}
    if info.agreed:
        outputs = agreed(keras.ops, outputs)
    if "scores" in outputs:
        outputs["count"] = tf.argmax(outputs["scores"], axis=1, output_type=tf.int32)
    if "proposals" in outputs:
        count = tf.reshape(outputs["count"], (-1, 1))
        scores = tf.reshape(outputs["proposals"][:, :, 4:], (-1, MAX_BOXES))
        kept = tf.cast(kept_boxes(count, tf.range(MAX_BOXES), scores), tf.float32)
        outputs["boxes"] = outputs["proposals"][:, :, :4] * tf.reshape(kept, (-1, MAX_BOXES, 1))
        outputs["box_scores"] = scores * kept
    return outputs


def subjects(outputs: Tensors) -> tf.Tensor:
    """[batch, rows, columns]: the maps of `answers`, made to agree with their objects."""
    saliency, count, boxes, scores, logits = (outputs[name] for name in _SELECTED_FROM)
    claims = tf.transpose(logits, (0, 3, 1, 2))
    return counted_subject(keras.ops, saliency, tf.cast(count, tf.float32), boxes, scores, claims)


def restored_maps(maps: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    """[batch, rows, columns] maps at a height and width, bicubic."""
    return tf.clip_by_value(resize_bicubic(maps, shape[0], shape[1]), 0, 1)


def tflite_endpoints(network: keras.Model, info: ModelInfo) -> dict[str, Endpoint]:
    """`serving_default` for one resized image and, with a map, `resize_map` to any size.

    With objects, `select` takes the answers to their subject, if they are `agreed`.
    """
    image = image_spec(info, batch=1)
    endpoints: dict[str, Endpoint] = {
        "serving_default": (lambda image: answers(network, info, image), [image])
    }
    if "saliency" in info.outputs:
        endpoints["resize_map"] = (
            lambda saliency, size: {"saliency": restored_maps(saliency, size)},
            [
                tf.TensorSpec(image.shape[:3], tf.float32, "saliency"),
                tf.TensorSpec([2], tf.int32, "size"),
            ],
        )
    if "object_logits" in info.outputs and info.agreed:
        given = tf.function(endpoints["serving_default"][0]).get_concrete_function(image)
        endpoints["select"] = (
            lambda *inputs: {"subject": subjects(dict(zip(_SELECTED_FROM, inputs, strict=True)))},
            [tf.TensorSpec.from_tensor(given.structured_outputs[x], x) for x in _SELECTED_FROM],
        )
    return endpoints
