"""sos-tf edit"""

import argparse
import functools
import os
import secrets
import sys
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING

from sos_tf.cli import cutout_options, options, serve
from sos_tf.cli.terminal import complain
from sos_tf.core.errors import SosError

if TYPE_CHECKING:
    from sos_tf.server.folder import Folder


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = options.parser_for("edit")
    parser.set_defaults(max_upload=serve.MAX_UPLOAD, queue=serve.QUEUE)
    add = parser.add_argument
    add("source", metavar="IN", type=options.path, help="a folder of photos")
    add("target", metavar="OUT", type=options.path, help="the folder for their cut-outs")
    add("--format", type=str.lower, choices=options.PICTURE_FORMATS, help="default: png")
    add("--port", type=serve.port, default=0, help="default: a free one")
    add("--no_browser", action="store_true", help="only print the page's address")
    options.add_overwrite(parser)
    cutout_options.add_style(parser)
    chosen = parser.parse_intermixed_args(cutout_options.with_trim_margin(arguments))
    if not os.path.isdir(chosen.source):  # noqa: PTH112
        parser.error(f"{chosen.source} is not a folder; for single photos, use sos-tf serve")
    return chosen


def _folder(chosen: argparse.Namespace) -> Folder:
    """The photos and names are those of `sos-tf cutout IN OUT`."""
    from sos_tf.cli.batch import Batch
    from sos_tf.saving.folder import OutputFolder
    from sos_tf.server.folder import Folder

    cutter = cutout_options.load_cutter(chosen, chosen.format and f".{chosen.format}")
    recipe = functools.partial(cutout_options.recipe, chosen)
    photos = Batch([str(chosen.source)], chosen.target, recipe(cutter), chosen.overwrite).photos
    if not photos:
        raise SosError("There is nothing to edit.")
    inputs = [*photos, *filter(None, [cutter.background.path])]
    outputs = OutputFolder(chosen.target, recipe(cutter), inputs, chosen.overwrite)
    return Folder(chosen.source, list(map(Path, photos)), chosen.target, outputs, cutter, recipe)


def _announce(address: str, no_browser: bool) -> None:
    print(address, flush=True)
    complain("The editor is at that address. Ctrl-C ends it.")
    # With no display, a text browser would take over the terminal.
    has_display = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    if (has_display or sys.platform != "linux") and not no_browser:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()


def run(arguments: list[str]) -> int:
    """Prints the page's address and opens it, and serves until it is stopped."""
    chosen = _parse(arguments)
    serve.need_server("edit")
    from sos_tf.server import app
    from sos_tf.server.folder_editing import FolderEditing
    from sos_tf.server.guard import Access

    token = secrets.token_urlsafe()  # Other users of this machine can reach the port too.
    with app.listen(serve.LOOPBACK, chosen.port) as listener:
        folder, address = _folder(chosen), f"{serve.address_of(listener)}#token={token}"
        editing = FolderEditing(serve.new_service(chosen, folder.cutter.model), folder)
        on_ready = functools.partial(_announce, address, chosen.no_browser)
        app.serve(editing, Access(token=token), listener, on_ready)
    return 0
