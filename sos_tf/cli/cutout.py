"""sos-tf cutout"""

import argparse
import dataclasses
import math
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sos_tf.cli import cutout_options, options
from sos_tf.cli.options import FORMATS, PICTURE_FORMATS, PIPE
from sos_tf.cli.terminal import complain
from sos_tf.core.errors import ImageError, UsageError
from sos_tf.core.words import amount

if TYPE_CHECKING:
    from sos_tf.jobs.cutouts import Cutter
    from sos_tf.saving.output import Output

_POINT, _BOX = "X,Y", "X0,Y0,X1,Y1"


def _pixels(text: str, form: str) -> tuple[int, ...]:
    parts = text.split(",")
    are_numbers = all(re.fullmatch(r"\s*-?\d{1,9}(\.\d*)?\s*", part) for part in parts)
    if len(parts) != len(form.split(",")) or not are_numbers:
        raise argparse.ArgumentTypeError(f"{text!r} is not {form} in pixels")
    return tuple(int(float(part)) for part in parts)


def _point(text: str) -> tuple[int, ...]:
    return _pixels(text, _POINT)


def _box(text: str) -> tuple[int, ...]:
    return _pixels(text, _BOX)


def new_parser(formats: tuple[str, ...] = PICTURE_FORMATS) -> argparse.ArgumentParser:
    """The command's options, which the server takes too."""
    parser = options.parser_for("cutout")
    add = parser.add_argument
    add("source", metavar="IN", help="a photo, a video, a folder, or - for standard input")
    add("target", metavar="OUT", help=f"a file (.{', .'.join(formats)}), a folder, or -")
    add("--each", action="store_true", help="write one cut-out for each object")
    add(
        "--format",
        type=str.lower,
        choices=formats,
        help="for a folder or a pipe (default: png)",
    )
    options.add_overwrite(parser)
    cutout_options.add_style(parser)
    add = parser.add_argument_group("to correct one photo, in its upright pixels").add_argument
    add("--box", type=_box, action="append", default=[], metavar=_BOX, help="take the thing in it")
    add("--keep", type=_point, action="append", default=[], metavar=_POINT, help="add this part")
    add("--drop", type=_point, action="append", default=[], metavar=_POINT, help="leave it out")
    add("--mask", type=options.path, metavar="FILE", help="your own mask, as grey levels or alpha")
    return parser


def _parse(arguments: list[str]) -> argparse.Namespace:
    options.add_videos(parser := new_parser(FORMATS))
    chosen = parser.parse_intermixed_args(cutout_options.with_trim_margin(arguments))
    is_corrected = chosen.box or chosen.keep or chosen.drop or chosen.mask
    if is_corrected and chosen.source != PIPE and os.path.isdir(chosen.source):  # noqa: PTH112
        parser.error("--box, --keep, --drop and --mask are for one photo, and IN is a folder")
    if chosen.each and chosen.target == PIPE:
        parser.error("--each writes several files, so OUT cannot be -")
    return chosen


def _is_for_folder(chosen: argparse.Namespace) -> bool:
    """Whether OUT is a folder. If it is a file, its suffix sets the format."""
    from sos_tf.core.files import PICTURE_SUFFIXES, VIDEO_SUFFIXES, expanded

    from_folder = chosen.source != PIPE and os.path.isdir(chosen.source)  # noqa: PTH112
    target, is_pipe = expanded(chosen.target), chosen.target == PIPE
    if not is_pipe and (target.is_dir() or chosen.target.endswith(("/", os.sep))):
        return True
    suffix = target.suffix.lower()
    if from_folder:
        if is_pipe or suffix in PICTURE_SUFFIXES | VIDEO_SUFFIXES:
            raise UsageError(f"{chosen.source} is a folder, so OUT must be one too.")
        return True
    if not is_pipe and not suffix:
        raise UsageError(f"{target} must end in .png or the like, or in / for a folder.")
    chosen.format = options.picture_format(chosen.target, chosen.format, FORMATS)
    return False


def _cutter(chosen: argparse.Namespace) -> Cutter:
    from sos_tf.core.locations import DEFAULT_MODEL
    from sos_tf.images.clips import is_video
    from sos_tf.jobs.corrections import Correction, read_alpha

    if is_video(os.path.expanduser(chosen.source)):  # noqa: PTH111
        chosen.default_model = DEFAULT_MODEL
    box, mask = next(iter(chosen.box), None), read_alpha(chosen.mask) if chosen.mask else None
    keep, drop, others = map(tuple, (chosen.keep, chosen.drop, chosen.box[1:]))
    correction = Correction(box, keep, drop, mask, others)
    cutter = cutout_options.load_cutter(chosen, chosen.format and f".{chosen.format}", chosen.each)
    return dataclasses.replace(cutter, correction=correction)


def _name_doubtful(qualities: Iterable[tuple[str, float | None]]) -> None:
    """Names the photos whose masks deserve a look, worst first."""
    from sos_tf.core.selection import DOUBTFUL

    doubtful = sorted((x, path) for path, x in qualities if x is not None and x < DOUBTFUL)
    for quality, path in doubtful:
        complain(f"{path}: doubtful cut-out (quality {math.floor(100 * quality) / 100:.2f})")
    if doubtful:
        those = "it" if len(doubtful) == 1 else f"those {len(doubtful)}"
        complain(f"Look at {those}. To correct one, use --box, --keep and --drop, or sos-tf edit.")


def _to_folder(chosen: argparse.Namespace, cutter: Cutter) -> int:
    from sos_tf.cli.batch import Batch, Job
    from sos_tf.cli.clips import ClipCutter, clip_of, still_suffix
    from sos_tf.cli.rows import say_path
    from sos_tf.saving.output import write_numbered

    folder, recipe = options.path(chosen.target), cutout_options.recipe(chosen, cutter)
    also_read = map(str, filter(None, [cutter.background.path, chosen.mask]))
    batch = Batch([chosen.source], folder, recipe, chosen.overwrite, also_read, chosen.videos)
    clip_cutter = ClipCutter(chosen, cutter)

    def work(job: Job) -> dict[str, Any]:
        assert job.stem is not None
        stem = cutter.correction.noted_in(job.stem)
        clip, is_walked = clip_of(job.source, job.prediction, chosen), job.path != chosen.source
        suffix = (
            clip_cutter.suffix(clip, is_walked) if clip else still_suffix(cutter.suffix, is_walked)
        )
        first = stem.labelled("cutout" + "1" * chosen.each, suffix or ".png")
        if not cutter.correction and first.saved_prompts():
            return {"corrected": str(first.path)}
        if clip and suffix:
            return {"saved": [clip_cutter.saved(clip, suffix, first)]}
        files, quality = dataclasses.replace(cutter, suffix=suffix).cut(job.prediction)
        if chosen.each:
            return {"saved": write_numbered(stem, "cutout", files), "quality": quality}
        path = stem.labelled("cutout", files[0].suffix).write(files[0].content)
        return {"saved": [path], "quality": quality}

    corrected, qualities = [], []
    for row in batch.run(cutter.model, work):
        corrected += [row["corrected"]] if "corrected" in row else []
        qualities.append((row["path"], row.get("quality")))
        for path in row.get("saved", ()):
            say_path(path, null=False)
    if corrected:
        complain(f"Kept {amount(len(corrected), 'corrected result')}, such as {corrected[0]}")
    _name_doubtful(qualities)
    return int(batch.failed)


def _named_outputs(chosen: argparse.Namespace, photo: Path | bytes, cutter: Cutter) -> list[Output]:
    """OUT, or with --each STEM_1, STEM_2 and so on. The first is checked before any work."""
    from sos_tf.core.files import file_id
    from sos_tf.core.outputs import MAX_BOXES

    target, recipe = options.path(chosen.target), cutout_options.recipe(chosen, cutter)
    output = cutter.output(target, photo, recipe, chosen.overwrite)
    inputs = {*output.inputs, chosen.mask and file_id(chosen.mask)} - {None}
    numbered = [target.with_stem(f"{target.stem}_{n + 1}") for n in range(MAX_BOXES)]
    paths = numbered if chosen.each else [target]
    first, *rest = (dataclasses.replace(output, path=path, inputs=inputs) for path in paths)
    return [first.claimed(), *rest]


def _to_file_or_pipe(chosen: argparse.Namespace, cutter: Cutter) -> int:
    from sos_tf.cli.batch import first_prediction
    from sos_tf.cli.clips import ClipCutter, clip_of, still_suffix
    from sos_tf.cli.rows import say_path
    from sos_tf.saving.output import write_all

    photo = sys.stdin.buffer.read() if chosen.source == PIPE else options.path(chosen.source)
    outputs = [] if chosen.target == PIPE else _named_outputs(chosen, photo, cutter)
    try:
        prediction, clip_cutter = first_prediction(cutter.model, photo), ClipCutter(chosen, cutter)
        if clip := clip_of(photo, prediction, chosen):
            path = clip_cutter.saved(clip, clip_cutter.suffix(clip), next(iter(outputs), None))
            if outputs:
                say_path(path, null=False)
            return 0
        still_suffix(cutter.suffix, is_walked=False)
        files, quality = cutter.cut(prediction)
    except ImageError as error:
        raise ImageError(error.cause, chosen.source) from error
    if not outputs:
        sys.stdout.buffer.write(files[0].content)
    for path in write_all(outputs, [file.content for file in files]):
        say_path(path, null=False)
    _name_doubtful([(chosen.source, quality)])
    return 0


def run(arguments: list[str]) -> int:
    """Saves the cut-outs and prints their paths, or writes the one to standard output."""
    chosen = _parse(arguments)
    write = _to_folder if _is_for_folder(chosen) else _to_file_or_pipe
    return write(chosen, _cutter(chosen))
