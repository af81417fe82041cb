"""Exports an ONNX file, with tf2onnx."""

import dataclasses
import tempfile
from pathlib import Path

import keras
import onnx
import tensorflow as tf
import tf2onnx

from sos_tf.core.extras import native_chatter_hidden
from sos_tf.core.locations import MODEL_INFO
from sos_tf.core.outputs import ModelInfo
from sos_tf.exporting.drift import (
    FLOAT_LIMIT,
    QUANTIZED_LIMIT,
    Reference,
    check_images,
    derived_outputs,
)
from sos_tf.exporting.rewrites import fused
from sos_tf.exporting.signatures import Tensors, answers, image_spec, subjects
from sos_tf.runtimes.onnx_runtime import OnnxRuntime, quiet_onnxruntime
from sos_tf.runtimes.tensorflow_runtimes import KerasRuntime
from sos_tf.saving.output import claim

_OPSET = 17


def export_onnx(
    network: keras.Model,
    output_dir: Path,
    photos: Path | None = None,
    variant: str = "float32",
    made_from: str | Path | None = None,
    overwrite: bool = False,
) -> Path:
    """Writes `output_dir`/NAME.onnx, in the `variant` "float32" or "int8_weights".

    The other arguments are those of `export_tflite`.
    """
    source = KerasRuntime(network)
    info = dataclasses.replace(source.info, agreed=True)
    inputs = [[name] for name in (info.fingerprint, made_from) if name]
    output = claim(output_dir / f"{info.name}.onnx", *inputs, overwrite=overwrite)
    reference = Reference(source, check_images(photos, info))
    model, limit = _converted(network, info), FLOAT_LIMIT
    if variant == "int8_weights":
        model, limit = _quantized(model), QUANTIZED_LIMIT
    onnx.helper.set_model_props(model, {MODEL_INFO: info.to_json()})
    content = model.SerializeToString()
    runtime = OnnxRuntime(content)
    runtime.info = dataclasses.replace(info, outputs=info.outputs + derived_outputs(info))
    reference.check(variant, runtime, limit)
    output.write(content)
    return output.path


def _converted(network: keras.Model, info: ModelInfo) -> onnx.ModelProto:
    @tf.function(autograph=False)
    def function(image: tf.Tensor) -> Tensors:
        outputs = answers(network, info, image)
        return outputs | ({"subject": subjects(outputs)} if "object_logits" in outputs else {})

    with fused(network), native_chatter_hidden():
        model, _ = tf2onnx.convert.from_function(function, [image_spec(info)], opset=_OPSET)
    return model


def _quantized(model: onnx.ModelProto) -> onnx.ModelProto:
    """Matrix products only: ONNX Runtime's integer convolution is slower than its float one."""
    quantization = quiet_onnxruntime("onnxruntime.quantization")
    with tempfile.TemporaryDirectory() as folder, native_chatter_hidden():
        file = Path(folder) / "model.onnx"
        quantization.quantize_dynamic(model, file, ["MatMul"], per_channel=True, reduce_range=True)
        return onnx.load(file)
