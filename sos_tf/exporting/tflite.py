"""Exports a TFLite file: the fastest variant that keeps its source's answers."""

import dataclasses
import io
import logging
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import keras
import numpy as np

from sos_tf.core.errors import UsageError
from sos_tf.core.locations import MODEL_INFO
from sos_tf.core.outputs import COUNT_LABELS, ModelInfo
from sos_tf.exporting.conversion import to_tflite
from sos_tf.exporting.drift import (
    FLOAT_LIMIT,
    QUANTIZED_LIMIT,
    DriftError,
    Reference,
    check_images,
    derived_outputs,
)
from sos_tf.exporting.signatures import tflite_endpoints
from sos_tf.images import Size
from sos_tf.runtimes.litert import LiteRuntime
from sos_tf.runtimes.tensorflow_runtimes import KerasRuntime
from sos_tf.saving.output import claim

_log = logging.getLogger(__name__)


def export_tflite(
    network: keras.Model,
    output_dir: Path,
    photos: Path | None = None,
    variant: str = "auto",
    input_size: Size | None = None,
    made_from: str | Path | None = None,
    overwrite: bool = False,
) -> Path:
    """Writes `output_dir`/NAME.tflite.

    Args:
        network: The trained network.
        output_dir: Where to write.
        photos: Photos to compare on, and to calibrate "int8" with.
        variant: "float32", "float16", "int8_weights", "int8", or "auto".
        input_size: A fixed width and height for a network that takes any size.
        made_from: The network's name or path. An earlier export from there is replaced, as is one
            of the same weights.
        overwrite: Whether to replace any other file too.
    """
    source = KerasRuntime(network)
    if input_size and source.info.input_size not in (None, input_size):
        raise UsageError(f"{network.name} has a fixed input size already.")
    if variant == "int8" and not photos:
        raise UsageError("Full int8 is calibrated on your photos: pass --photos=FOLDER.")
    info = dataclasses.replace(source.info, input_size=input_size or source.info.input_size)
    inputs = [[name] for name in (info.fingerprint, made_from) if name]
    output = claim(output_dir / f"{info.name}.tflite", *inputs, overwrite=overwrite)
    reference = Reference(source, check_images(photos, info))

    def attempt(name: str) -> tuple[float, bytes]:
        content = convert(network, info, name, reference.images)
        limit = QUANTIZED_LIMIT if name.startswith("int8") else FLOAT_LIMIT
        runtime = LiteRuntime(content)
        runtime.info = dataclasses.replace(info, outputs=info.outputs + derived_outputs(info))
        return reference.check(name, runtime, limit), content

    passed = {}
    # float16 only halves the file: on a CPU it becomes float32 on loading.
    for name in (
        ["float32", "int8_weights", *["int8"] * bool(photos)] if variant == "auto" else [variant]
    ):
        try:
            passed[name] = attempt(name)
        except DriftError as error:
            if not passed:
                raise
            _log.info("%s", error)
    chosen = min(passed, key=lambda name: passed[name][0])
    _log.info("Writing %s", chosen)
    output.write(passed[chosen][1])
    return output.path


def convert(
    network: keras.Model, info: ModelInfo, variant: str, images: Sequence[np.ndarray] = ()
) -> bytes:
    """The unchecked file. Labels and description follow it as a zip, as in TFLite's metadata."""
    # Full int8 is too coarse to measure specks.
    info = dataclasses.replace(info, agreed=variant != "int8")
    endpoints = tflite_endpoints(network, info)

    def calibration() -> Iterator[tuple[str, dict[str, np.ndarray]]]:
        for image in images[::2]:  # The other half checks the result on unseen photos.
            yield "serving_default", {"image": image[None]}
            if "resize_map" in endpoints:
                levels = np.linspace(0, 1, image[..., 0].size, dtype=np.float32)
                saliency, size = levels.reshape(1, *image.shape[:2]), np.array([9, 9], np.int32)
                yield "resize_map", {"saliency": saliency, "size": size}

    file = io.BytesIO(to_tflite(network, endpoints, variant, calibration()))
    with zipfile.ZipFile(file, "a") as attached:
        attached.writestr(zipfile.ZipInfo(MODEL_INFO), info.to_json())
        attached.writestr(zipfile.ZipInfo("labels.txt"), "\n".join(COUNT_LABELS) + "\n")
    return file.getvalue()
