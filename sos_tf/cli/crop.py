"""sos-tf crop"""

import argparse
import functools
import math
import os
import re
import sys
from typing import Any, NamedTuple

from sos_tf.cli import options
from sos_tf.cli.options import FORMATS, PICTURE_FORMATS, PIPE
from sos_tf.core.errors import UsageError

_PRINTED = ("paths", "jsonl")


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


def _formats(formats: tuple[str, ...], text: str) -> list[str]:
    if not set(names := options.names(text.lower())) <= {*formats, *_PRINTED}:
        known = ", ".join(formats + _PRINTED)
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of {known}")
    return names


def new_parser(formats: tuple[str, ...] = PICTURE_FORMATS) -> argparse.ArgumentParser:
    """The command's options, which the server takes too."""
    parser = options.parser_for("crop")
    add, shape = (
        parser.add_argument,
        parser.add_mutually_exclusive_group(required=True).add_argument,
    )
    add("paths", nargs="+", metavar="PATH", help="photos, videos, folders, or - for standard input")
    shape("--aspect", type=_aspects, action="extend", help="width to height, as in 1:1 or 1:1,16:9")
    shape("--size", type=_sizes, action="extend", help="crop and resize, as in 200x200,800x450")
    add(
        "--margin",
        type=options.share,
        help="zoom in, leaving this share of the objects' size around them",
    )
    add("--pad", type=_colour, metavar="COLOUR", help="add bars rather than cut the objects")
    target = parser.add_mutually_exclusive_group(required=True).add_argument
    target("--output_dir", help="gets NAME_crop.jpg for each photo")
    target("--output", metavar="FILE", help="for one crop of one photo: a file, or - for a pipe")
    add(
        "--format",
        type=functools.partial(_formats, formats),
        action="extend",
        default=[],
        help=f"of the crops ({', '.join(formats)}), of what is printed (paths, jsonl), or both",
    )
    options.add_overwrite(parser)
    options.add_model_options(parser)
    return parser


def _parse(arguments: list[str]) -> argparse.Namespace:
    options.add_videos(parser := new_parser(FORMATS))
    chosen = parser.parse_intermixed_args(arguments)
    pictures, printed = set(chosen.format) - set(_PRINTED), set(chosen.format) & set(_PRINTED)
    if len(pictures) > 1 or len(printed) > 1:
        parser.error("--format takes one format for the crops, and one of paths and jsonl")
    chosen.picture, chosen.printed = min(pictures, default=None), min(printed, default="paths")
    if chosen.output_dir == PIPE:
        chosen.output, chosen.output_dir = PIPE, None
    if chosen.output is not None:
        first, *others = chosen.paths
        if others or os.path.isdir(first) or len(chosen.aspect or chosen.size) > 1:  # noqa: PTH112
            parser.error("a file or a pipe takes one crop of one photo; name an --output_dir")
        if chosen.output == PIPE and printed:
            parser.error(f"the crop goes to standard output, so {chosen.printed} cannot")
        chosen.picture = options.picture_format(chosen.output, chosen.picture, FORMATS)
    return chosen


def run(arguments: list[str]) -> int:
    """Saves a crop of each photo in each shape, and prints its path or writes it to a pipe."""
    chosen = _parse(arguments)
    from sos_tf.cli import rows
    from sos_tf.cli.batch import Batch, Job
    from sos_tf.cli.clips import ClipCropper, clip_of, still_suffix
    from sos_tf.core.files import expanded, file_id
    from sos_tf.images import MAX_PIXELS
    from sos_tf.jobs.crops import Cropper, corners
    from sos_tf.saving.origin import photo_origin
    from sos_tf.saving.output import Output

    shapes = {f"crop{shape.name}": shape for shape in chosen.aspect or chosen.size}
    if len(shapes) == 1:
        shapes = {"crop": shapes.popitem()[1]}
    model, limit = options.load_model(chosen), chosen.max_pixels or MAX_PIXELS
    model.require("saliency")
    choices = bool(chosen.size), chosen.margin, chosen.pad  # A file's shape is in its kind.
    recipe = options.recipe("crop", options.model_names(chosen), *choices)
    folder = None if chosen.output_dir is None else expanded(chosen.output_dir)
    batch = Batch(chosen.paths, folder, recipe, chosen.overwrite, videos=chosen.videos)

    def output(job: Job, label: str, suffix: str) -> Output | None:
        kind = f"crop{shapes[label].name}"
        if job.stem:
            return job.stem.labelled(label, suffix, kind)
        if chosen.output == PIPE:
            return None
        origin, inputs = photo_origin(job.source, recipe), {file_id(job.path)} - {None}
        return Output(expanded(chosen.output), origin, chosen.overwrite, kind, inputs)

    def saved(job: Job, label: str, suffix: str, content: bytes) -> str:
        if file := output(job, label, suffix):
            return file.write(content)
        sys.stdout.buffer.write(content)
        return PIPE

    def work(job: Job) -> dict[str, Any]:
        windows, files = {}, {}
        if clip := clip_of(job.source, job.prediction, chosen):
            camera = ClipCropper(chosen, model, clip, job.path, job.path not in chosen.paths)
            for label, shape in shapes.items():
                file = output(job, label, camera.suffix)
                path, files[label] = camera.saved(shape.aspect, shape.size, file)
                windows[label] = corners(path) if chosen.printed == "jsonl" else []
            return {**windows, "files": files}
        suffix = still_suffix(chosen.picture and f".{chosen.picture}", chosen.output is None)
        cropper = Cropper(model, job.prediction, chosen.margin, chosen.pad, limit)
        for label, shape in shapes.items():
            windows[label] = corners(window := cropper.window(shape.aspect))
            files[label] = saved(job, label, *cropper.picture(window, shape.size, suffix))
        return {**windows, "files": files}

    show = rows.printer(chosen.printed)
    for row in batch.run(model, work):
        is_paths = chosen.printed == "paths" and "files" in row
        for line in [{"path": path} for path in row["files"].values()] if is_paths else [row]:
            if chosen.output != PIPE:
                show(line)
    return int(batch.failed)
