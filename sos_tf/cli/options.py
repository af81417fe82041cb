"""Options that several commands share."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import sos_tf
from sos_tf.cli import COMMANDS
from sos_tf.core.errors import UsageError
from sos_tf.core.files import VIDEO_FORMATS, expanded, real
from sos_tf.core.locations import DEFAULT_MODEL, bundled_models

if TYPE_CHECKING:
    from sos_tf.model import Model

_MAX_NUMBER = 10**12  # Beyond any real need, and within what native code takes.
SHARE = re.compile(r"(\d{1,9}\.?\d*|\.\d+) ?(%?)")
PIPE = "-"
PICTURE_FORMATS = ("png", "webp", "avif", "jpg", "jpeg", "gif")
FORMATS = PICTURE_FORMATS + VIDEO_FORMATS
OVERWRITE_HELP = "replace any file in the way, not only this same call's earlier result"


def parser_for(command: str) -> argparse.ArgumentParser:
    """A parser with the command's name and purpose."""
    return argparse.ArgumentParser(
        prog=f"sos-tf {command}", description=f"{COMMANDS[command]}.", allow_abbrev=False
    )


def path(text: str) -> Path:
    """A path that is not empty, with its ~ expanded."""
    try:
        return expanded(text)
    except UsageError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def positive(text: str) -> int:
    """A whole number from 1 up."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    if int(text) > _MAX_NUMBER:
        raise argparse.ArgumentTypeError(f"{text} is too large")
    return int(text)


def names(text: str) -> list[str]:
    """Names with commas between them."""
    if not (found := [name.strip() for name in text.split(",") if name.strip()]):
        raise argparse.ArgumentTypeError(f"{text!r} is not like dog,cat")
    return found


def size(text: str) -> tuple[int, int]:
    """WIDTHxHEIGHT."""
    if not (match := re.fullmatch(r"([1-9]\d{0,3})\s*[xX]\s*([1-9]\d{0,3})", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 400x300, with sides under 10000")
    return int(match[1]), int(match[2])


def share(text: str) -> float:
    """A percentage, or a number below 1. A bare 10 could be meant as either, or as pixels."""
    if not (match := SHARE.fullmatch(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 0.1 or 10%")
    if not match[2] and (number := float(match[1])) >= 1:
        raise argparse.ArgumentTypeError(
            f"{text!r} needs a percent sign: write {number:g}%, or {100 * number:g}% for "
            f"{number:g} times the size"
        )
    return float(match[1]) / (100 if match[2] else 1)


def html_file(text: str) -> Path:
    """The path of a page to write. Its suffix keeps a slip from replacing a photo."""
    if path(text).suffix.lower() not in (".html", ".htm"):
        raise argparse.ArgumentTypeError(f"{text!r} must end in .html")
    return path(text)


def picture_format(
    target: str, asked: str | None, formats: Sequence[str] = PICTURE_FORMATS
) -> str | None:
    """The format of one picture: a file's own, or for a pipe the one that --format asks for."""
    if target == PIPE:
        if sys.stdout.isatty():
            raise UsageError("Standard output is a terminal. Redirect it, or name a file.")
        return asked
    if (own := expanded(target).suffix.lower()[1:]) not in formats:
        raise UsageError(f"{target} must end in .{', .'.join(formats)}.")
    if asked and asked.replace("jpeg", "jpg") != own.replace("jpeg", "jpg"):
        raise UsageError(f"--format={asked} contradicts {target}.")
    return own


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    """--overwrite, for `sos_tf.saving.output.claim`."""
    parser.add_argument("--overwrite", action="store_true", help=OVERWRITE_HELP)


def add_videos(parser: argparse.ArgumentParser) -> None:
    """--videos, for `Batch`."""
    parser.add_argument("--videos", action="store_true", help="take a folder's videos too")


def add_pixel_limit(parser: argparse.ArgumentParser, default: int | None = None) -> None:
    """--max_pixels, which without a `default` is the library's."""
    purpose = f"refuse larger photos (default: {default or 250000000})"
    parser.add_argument("--max_pixels", type=positive, default=default, help=purpose)


def add_model_options(
    parser: argparse.ArgumentParser, default: str = DEFAULT_MODEL, max_pixels: int | None = None
) -> None:
    """The options that `load_model` reads."""
    parser.set_defaults(default_model=default)
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        help=f"a bundled name (default: {default}), run folder, .keras, .tflite, .onnx, "
        "SavedModel or TF Serving URL; give it twice to pair a count model with a map model",
    )
    parser.add_argument("--threads", type=positive, help="cores to use (default: all, up to 8)")
    add_pixel_limit(parser, max_pixels)
    parser.add_argument(
        "--timeout", type=positive, help="seconds to wait for a server (default: 30)"
    )


def load_model(options: argparse.Namespace) -> Model:
    """The model that the options name."""
    given = {name: getattr(options, name) for name in ("threads", "max_pixels", "timeout")}
    names = model_names(options)
    return sos_tf.load(*names, **{name: x for name, x in given.items() if x is not None})


def recipe(command: str, models: Sequence[str], *choices: object) -> str:
    """The digest of a command, its models and the other options that shape its results."""
    from sos_tf.saving.origin import digest

    named = (real(x) if isinstance(x, Path) else x for x in map(model_input, models))
    return digest(command, *named, json.dumps(choices))


def model_names(options: argparse.Namespace) -> list[str]:
    """The models that the options name, or the command's default."""
    return list(options.model or [options.default_model])


def model_input(name: str) -> str | Path:
    """A --model as a part of the input that a result is claimed for."""
    return name if name in bundled_models() or "://" in name else expanded(name)
