"""SigLIP's two transformers as LiteRT graphs with int8 weights, from the publisher's tensors."""

from collections.abc import Callable

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from sos_tf.search.siglip.graph import Graph

Tensors = Callable[[str], np.ndarray]  # A float32 tensor, by its name in the tower.
_EPSILON = 1e-6


def photo_tower(tensors: Tensors, layers: int, heads: int) -> bytearray:
    """Takes [1, patches, patch * patch * 3] pixels in -1..1, and gives [1, width]."""
    tower = _Tower(tensors, layers, heads)
    graph, positions = tower.graph, tensors("embeddings.position_embedding.weight")
    kernel = tensors("embeddings.patch_embedding.weight").transpose(0, 2, 3, 1)
    kernel = kernel.reshape(len(kernel), -1)
    source = graph.tensor([1, len(positions), kernel.shape[1]])
    # Raw pixels would lose their detail in int8.
    x = tower.linear(source, graph.constant(kernel), tensors("embeddings.patch_embedding.bias"))
    x = tower.norm(tower.encoder(x, positions), "post_layernorm")
    return graph.serialized(source, tower.attention_pooling(x))


def text_tower(tensors: Tensors, layers: int, heads: int) -> bytearray:
    """Takes [1, tokens, width] token embeddings, and gives [tokens, width]; the last row counts."""
    tower, positions = (
        _Tower(tensors, layers, heads),
        tensors("embeddings.position_embedding.weight"),
    )
    source = tower.graph.tensor([1, *positions.shape])
    x = tower.encoder(tower.reshape(source, *positions.shape), positions)
    return tower.graph.serialized(source, tower.dense(tower.norm(x, "final_layer_norm"), "head"))


class _Tower:
    """Layers over [tokens, width] tensors."""

    def __init__(self, tensors: Tensors, layers: int, heads: int) -> None:
        self.graph, self._tensors, self._layers, self._heads = Graph(), tensors, layers, heads

    def encoder(self, x: int, positions: np.ndarray) -> int:
        x = self._binary("ADD", x, self.graph.constant(positions))
        for layer in range(self._layers):
            name = f"encoder.layers.{layer}"
            y = self.norm(x, f"{name}.layer_norm1")
            y = self._attention(*(self.dense(y, f"{name}.self_attn.{p}_proj") for p in "qkv"))
            x = self._binary("ADD", x, self.dense(y, f"{name}.self_attn.out_proj"))
            x = self._add_mlp(x, f"{name}.layer_norm2", f"{name}.mlp")
        return x

    def attention_pooling(self, x: int) -> int:
        kernels = np.split(self._tensors("head.attention.in_proj_weight"), 3)
        biases = np.split(self._tensors("head.attention.in_proj_bias"), 3)
        query = self.graph.constant(self._tensors("head.probe")[0] @ kernels[0].T + biases[0])
        key, value = (self.linear(x, self.graph.quantized(kernels[i]), biases[i]) for i in (1, 2))
        x = self.dense(self._attention(query, key, value), "head.attention.out_proj")
        return self._add_mlp(x, "head.layernorm", "head.mlp")

    def dense(self, x: int, name: str) -> int:
        kernel = self.graph.quantized(self._tensors(f"{name}.weight"))
        return self.linear(x, kernel, self._tensors(f"{name}.bias"))

    def linear(self, x: int, kernel: int, bias: np.ndarray) -> int:
        """With an int8 kernel, LiteRT quantizes each token by its own range as it runs."""
        shape = [self.graph.shape(x)[-2], len(bias)]
        options = schema.FullyConnectedOptionsT(asymmetricQuantizeInputs=True)
        inputs = [x, kernel, self.graph.constant(bias)]
        return self.graph.op("FULLY_CONNECTED", inputs, shape, options)

    def norm(self, x: int, name: str) -> int:
        constant = self.graph.constant
        x = self._binary("SUB", x, self._mean(x))
        variance = self._mean(self._binary("MUL", x, x))
        variance = self._binary("ADD", variance, constant(np.array([_EPSILON], np.float32)))
        x = self._binary("MUL", x, self._unary("RSQRT", variance))
        x = self._binary("MUL", x, constant(self._tensors(f"{name}.weight")))
        return self._binary("ADD", x, constant(self._tensors(f"{name}.bias")))

    def reshape(self, x: int, *shape: int) -> int:
        return self.graph.op("RESHAPE", [x, self._integers(*shape)], shape)

    def _add_mlp(self, x: int, norm: str, name: str) -> int:
        y = self.dense(self.norm(x, norm), f"{name}.fc1")
        y = self._unary("GELU", y, schema.GeluOptionsT(approximate=True))
        return self._binary("ADD", x, self.dense(y, f"{name}.fc2"))

    def _attention(self, query: int, key: int, value: int) -> int:
        (rows, width), columns = self.graph.shape(query), self.graph.shape(key)[0]
        heads, depth = self._heads, width // self._heads
        query = self._binary("MUL", query, self.graph.constant(np.array([depth**-0.5], np.float32)))
        query, key, value = (
            self._swap(self.reshape(x, self.graph.shape(x)[0], heads, depth))
            for x in (query, key, value)
        )
        product, options = "BATCH_MATMUL", schema.BatchMatMulOptionsT
        logits = self.graph.op(product, [query, key], [heads, rows, columns], options(adjY=True))
        weights = self._unary("SOFTMAX", logits, schema.SoftmaxOptionsT(beta=1.0))
        mixed = self.graph.op(product, [weights, value], [heads, rows, depth], options())
        return self.reshape(self._swap(mixed), rows, width)

    def _swap(self, x: int) -> int:
        first, second, third = self.graph.shape(x)
        return self.graph.op("TRANSPOSE", [x, self._integers(1, 0, 2)], [second, first, third])

    def _mean(self, x: int) -> int:
        options = schema.ReducerOptionsT(keepDims=True)
        return self.graph.op("MEAN", [x, self._integers(1)], [self.graph.shape(x)[0], 1], options)

    def _unary(self, name: str, x: int, options: object = None) -> int:
        return self.graph.op(name, [x], self.graph.shape(x), options)

    def _binary(self, name: str, x: int, y: int) -> int:
        return self.graph.op(name, [x, y], self.graph.shape(x))

    def _integers(self, *values: int) -> int:
        return self.graph.constant(np.array(values, np.int32))
