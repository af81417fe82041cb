"""Takes a request's encoded photos through a network, so that no bad one harms the others."""

import functools
from collections.abc import Callable, Container

import tensorflow as tf

from sos_tf.core.outputs import ModelInfo
from sos_tf.exporting import headers
from sos_tf.exporting.decoding import network_input
from sos_tf.exporting.signatures import Tensors

# From one photo's bytes, its header and the network's answers to its row of the reply.
Finish = Callable[[tf.Tensor, headers.Header, Tensors], Tensors]

_BATCH = 8  # Photos in one pass. More would take memory and save no time.
_AT_ONCE = 4  # Photos that are decoded or finished side by side.
_CONTENT = tf.TensorSpec([], tf.string)
_HEADER = headers.Header(*[tf.TensorSpec([], tf.int64)] * len(headers.Header._fields))


class Requests:
    """Makes signatures. They share its functions, so the file holds each graph once.

    Args:
        answers: A `tf.function` from uint8 [batch, height, width, 3] to named outputs.
        info: The network's description.
        max_pixels: Larger photos are not decoded.
    """

    def __init__(
        self, answers: tf.types.experimental.PolymorphicFunction, info: ModelInfo, max_pixels: int
    ) -> None:
        self._answers, self._max_pixels = answers, max_pixels
        self._batch = _BATCH if info.input_size else 1  # Images of a batch must have one size.
        self._image = tf.TensorSpec(answers.input_signature[0].shape[1:], tf.uint8)
        self._read_header = tf.function(headers.read_header, [_CONTENT], autograph=False)
        decode = functools.partial(network_input, input_size=info.input_size)
        self._decode = tf.function(decode, [_CONTENT, _HEADER], autograph=False)

    def signature(
        self, finish: Finish, unread: Container[str] = ()
    ) -> Callable[[tf.Tensor], Tensors]:
        """A function of `image_bytes` that gives the rows of `finish`, and `ok`.

        An unreadable photo's row is blank, with a count of -1. The network's outputs that are
        `unread` are not passed on, which lets a runtime skip the layers that only they need.
        """
        outputs = self._answers.get_concrete_function().structured_outputs
        own = {
            name: tf.TensorSpec(x.shape[1:], x.dtype)
            for name, x in outputs.items()
            if name not in unread
        }

        @tf.function(input_signature=[_CONTENT, _HEADER, own], autograph=False)
        def row(content: tf.Tensor, header: headers.Header, answers: Tensors) -> Tensors:
            return {"ok": tf.constant(True)} | finish(content, header, answers)

        return lambda image_bytes: self._reply(row, image_bytes)

    def _reply(
        self, row: tf.types.experimental.PolymorphicFunction, contents: tf.Tensor
    ) -> Tensors:
        kinds = row.get_concrete_function().structured_outputs
        specs = {name: tf.TensorSpec(x.shape, x.dtype) for name, x in kinds.items()}
        found = tf.map_fn(self._read_header, contents, fn_output_signature=_HEADER)
        fits = found.height * found.width <= self._max_pixels
        readable = tf.where((found.format != headers.UNKNOWN) & fits)

        def fill(start: tf.Tensor, reply: Tensors) -> tuple[tf.Tensor, Tensors]:
            places = readable[start : start + self._batch]
            photos = tf.nest.map_structure(lambda x: tf.gather(x, places[:, 0]), (contents, found))
            images = _each(self._decode, photos, self._image)
            answers = self._answers(images)
            rows = _each(row, (*photos, {k: answers[k] for k in row.input_signature[2]}), specs)
            filled = {k: tf.tensor_scatter_nd_update(x, places, rows[k]) for k, x in reply.items()}
            return start + self._batch, filled

        blank = {k: tf.zeros([tf.size(contents), *x.shape], x.dtype) for k, x in specs.items()}
        if "count" in blank:
            blank["count"] -= 1
        _, reply = tf.while_loop(
            lambda start, _: start < tf.size(readable), fill, (0, blank), parallel_iterations=2
        )
        return dict(reply)


def _each(function: Callable[..., object], columns: tuple[object, ...], specs: object) -> tf.Tensor:
    return tf.map_fn(
        lambda own: function(*own), columns, fn_output_signature=specs, parallel_iterations=_AT_ONCE
    )
