"""Takes depthwise convolutions out of a file's int8 weights, which the converter cannot do.

XNNPACK has no kernel for them, so they would be slow and cut the graph into pieces.
"""

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils


def widen_depthwise(content: bytes) -> bytes:
    """The same file with its int8 depthwise kernels as float32."""
    model = flatbuffer_utils.read_model_from_bytearray(bytearray(content))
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
    return bytes(flatbuffer_utils.convert_object_to_bytearray(model))
