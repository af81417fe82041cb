"""The signatures of both export formats."""

import keras
import tensorflow as tf

from sos_tf.data.resizing import network_shape, resize, to_bytes
from sos_tf.exporting import headers
from sos_tf.exporting.conversion import Endpoint
from sos_tf.exporting.decoding import decode, swapped
from sos_tf.models.layers import resize_bicubic
from sos_tf.outputs import LEVELS_A_LOGIT, MAX_BOXES, ModelInfo, kept_boxes

Tensors = dict[str, tf.Tensor]
# Left out of `serving_default`, to keep replies short.
_DETAILS = ("proposals", "object_logits_png_bytes", "embedding")
_AS_PNG = ("saliency", "object_logits")


def _answers(network: keras.Model, info: ModelInfo, images: tf.Tensor) -> Tensors:
    """The network's outputs, the count, and the boxes that the count keeps, in 0..1."""
    raw = network(tf.cast(images, tf.float32))
    outputs = {name: raw[name] for name in info.outputs}
    if "scores" in outputs:
        outputs["count"] = tf.argmax(outputs["scores"], axis=1, output_type=tf.int32)
    if "proposals" in outputs:
        count = tf.reshape(outputs["count"], (-1, 1))
        scores = tf.reshape(outputs["proposals"][:, :, 4:], (-1, MAX_BOXES))
        kept = tf.cast(kept_boxes(count, tf.range(MAX_BOXES), scores), tf.float32)
        outputs["boxes"] = outputs["proposals"][:, :, :4] * tf.reshape(kept, (-1, MAX_BOXES, 1))
        outputs["box_scores"] = scores * kept
    return outputs


def _restored(maps: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    return tf.clip_by_value(resize_bicubic(maps, shape[0], shape[1]), 0, 1)


def _at_photo_size(outputs: Tensors, shape: tf.Tensor) -> Tensors:
    outputs = dict(outputs)
    if "saliency" in outputs:
        outputs["saliency"] = _restored(outputs["saliency"], shape)
    if "boxes" in outputs:
        outputs["boxes"] *= tf.cast(tf.tile(swapped(shape), [2]), tf.float32)
    return outputs


def _png(name: str, values: tf.Tensor) -> tf.Tensor:
    levels = values * 255
    if name == "object_logits":
        below = values - tf.reduce_max(values, axis=-1, keepdims=True)
        levels = tf.reshape(tf.maximum(255 + LEVELS_A_LOGIT * below, 0), (values.shape[0], -1))
    return tf.io.encode_png(to_bytes(levels)[..., None], compression=1)


def tflite_endpoints(network: keras.Model, info: ModelInfo) -> dict[str, Endpoint]:
    """`serving_default` for one resized image and, with a map, `resize_map` to any size."""
    width, height = info.input_size or (None, None)
    image = tf.TensorSpec((1, height, width, 3), tf.uint8, "image")
    endpoints: dict[str, Endpoint] = {
        "serving_default": (lambda image: _answers(network, info, image), [image])
    }
    if "saliency" in info.outputs:
        endpoints["resize_map"] = (
            lambda saliency, size: {"saliency": _restored(saliency, size)},
            [
                tf.TensorSpec((1, height, width), tf.float32, "saliency"),
                tf.TensorSpec([2], tf.int32, "size"),
            ],
        )
    return endpoints


def saved_model_endpoints(
    network: keras.Model, info: ModelInfo, max_pixels: int
) -> dict[str, Endpoint]:
    """`serving_default` and `details` for encoded photos, `pixels` for decoded ones."""
    width, height = info.input_size or (None, None)
    encoded = tf.TensorSpec([None], tf.string, "image_bytes")

    # The signatures share these functions, so the file holds each graph once.
    @tf.function(
        input_signature=[tf.TensorSpec((None, height, width, 3), tf.uint8)], autograph=False
    )
    def answers(images: tf.Tensor) -> Tensors:
        return _answers(network, info, images)

    def readable(content: tf.Tensor, header: headers.Header) -> Tensors:
        image, shape = decode(content, header, info.input_size)
        row = {name: x[0] for name, x in _at_photo_size(answers(image[None]), shape).items()}
        for name in row.keys() & _AS_PNG:
            row[f"{name}_png_bytes"] = _png(name, row.pop(name))
        return row | {"ok": tf.constant(True)}

    def unreadable() -> Tensors:
        kinds = answers.get_concrete_function().structured_outputs
        row = {k: tf.zeros(x.shape[1:], x.dtype) for k, x in kinds.items() if k not in _AS_PNG}
        row |= {f"{name}_png_bytes": tf.constant(b"") for name in kinds.keys() & _AS_PNG}
        if "count" in kinds:
            row["count"] = tf.constant(-1)
        return row | {"ok": tf.constant(False)}

    def answer(content: tf.Tensor) -> Tensors:
        header = headers.read_header(content)
        ok = (header.format != headers.UNKNOWN) & (header.height * header.width <= max_pixels)
        return tf.cond(ok, lambda: readable(content, header), unreadable)

    @tf.function(input_signature=[encoded], autograph=False)
    def each(image_bytes: tf.Tensor) -> Tensors:
        specs = {name: tf.TensorSpec.from_tensor(x) for name, x in unreadable().items()}
        return tf.map_fn(answer, image_bytes, fn_output_signature=specs, parallel_iterations=4)

    def serving_default(image_bytes: tf.Tensor) -> Tensors:
        return {name: x for name, x in each(image_bytes).items() if name not in _DETAILS}

    def details(image_bytes: tf.Tensor) -> Tensors:
        return {**each(image_bytes), "info": tf.fill(tf.shape(image_bytes), info.to_json())}

    def pixels(image: tf.Tensor) -> Tensors:
        shape = tf.shape(image)[1:3]
        return _at_photo_size(answers(resize(image, network_shape(shape, info.input_size))), shape)

    return {
        "serving_default": (serving_default, [encoded]),
        "details": (details, [encoded]),
        "pixels": (pixels, [tf.TensorSpec((None, None, None, 3), tf.uint8, "image")]),
    }
