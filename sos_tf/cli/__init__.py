"""The `sos-tf` command. A sub-command's file is imported only when it is called."""

import importlib
import importlib.metadata
import sys
from collections.abc import Sequence

from sos_tf.cli.process import as_command
from sos_tf.cli.terminal import complain
from sos_tf.core.errors import SosError, UsageError

COMMANDS = {
    "predict": "Count and locate the prominent objects in photos",
    "cutout": "Remove, blur or replace the background of photos and videos",
    "crop": "Crop photos and videos to a shape, keeping their objects",
    "edit": "Correct a folder's cut-outs by clicking, in a browser",
    "serve": "Serve an HTTP API, and a page to correct cut-outs",
    "bulk": "Predict over file patterns with Apache Beam, on one machine or many",
    "index": "Index a folder for search, or bring its index up to date",
    "search": 'Find photos like "two dogs" in a folder',
    "tag": "Teach an index a word of your own from example photos",
    "duplicates": "List groups of near-identical photos in a folder",
    "train": "Train a model from a flagfile",
    "evaluate": "Score a model, or a folder of maps, on a data set",
    "export": "Write a SavedModel, a TFLite file or an ONNX file",
    "reproduce": "Run the papers' experiments and print their tables",
    "composites": "Draw a contact sheet of synthetic training photos",
}


def _usage() -> str:
    lines = "\n".join(f"  {name:<11} {purpose}" for name, purpose in COMMANDS.items())
    return f"usage: sos-tf COMMAND ...\n\n{lines}\n\nSee sos-tf COMMAND --help."


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0, 1 if any file or step failed, or 2 for a wrong call."""
    with as_command():
        try:
            status = _run(*(sys.argv[1:] if argv is None else argv))
            sys.stdout.flush()
            return status
        except (KeyboardInterrupt, Exception) as error:
            if _is_interrupt(error):
                return 130
            if not isinstance(error, SosError | OSError | MemoryError):
                raise
            complain("Not enough memory." if isinstance(error, MemoryError) else error)
            return 2 if isinstance(error, UsageError) else 1


def _is_interrupt(error: BaseException | None) -> bool:
    """Beam, and native modules that are being imported, turn Ctrl-C into errors of their own."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or _is_interrupt(error.__context__)
    )


def _run(name: str = "", *arguments: str) -> int:
    if name in ("-h", "--help", "--version"):
        print(importlib.metadata.version("sos-tf") if name == "--version" else _usage())
        return 0
    if name not in COMMANDS:
        print(_usage(), file=sys.stderr)
        return 2
    return int(importlib.import_module(f"sos_tf.cli.{name}").run(list(arguments)))
