"""sos-tf cutout"""

import argparse
import itertools
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sos_tf.cli import options
from sos_tf.core.errors import ImageError, UsageError

if TYPE_CHECKING:
    from sos_tf.cutout.composing import Background
    from sos_tf.jobs.cutouts import Cutter
    from sos_tf.saving.output import Output

_FORMATS = ("png", "webp", "avif", "jpg", "jpeg", "gif")
_PIPE = "-"


def _with_trim_margin(arguments: list[str]) -> list[str]:
    """A bare --trim takes a margin that follows it, but neither IN nor OUT."""

    def is_margin(text: str) -> bool:
        return bool(options.SHARE.fullmatch(text)) and not os.path.lexists(text)

    pairs = itertools.pairwise([*arguments, ""])
    return [x + "=0" * (x == "--trim" and not is_margin(following)) for x, following in pairs]


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = options.parser_for("cutout")
    add = parser.add_argument
    add("source", metavar="IN", help="a photo, a folder, or - for standard input")
    add("target", metavar="OUT", help=f"a file (.{', .'.join(_FORMATS)}), a folder, or -")
    add("--background", help="a colour (white, '#ffe0c0'), blur, or a picture (default: none)")
    add(
        "--trim",
        type=options.share,
        nargs="?",
        metavar="MARGIN",
        help="crop to the subject; --trim=10%% leaves a margin",
    )
    add("--each", action="store_true", help="write one cut-out for each object")
    add("--format", type=str.lower, choices=_FORMATS, help="for a folder or a pipe (default: png)")
    add("--keep_metadata", action="store_true", help="keep author, copyright and dates")
    options.add_overwrite(parser)
    options.add_model_options(parser, default="glance_fine")
    chosen = parser.parse_intermixed_args(_with_trim_margin(arguments))
    if chosen.each and chosen.target == _PIPE:
        parser.error("--each writes several files, so OUT cannot be -")
    if chosen.target == _PIPE and sys.stdout.isatty():
        parser.error("standard output is a terminal; redirect it, or name a file")
    return chosen


def _is_for_folder(chosen: argparse.Namespace) -> bool:
    """Whether OUT is a folder. If it is a file, its suffix sets the format."""
    from sos_tf.core.files import PICTURE_SUFFIXES, expanded

    from_folder = chosen.source != _PIPE and os.path.isdir(chosen.source)  # noqa: PTH112
    target, is_pipe = expanded(chosen.target), chosen.target == _PIPE
    if not is_pipe and (target.is_dir() or chosen.target.endswith(("/", os.sep))):
        return True
    suffix = target.suffix.lower()
    if from_folder:
        if is_pipe or suffix in PICTURE_SUFFIXES:
            raise UsageError(f"{chosen.source} is a folder, so OUT must be one too.")
        return True
    if not is_pipe:
        if suffix[1:] not in _FORMATS:
            raise UsageError(f"{target} must end in .{', .'.join(_FORMATS)}, or / for a folder.")
        if (
            chosen.format
            and len({x.replace("jpeg", "jpg") for x in (chosen.format, suffix[1:])}) > 1
        ):
            raise UsageError(f"--format={chosen.format} contradicts {target}.")
        chosen.format = suffix[1:]
    return False


def _cutter(chosen: argparse.Namespace, background: Background) -> Cutter:
    from sos_tf.jobs.cutouts import Cutter

    model = options.load_model(chosen)
    model.require("proposals" if chosen.each else "saliency")
    suffix = chosen.format and f".{chosen.format}"
    return Cutter(model, background, chosen.trim, chosen.each, suffix, chosen.keep_metadata)


def _recipe(chosen: argparse.Namespace, background: Background) -> str:
    """A colour is the same however it is spelt, and a picture wherever it lies."""
    from sos_tf.cutout.composing import colour_of
    from sos_tf.saving.origin import photo_origin

    given = chosen.background or "transparent"
    behind = sorted(photo_origin(Path(background.path)).photos) if background.path else given
    choices = colour_of(given) or behind, chosen.trim
    return options.recipe("cutout", options.model_names(chosen), *choices)


def _to_folder(chosen: argparse.Namespace, background: Background) -> int:
    from sos_tf.cli.batch import Batch, Job
    from sos_tf.cli.rows import say_path
    from sos_tf.saving.output import write_numbered

    cutter = _cutter(chosen, background)
    folder, also_read = options.path(chosen.target), filter(None, [background.path])
    batch = Batch([chosen.source], folder, _recipe(chosen, background), chosen.overwrite, also_read)

    def work(job: Job) -> dict[str, Any]:
        assert job.stem is not None
        files = cutter.files(job.prediction)
        if chosen.each:
            return {"saved": write_numbered(job.stem, "cutout", files)}
        return {"saved": [job.stem.labelled("cutout", files[0].suffix).write(files[0].content)]}

    for row in batch.run(cutter.model, work):
        for path in row.get("saved", ()):
            say_path(path, null=False)
    return int(batch.failed)


def _named_outputs(
    chosen: argparse.Namespace, photo: Path | bytes, background: Background
) -> list[Output]:
    """OUT, or with --each STEM_1, STEM_2 and so on. The first is checked before any work."""
    from sos_tf.core.files import file_id
    from sos_tf.core.outputs import MAX_BOXES
    from sos_tf.saving.origin import photo_origin
    from sos_tf.saving.output import Output

    target, origin = options.path(chosen.target), photo_origin(photo, _recipe(chosen, background))
    numbered = [target.with_stem(f"{target.stem}_{n + 1}") for n in range(MAX_BOXES)]
    paths, kind = (numbered, "cutouts") if chosen.each else ([target], "cutout")
    inputs = {file_id(x) for x in (photo, background.path) if isinstance(x, str | Path)} - {None}
    first, *rest = (Output(path, origin, chosen.overwrite, kind, inputs) for path in paths)
    return [first.claimed(), *rest]


def _to_file_or_pipe(chosen: argparse.Namespace, background: Background) -> int:
    from sos_tf.cli.rows import say_path
    from sos_tf.saving.output import write_all

    photo = sys.stdin.buffer.read() if chosen.source == _PIPE else options.path(chosen.source)
    outputs = [] if chosen.target == _PIPE else _named_outputs(chosen, photo, background)
    cutter = _cutter(chosen, background)
    try:
        contents = [file.content for file in cutter.files(cutter.model.predict(photo))]
    except ImageError as error:
        raise ImageError(error.cause, chosen.source) from error
    if not outputs:
        sys.stdout.buffer.write(contents[0])
    for path in write_all(outputs, contents):
        say_path(path, null=False)
    return 0


def run(arguments: list[str]) -> int:
    """Saves the cut-outs and prints their paths, or writes the one to standard output."""
    chosen = _parse(arguments)
    write = _to_folder if _is_for_folder(chosen) else _to_file_or_pipe
    from sos_tf.cutout.composing import Background
    from sos_tf.images import MAX_PIXELS

    given = chosen.background and os.path.expanduser(chosen.background)  # noqa: PTH111
    return write(chosen, Background(given, chosen.max_pixels or MAX_PIXELS))
