"""Traces a network's layers as ops that runtimes run faster. What it computes stays the same."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from sos_tf.models.layers import Attention


def leaves(model: keras.Model) -> list[keras.Layer]:
    """Every layer of a model and of the models within it."""
    nested = (leaves(x) if isinstance(x, keras.Model) else [x] for x in model.layers)
    return [layer for part in nested for layer in part]


def is_convolution(layer: keras.Layer) -> bool:
    """Whether a SavedModel must hold its kernel as a constant, however large.

    For one image and a kernel in a variable, TensorFlow's oneDNN convolution is hundreds of times
    slower on a processor without AVX-512.
    """
    return isinstance(layer, keras.layers.Conv2D)


@contextlib.contextmanager
def _replaced(name: str, methods: dict[keras.Layer, Callable[..., Any]]) -> Iterator[None]:
    for layer, method in methods.items():
        setattr(layer, name, method)
    try:
        yield
    finally:
        for layer in methods:
            delattr(layer, name)


def native_dilation(network: keras.Model) -> contextlib.AbstractContextManager[None]:
    """Traces a dilated convolution as one op.

    Keras makes it three, which are slower and, at a free image size, fall outside XNNPACK.
    """
    methods = {
        layer: functools.partial(
            tf.nn.conv2d, strides=1, padding=layer.padding.upper(), dilations=layer.dilation_rate
        )
        for layer in leaves(network)
        if max(getattr(layer, "dilation_rate", (1,))) > 1
    }
    return _replaced("convolution_op", dict(methods))


def fused(
    network: keras.Model, in_bfloat16: Sequence[keras.Layer] = ()
) -> contextlib.AbstractContextManager[None]:
    """Traces a dense layer, its bias and its activation as the pattern that runtimes make one op.

    The dense layers `in_bfloat16` multiply in that type, and hold their weights as constants.
    """
    methods: dict[keras.Layer, Callable[..., Any]] = {}
    for layer in leaves(network):
        if isinstance(layer, keras.layers.Dense):
            narrowed = [x.astype("bfloat16") for x in layer.get_weights() if layer in in_bfloat16]
            methods[layer] = functools.partial(_dense, layer, narrowed)
        elif isinstance(layer, Attention):
            methods[layer] = functools.partial(_attention, layer.heads)
        elif isinstance(layer, keras.layers.Activation):
            is_gelu = layer.activation is keras.activations.gelu
            methods[layer] = functools.partial(_activation, _gelu if is_gelu else layer.activation)
    return _replaced("call", methods)


def with_constants(
    function: Callable[..., Any], layers: Sequence[keras.Layer]
) -> Callable[..., Any]:
    """`function`, in whose graph the weights of these layers are constants."""
    with tf.init_scope():  # It may be called while a graph is traced.
        values = [(weight, weight.numpy()) for layer in layers for weight in layer.weights]

    def traced(x: tf.Tensor) -> Any:
        with keras.StatelessScope(values):
            return function(x)

    return traced


def _before(x: tf.Tensor, *ops: str) -> tf.Tensor:
    """`x` as it was before any of these ops."""
    return _before(x.op.inputs[0], *ops) if x.op.type in ops else x


def _shaped(rows: tf.Tensor, like: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(rows, (-1, *like.shape[1:-1], rows.shape[-1])), like.dtype)


def _dense(layer: keras.layers.Dense, narrowed: list[np.ndarray], x: tf.Tensor) -> tf.Tensor:
    rows = tf.cast(_before(x, "Cast"), tf.bfloat16) if narrowed else x
    kernel, bias = map(keras.ops.convert_to_tensor, narrowed or (layer.kernel, layer.bias))
    product = tf.nn.bias_add(tf.matmul(tf.reshape(rows, (-1, x.shape[-1])), kernel), bias)
    return _shaped(layer.activation(product), x)


def _gelu(x: tf.Tensor) -> tf.Tensor:
    """Keras writes it with Erfc, which is slower, which nothing fuses, and which ONNX lacks."""
    return (x * 0.5) * (1 + tf.math.erf(x * 0.5**0.5))


def _activation(function: Callable[[tf.Tensor], tf.Tensor], x: tf.Tensor) -> tf.Tensor:
    product = _before(x, "Cast", "Reshape")
    return _shaped(function(product), x) if product.op.type == "BiasAdd" else function(x)


def _attention(heads: int, query: tf.Tensor, key: tf.Tensor, value: tf.Tensor) -> tf.Tensor:
    """It works in its projections' type, and leaves turning the keys to the product."""

    def split(x: tf.Tensor) -> tf.Tensor:
        x = tf.reshape(_before(x, "Cast"), (-1, x.shape[1], heads, x.shape[2] // heads))
        return tf.transpose(x, (0, 2, 1, 3))

    weights = tf.nn.softmax(tf.matmul(split(query), split(key), transpose_b=True))
    mixed = tf.transpose(tf.matmul(weights, split(value)), (0, 2, 1, 3))
    return tf.cast(tf.reshape(mixed, (-1, *query.shape[1:])), query.dtype)
