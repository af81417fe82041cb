"""Caffe's GoogLeNet: 5x5 branches, two LRNs and no batch normalisation."""

from pathlib import Path

import keras
import numpy as np
from keras import layers

from sos_tf.core.errors import DataError
from sos_tf.models.layers import LocalResponseNorm, Normalize, Tensor, Tensors
from sos_tf.models.pretrained import LayerWeights, conv_kernel

ONNX_URL = "https://huggingface.co/onnxmodelzoo/googlenet-12/resolve/main/googlenet-12.onnx"
# From the ONNX model zoo's manifest. It pins the download, whatever becomes of that branch.
_SHA256 = "c99c507058eaf41de8723408fdda7db8325cb57f0a89f2ee07a716d6e963e14e"
_BRANCHES = ("1x1", "3x3_reduce", "3x3", "5x5_reduce", "5x5", "pool_proj")
_MODULES = {
    "3a": (64, 96, 128, 16, 32, 32),
    "3b": (128, 128, 192, 32, 96, 64),
    "4a": (192, 96, 208, 16, 48, 64),
    "4b": (160, 112, 224, 24, 64, 64),
    "4c": (128, 128, 256, 24, 64, 64),
    "4d": (112, 144, 288, 32, 64, 64),
    "4e": (256, 160, 320, 32, 128, 128),
    "5a": (256, 160, 320, 32, 128, 128),
    "5b": (384, 192, 384, 48, 128, 128),
}
CAFFE_LAYERS = (
    "conv1/7x7_s2",
    "conv2/3x3_reduce",
    "conv2/3x3",
    *(f"inception_{module}/{branch}" for module in _MODULES for branch in _BRANCHES),
)


def _conv(x: Tensor, filters: int, size: int, name: str) -> Tensor:
    return layers.Conv2D(filters, size, padding="same", activation="relu", name=name)(x)


def _inception(x: Tensor, name: str, widths: tuple[int, ...]) -> Tensor:
    one, reduce3, three, reduce5, five, project = widths
    branches = [
        _conv(x, one, 1, f"{name}_1x1"),
        _conv(_conv(x, reduce3, 1, f"{name}_3x3_reduce"), three, 3, f"{name}_3x3"),
        _conv(_conv(x, reduce5, 1, f"{name}_5x5_reduce"), five, 5, f"{name}_5x5"),
        _conv(layers.MaxPooling2D(3, 1, "same")(x), project, 1, f"{name}_pool_proj"),
    ]
    return layers.Concatenate(name=name)(branches)


def build(image: Tensor) -> Tensors:
    """Features at 1/32 resolution."""
    x = layers.ZeroPadding2D(3)(Normalize((123, 117, 104), (1, 1, 1))(image))
    x = layers.Conv2D(64, 7, 2, activation="relu", name="conv1_7x7_s2")(x)
    x = LocalResponseNorm()(layers.MaxPooling2D(3, 2, "same")(x))
    x = LocalResponseNorm()(_conv(_conv(x, 64, 1, "conv2_3x3_reduce"), 192, 3, "conv2_3x3"))
    for module, widths in _MODULES.items():
        if module.endswith("a"):
            x = layers.MaxPooling2D(3, 2, "same")(x)
        x = _inception(x, f"inception_{module}", widths)
    return {"features": x, "pooled": layers.GlobalAveragePooling2D()(x)}


def _from_onnx(file: Path) -> list[list[np.ndarray]]:
    import onnx

    graph = onnx.load(file).graph
    tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    convolutions = [node.input for node in graph.node if node.op_type == "Conv"]
    return [[conv_kernel(tensors[kernel]), tensors[bias]] for _, kernel, bias in convolutions]


def _from_npz(file: Path) -> list[list[np.ndarray]]:
    with np.load(file) as tensors:
        return [[tensors[f"{name}/kernel"], tensors[f"{name}/bias"]] for name in CAFFE_LAYERS]


def pretrained(file: Path | None) -> LayerWeights:
    """BVLC's ImageNet weights, from the ONNX model zoo or from an .onnx or .npz file."""
    try:
        path = file or Path(keras.utils.get_file(origin=ONNX_URL, file_hash=_SHA256))
        arrays = _from_npz(path) if path.suffix == ".npz" else _from_onnx(path)
        weights = {n.replace("/", "_"): a for n, a in zip(CAFFE_LAYERS, arrays, strict=True)}
    except Exception as error:
        raise DataError(
            f"Cannot read GoogLeNet's weights ({error}). Download {ONNX_URL}, and give it to "
            "`train` as --weights=FILE or to `reproduce` as --googlenet=FILE."
        ) from error
    first = weights["conv1_7x7_s2"]
    first[0] = first[0][:, :, ::-1]  # Caffe's input is BGR.
    return weights
