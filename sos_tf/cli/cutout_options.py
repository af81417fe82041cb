"""The options that shape a cut-out, for the commands that write one."""

import argparse
import itertools
import os
from typing import TYPE_CHECKING

from sos_tf.cli import options

if TYPE_CHECKING:
    from sos_tf.jobs.cutouts import Cutter


def add_style(parser: argparse.ArgumentParser) -> None:
    """The options that `load_cutter` reads. Parse the arguments of `with_trim_margin`."""
    add = parser.add_argument
    add("--background", help="a CSS colour (white, '#ffe0c0'), blur, or a picture (default: none)")
    add(
        "--trim",
        type=options.share,
        nargs="?",
        metavar="MARGIN",
        help="crop to the subject; --trim=10%% leaves a margin",
    )
    add("--size", type=options.size, metavar="WxH", help="centre the subject on such a canvas")
    add("--fill", type=options.share, help="how much of the canvas it spans (default: 85%%)")
    add("--shadow", action="store_true", help="add a soft shadow")
    add("--keep_metadata", action="store_true", help="keep author, copyright and dates")
    options.add_model_options(parser, default="glance_fine")


def with_trim_margin(arguments: list[str]) -> list[str]:
    """A bare --trim takes a margin that follows it, but neither IN nor OUT."""

    def is_margin(text: str) -> bool:
        return bool(options.SHARE.fullmatch(text)) and not os.path.lexists(text)

    pairs = itertools.pairwise([*arguments, ""])
    return [x + "=0" * (x == "--trim" and not is_margin(following)) for x, following in pairs]


def load_cutter(chosen: argparse.Namespace, suffix: str | None, each: bool = False) -> Cutter:
    """The cutter that the options describe, with its model."""
    from sos_tf.cutout.composing import Background
    from sos_tf.images import MAX_PIXELS
    from sos_tf.jobs.cutouts import Cutter

    given = chosen.background and os.path.expanduser(chosen.background)  # noqa: PTH111
    background = Background(given, chosen.max_pixels or MAX_PIXELS)
    model = options.load_model(chosen)
    model.require("proposals" if each else "saliency")
    style = {x: getattr(chosen, x) for x in ("trim", "size", "fill", "shadow", "keep_metadata")}
    return Cutter(model, background, each=each, suffix=suffix, **style)


def recipe(chosen: argparse.Namespace, cutter: Cutter) -> str:
    """For the marks of its results. A correction is no part of it, so it can replace one."""
    return options.recipe("cutout", options.model_names(chosen), *cutter.choices)
