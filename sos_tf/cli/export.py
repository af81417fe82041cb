"""sos-tf export"""

from collections.abc import Callable
from pathlib import Path

from sos_tf.cli import options
from sos_tf.core.extras import need_extra, need_tensorflow
from sos_tf.core.files import check_writable
from sos_tf.core.locations import DEFAULT_MODEL

_VARIANTS = {
    "saved_model": ("float32", "bfloat16"),
    "tflite": ("auto", "float32", "float16", "int8_weights", "int8"),
    "onnx": ("float32", "int8_weights"),
}
_FORMAT_OF = {"input_size": "tflite", "max_pixels": "saved_model"}


def run(arguments: list[str]) -> int:
    """Exports a model, and prints where it is."""
    parser = options.parser_for("export")
    add = parser.add_argument
    add("--model", default=DEFAULT_MODEL, help="a bundled name, a run folder or a .keras file")
    add("--format", choices=tuple(_VARIANTS), default="saved_model")
    add("--output_dir", type=options.path, required=True)
    add(
        "--photos", type=options.path, help="a folder to check the export on, and to calibrate int8"
    )
    listed = "; ".join(f"{format}: {', '.join(names)}" for format, names in _VARIANTS.items())
    add(
        "--variant",
        help=f"{listed}. The first is the default; auto is the fastest that keeps the answers",
    )
    add("--input_size", type=options.size, help="tflite: a fixed WIDTHxHEIGHT for vgg16_fcn")
    add(
        "--max_pixels",
        type=options.positive,
        help="saved_model: larger photos get ok=false (default: 64000000)",
    )
    options.add_overwrite(parser)
    chosen = parser.parse_args(arguments)
    given = {name: value for name in _FORMAT_OF if (value := getattr(chosen, name))}
    for name in given:
        if _FORMAT_OF[name] != chosen.format:
            parser.error(f"--{name} needs --format={_FORMAT_OF[name]}")
    variants = _VARIANTS[chosen.format]
    given["variant"] = chosen.variant or variants[0]
    if given["variant"] not in variants:
        parser.error(f"--variant must be one of {', '.join(variants)} for --format={chosen.format}")
    if chosen.photos and not chosen.photos.is_dir():
        parser.error(f"--photos: {chosen.photos} is not a folder")
    if chosen.format != "saved_model":  # That gets a new version, and so replaces nothing.
        given |= {"made_from": options.model_input(chosen.model), "overwrite": chosen.overwrite}
    check_writable(chosen.output_dir)

    export = _exporter(chosen.format)
    from sos_tf.models.saved import load_network

    print(export(load_network(chosen.model), chosen.output_dir, chosen.photos, **given))
    return 0


def _exporter(format: str) -> Callable[..., Path]:
    need_tensorflow("Exporting")
    if format == "onnx":
        for module in ("tf2onnx", "onnxruntime"):
            need_extra("onnx", module, "--format=onnx")
        from sos_tf.exporting.onnx_model import export_onnx

        return export_onnx
    from sos_tf.exporting.saved_model import export_saved_model
    from sos_tf.exporting.tflite import export_tflite

    return export_tflite if format == "tflite" else export_saved_model
