"""sos-tf export"""

from sos_tf.cli import options
from sos_tf.extras import need_tensorflow
from sos_tf.files import check_writable
from sos_tf.locations import DEFAULT_MODEL


def run(arguments: list[str]) -> int:
    """Exports a model, and prints where it is."""
    parser = options.parser_for("export")
    add = parser.add_argument
    add("--model", default=DEFAULT_MODEL, help="a bundled name, a run folder or a .keras file")
    add("--format", choices=("saved_model", "tflite"), default="saved_model")
    add("--output_dir", type=options.path, required=True)
    add(
        "--photos", type=options.path, help="a folder to check the export on, and to calibrate int8"
    )
    add(
        "--variant",
        choices=("auto", "float32", "float16", "int8_weights", "int8"),
        help="tflite: the default, auto, is the fastest that keeps the model's answers",
    )
    add("--input_size", type=options.size, help="tflite: a fixed WIDTHxHEIGHT for vgg16_fcn")
    add(
        "--max_pixels",
        type=options.positive,
        help="saved_model: larger photos get ok=false (default: 64000000)",
    )
    options.add_overwrite(parser)
    chosen = parser.parse_args(arguments)
    formats = {"variant": "tflite", "input_size": "tflite", "max_pixels": "saved_model"}
    given = {name: value for name in formats if (value := getattr(chosen, name))}
    for name in given:
        if formats[name] != chosen.format:
            parser.error(f"--{name} needs --format={formats[name]}")
    if chosen.photos and not chosen.photos.is_dir():
        parser.error(f"--photos: {chosen.photos} is not a folder")
    source = options.model_input(chosen.model)
    check_writable(chosen.output_dir)

    need_tensorflow("Exporting")
    from sos_tf.exporting.saved_model import export_saved_model
    from sos_tf.exporting.tflite import export_tflite
    from sos_tf.models.saved import load_network

    if chosen.format == "tflite":  # A SavedModel gets a new version, and so replaces nothing.
        given |= {"made_from": source, "overwrite": chosen.overwrite}
    export = export_tflite if chosen.format == "tflite" else export_saved_model
    print(export(load_network(chosen.model), chosen.output_dir, chosen.photos, **given))
    return 0
