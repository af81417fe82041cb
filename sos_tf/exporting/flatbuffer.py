"""Changes to a converted TFLite file that the converter has no setting for."""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils


def _read(content: bytes) -> Any:
    return flatbuffer_utils.read_model_from_bytearray(bytearray(content))


def finished(content: bytes, dequantize_depthwise: bool) -> bytes:
    """The same file with the model as its first subgraph and signature."""
    model = _read(content)
    _put_model_first(model)
    if dequantize_depthwise:
        _dequantize_depthwise(model)
    _restore_epsilons(model)
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))


def weights(content: bytes) -> list[bytes]:
    """The bytes of each constant in a file."""
    return [bytes(buffer.data) for buffer in _read(content).buffers if buffer.data is not None]


def _put_model_first(model: Any) -> None:
    """Code that names no signature, as most phone code does, runs the first subgraph.

    No graph of ours has control flow, so only signatures refer to subgraphs.
    """
    model.signatureDefs.sort(key=lambda signature: signature.signatureKey != b"serving_default")
    model.subgraphs = [model.subgraphs[each.subgraphIndex] for each in model.signatureDefs]
    for number, signature in enumerate(model.signatureDefs):
        signature.subgraphIndex = number


def _dequantize_depthwise(model: Any) -> None:
    """XNNPACK has no kernel for int8 depthwise weights, which would cut the graph into pieces."""
    kernels = [
        graph.tensors[operator.inputs[1]]
        for graph in model.subgraphs
        for operator in graph.operators
        if operator.builtinOptionsType == schema.BuiltinOptions.DepthwiseConv2DOptions
    ]
    for kernel in (kernel for kernel in kernels if kernel.type == schema.TensorType.INT8):
        buffer = model.buffers[kernel.buffer]
        levels = np.frombuffer(bytes(buffer.data), np.int8).reshape(kernel.shape)
        buffer.data = (levels * kernel.quantization.scale).astype("<f4").ravel().view(np.uint8)
        kernel.type, kernel.quantization = schema.TensorType.FLOAT32, None


def _restore_epsilons(model: Any) -> None:
    """Float16 rounds the tiny constant that guards a division to 0, and 0 / 0 spoils every box.

    The converter drops any true addition of 0, so one that is left was of such a constant.
    """
    least = np.finfo(np.float16).smallest_subnormal
    for graph in model.subgraphs:
        sources = {operator.outputs[0]: operator.inputs[0] for operator in graph.operators}
        for operator in graph.operators:
            if operator.builtinOptionsType != schema.BuiltinOptions.AddOptions:
                continue
            for term in (graph.tensors[sources.get(number, number)] for number in operator.inputs):
                if term.type == schema.TensorType.FLOAT16:
                    stored = np.frombuffer(bytes(model.buffers[term.buffer].data), "<f2")
                    if stored.tolist() == [0]:
                        term.buffer = len(model.buffers)  # Its own may be shared with a true 0.
                        model.buffers.append(schema.BufferT())
                        model.buffers[-1].data = np.array([least], "<f2").view(np.uint8)
