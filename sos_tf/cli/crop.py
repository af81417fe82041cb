"""sos-tf crop"""

import argparse
import math
import re
from typing import Any

from sos_tf.cli import options


def _aspect(text: str) -> float:
    try:
        width, height = (*map(float, re.split("[:/xX]", text, maxsplit=1)), 1.0)[:2]
        if width > 0 and height > 0 and 0 < width / height < math.inf:
            return width / height
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not like 1:1, 16:9 or 1.5")


def run(arguments: list[str]) -> int:
    """Saves a crop of each photo, and prints its path."""
    parser = options.parser_for("crop")
    add, shape = parser.add_argument, parser.add_mutually_exclusive_group(required=True)
    add("paths", nargs="+", metavar="PATH", help="photos, folders, or - for standard input")
    shape.add_argument("--aspect", type=_aspect, help="width to height, as in 1:1 or 16:9")
    shape.add_argument("--size", type=options.size, help="crop to WIDTHxHEIGHT's shape, and resize")
    add(
        "--margin",
        type=options.share,
        help="zoom in, leaving this share of the objects' size around them",
    )
    add("--output_dir", type=options.path, required=True)
    add("--format", choices=("paths", "jsonl"), default="paths")
    options.add_overwrite(parser)
    options.add_model_options(parser)
    chosen = parser.parse_intermixed_args(arguments)
    from PIL import Image

    from sos_tf.cli import rows
    from sos_tf.cli.batch import Batch, Job
    from sos_tf.results.encoding import as_file

    model = options.load_model(chosen)
    model.require("saliency")
    batch = Batch(chosen.paths, chosen.output_dir, ["crop"], chosen.overwrite)

    def work(job: Job) -> dict[str, Any]:
        prediction = job.prediction
        window = prediction.crop_box(
            chosen.aspect or chosen.size[0] / chosen.size[1], chosen.margin
        )
        assert window is not None
        image = prediction.photo.pixels(window)
        if chosen.size:
            image = image.resize(chosen.size, Image.Resampling.LANCZOS, reducing_gap=3)
        return {
            "crop": dict(zip(("xmin", "ymin", "xmax", "ymax"), window, strict=True)),
            "files": {"crop": job.save("crop", as_file(image, prediction.photo))},
        }

    show = rows.printer(chosen.format)
    for row in batch.run(model, work):
        saved = chosen.format == "paths" and "files" in row
        show({"path": row["files"]["crop"]} if saved else row)
    return int(batch.failed)
