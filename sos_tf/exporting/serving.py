"""The signatures of a SavedModel."""

import functools

import keras
import tensorflow as tf

from sos_tf.core.outputs import LEVELS_A_LOGIT, ModelInfo
from sos_tf.data.resizing import network_shape, resize, to_uint8
from sos_tf.exporting.conversion import Endpoint
from sos_tf.exporting.cutout.signature import Cutouts, with_subject
from sos_tf.exporting.decoding import swapped, upright_shape
from sos_tf.exporting.headers import Header
from sos_tf.exporting.requests import Requests
from sos_tf.exporting.restoring import restored_levels
from sos_tf.exporting.signatures import Network, Tensors, answers, image_spec, restored_maps

_DETAILS = ("proposals", "object_logits", "embedding", "head_map")


def _png(levels: tf.Tensor) -> tf.Tensor:
    """Of uint8 [height, width]. Nearly all the time goes to libpng choosing filters."""
    return tf.io.encode_png(levels[..., None], compression=1)


def _in_pixels(outputs: Tensors, shape: tf.Tensor) -> Tensors:
    if "boxes" not in outputs:
        return outputs
    return outputs | {"boxes": outputs["boxes"] * tf.cast(tf.tile(swapped(shape), [2]), tf.float32)}


def _counts(content: tf.Tensor, header: Header, outputs: Tensors) -> Tensors:
    row = _in_pixels(outputs, upright_shape(header))
    return {name: row[name] for name in ("count", "scores", "boxes", "box_scores") if name in row}


def _with_map(content: tf.Tensor, header: Header, outputs: Tensors) -> Tensors:
    row = _counts(content, header, outputs)
    if "saliency" in outputs:
        levels = restored_levels(outputs["saliency"], upright_shape(header))
        row["saliency_png_bytes"] = _png(levels)
    return row


def _details(content: tf.Tensor, header: Header, outputs: Tensors) -> Tensors:
    row = _with_map(content, header, outputs)
    if (logits := outputs.get("object_logits")) is not None:
        below = logits - tf.reduce_max(logits, axis=-1, keepdims=True)
        levels = tf.reshape(tf.maximum(255 + LEVELS_A_LOGIT * below, 0), (logits.shape[0], -1))
        row["object_logits_png_bytes"] = _png(to_uint8(levels))
    if "head_map" in outputs:
        row["head_map_png_bytes"] = _png(to_uint8(255 * outputs["head_map"]))
    return row | {name: outputs[name] for name in ("proposals", "embedding") if name in outputs}


def _cutout(cutouts: Cutouts, content: tf.Tensor, header: Header, outputs: Tensors) -> Tensors:
    found = with_subject(outputs)
    return _counts(content, header, outputs | found) | cutouts(content, header, found)


def saved_model_endpoints(
    network: Network, info: ModelInfo, max_pixels: int, outline: keras.Model | None = None
) -> dict[str, Endpoint]:
    """`pixels` for decoded photos, and for encoded ones those that the network can answer."""
    run = tf.function(
        functools.partial(answers, network, info), [image_spec(info)], autograph=False
    )
    requests = Requests(run, info, max_pixels)
    detailed = requests.signature(_details)

    def details(image_bytes: tf.Tensor) -> Tensors:
        return detailed(image_bytes) | {"info": tf.fill(tf.shape(image_bytes), info.to_json())}

    def pixels(image: tf.Tensor) -> Tensors:
        shape = tf.shape(image)[1:3]
        outputs = _in_pixels(run(resize(image, network_shape(shape, info.input_size))), shape)
        if "saliency" in outputs:
            outputs["saliency"] = restored_maps(outputs["saliency"], shape)
        return outputs

    functions = {"serving_default": requests.signature(_with_map, _DETAILS), "details": details}
    if {"scores", "saliency"} <= set(info.outputs):
        functions["counts"] = requests.signature(_counts, (*_DETAILS, "saliency"))
    if "saliency" in info.outputs:
        finish = functools.partial(_cutout, Cutouts(outline))
        functions["cutout"] = requests.signature(finish, ("proposals", "embedding", "head_map"))
    encoded = tf.TensorSpec([None], tf.string, "image_bytes")
    return {name: (function, [encoded]) for name, function in functions.items()} | {
        "pixels": (pixels, [tf.TensorSpec((None, None, None, 3), tf.uint8, "image")])
    }
