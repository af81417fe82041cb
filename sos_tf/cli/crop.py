"""sos-tf crop"""

import argparse
import math
import re
from typing import Any, NamedTuple

from sos_tf.cli import options
from sos_tf.core.errors import UsageError


class _Shape(NamedTuple):
    name: str  # As in 16x9.
    aspect: float
    size: tuple[int, int] | None = None


def _aspect(text: str) -> _Shape:
    try:
        width, height = (*map(float, re.split("[:/xX]", text, maxsplit=1)), 1.0)[:2]
        if width > 0 and height > 0 and 0 < width / height < math.inf:
            return _Shape(f"{width:g}x{height:g}".replace("+", ""), width / height)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not like 1:1, 16:9 or 1.5")


def _aspects(text: str) -> list[_Shape]:
    return [_aspect(part) for part in text.split(",")]


def _sizes(text: str) -> list[_Shape]:
    sizes = (options.size(part.strip()) for part in text.split(","))
    return [_Shape(f"{width}x{height}", width / height, (width, height)) for width, height in sizes]


def _colour(text: str) -> tuple[int, ...]:
    from sos_tf.cutout.composing import colour_of

    try:
        colour = colour_of(text)
    except UsageError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    if colour is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not like white, '#ffe0c0' or transparent")
    return colour


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = options.parser_for("crop")
    add, shape = (
        parser.add_argument,
        parser.add_mutually_exclusive_group(required=True).add_argument,
    )
    add("paths", nargs="+", metavar="PATH", help="photos, folders, or - for standard input")
    shape("--aspect", type=_aspects, action="extend", help="width to height, as in 1:1 or 1:1,16:9")
    shape("--size", type=_sizes, action="extend", help="crop and resize, as in 200x200,800x450")
    add(
        "--margin",
        type=options.share,
        help="zoom in, leaving this share of the objects' size around them",
    )
    add("--pad", type=_colour, metavar="COLOUR", help="add bars rather than cut the objects")
    add("--output_dir", type=options.path, required=True)
    add("--format", choices=("paths", "jsonl"), default="paths")
    options.add_overwrite(parser)
    options.add_model_options(parser)
    return parser.parse_intermixed_args(arguments)


def run(arguments: list[str]) -> int:
    """Saves a crop of each photo in each shape, and prints its path."""
    chosen = _parse(arguments)
    from sos_tf.cli import rows
    from sos_tf.cli.batch import Batch, Job
    from sos_tf.images import MAX_PIXELS
    from sos_tf.jobs.crops import Cropper

    shapes = {f"crop{shape.name}": shape for shape in chosen.aspect or chosen.size}
    if len(shapes) == 1:
        shapes = {"crop": shapes.popitem()[1]}
    model, limit = options.load_model(chosen), chosen.max_pixels or MAX_PIXELS
    model.require("saliency")
    choices = bool(chosen.size), chosen.margin, chosen.pad  # A file's shape is in its kind.
    recipe = options.recipe("crop", options.model_names(chosen), *choices)
    batch = Batch(chosen.paths, chosen.output_dir, recipe, chosen.overwrite)

    def work(job: Job) -> dict[str, Any]:
        assert job.stem is not None
        cropper = Cropper(model, job.prediction, chosen.margin, chosen.pad, limit)
        windows, files = {}, {}
        for label, shape in shapes.items():
            window = cropper.window(shape.aspect)
            windows[label] = dict(zip(("xmin", "ymin", "xmax", "ymax"), window, strict=True))
            suffix, content = cropper.picture(window, shape.size)
            files[label] = job.stem.labelled(label, suffix, f"crop{shape.name}").write(content)
        return {**windows, "files": files}

    show = rows.printer(chosen.format)
    for row in batch.run(model, work):
        saved = chosen.format == "paths" and "files" in row
        for line in [{"path": path} for path in row["files"].values()] if saved else [row]:
            show(line)
    return int(batch.failed)
