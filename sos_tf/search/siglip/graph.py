"""Writes a .tflite file op by op, since the usual converter needs TensorFlow."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_SCHEMA_VERSION = 3


class Graph:
    """A network with one input and one output. A tensor is known by its number."""

    def __init__(self) -> None:
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._kinds: list[int] = []
        self._buffers: list[Any] = [schema.BufferT()]  # The first is for computed tensors.

    def shape(self, tensor: int) -> list[int]:
        """A tensor's shape."""
        return list(self._tensors[tensor].shape)

    def tensor(self, shape: Sequence[int], dtype: str = "float32") -> int:
        """A tensor that is given, or computed, when the network runs."""
        kind = getattr(schema.TensorType, dtype.upper())
        self._tensors.append(schema.TensorT(shape=list(shape), type=kind))
        return len(self._tensors) - 1

    def constant(self, values: np.ndarray) -> int:
        """A tensor that is stored in the file."""
        number = self.tensor(values.shape, values.dtype.name)
        self._tensors[number].buffer = len(self._buffers)
        self._buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return number

    def quantized(self, matrix: np.ndarray) -> int:
        """A matrix that is stored as int8, with a scale for each row."""
        scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / 127
        number = self.constant(np.rint(matrix / scales[:, None]).astype(np.int8))
        self._tensors[number].quantization = schema.QuantizationParametersT(
            scale=scales.astype(np.float32), zeroPoint=np.zeros(len(scales), np.int64)
        )
        return number

    def op(
        self, name: str, inputs: Sequence[int], shape: Sequence[int], options: Any = None
    ) -> int:
        """Adds a built-in operator, whose result is float32 of `shape`."""
        if (kind := getattr(schema.BuiltinOperator, name)) not in self._kinds:
            self._kinds.append(kind)
        result = self.tensor(shape)
        operator = schema.OperatorT(self._kinds.index(kind), list(inputs), [result])
        if options is not None:
            options_name = type(options).__name__.removesuffix("T")
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options_name)
            operator.builtinOptions = options
        self._operators.append(operator)
        return result

    def serialized(self, source: int, result: int) -> bytearray:
        """The file. Its signature, serving_default, takes `image` and gives `embedding`.

        The input has that name whatever it holds, since `Interpreters` feeds it by it.
        """
        self._tensors[source].name, self._tensors[result].name = "image", "embedding"
        model = schema.ModelT(
            version=_SCHEMA_VERSION,
            operatorCodes=[
                schema.OperatorCodeT(deprecatedBuiltinCode=min(kind, 127), builtinCode=kind)
                for kind in self._kinds
            ],
            subgraphs=[schema.SubGraphT(self._tensors, [source], [result], self._operators)],
            buffers=self._buffers,
            signatureDefs=[
                schema.SignatureDefT(
                    inputs=[schema.TensorMapT("image", source)],
                    outputs=[schema.TensorMapT("embedding", result)],
                    signatureKey="serving_default",
                )
            ],
        )
        stored = sum(len(buffer.data) for buffer in self._buffers[1:])
        builder = flatbuffers.Builder(stored + 2**22)  # Growing would double it.
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return builder.Output()
