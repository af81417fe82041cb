"""What the commands that use an index share."""

import argparse
import shlex
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from sos_tf.cli import options
from sos_tf.cli.terminal import complain
from sos_tf.core.locations import DEFAULT_MODEL, bundled_models

if TYPE_CHECKING:
    from sos_tf.model import Model
    from sos_tf.search.library import Library


def add_index_options(parser: argparse.ArgumentParser, reads_only: bool = False) -> None:
    """The folder, where its index is, and the model. A reader defaults to the current folder."""
    add = parser.add_argument
    if reads_only:
        add("folder", type=options.path, nargs="?", metavar="FOLDER", help="default: this one")
        add("--no_update", action="store_true", help="use the index as it is")
    else:
        add("folder", type=options.path, metavar="FOLDER")
    add("--index", type=options.path, help="the index file (default: in your data folder)")
    options.add_model_options(parser)


def open_to_read(chosen: argparse.Namespace) -> AbstractContextManager[Library]:
    """The chosen folder's index, for a command that has no need to keep what it changes."""
    from sos_tf.search.library import open_library

    return open_library(chosen.folder, chosen.index, create=not chosen.no_update, reads_only=True)


def load_model(chosen: argparse.Namespace, library: Library) -> tuple[Model, str]:
    """The model that was named, or else the index's bundled one; and its name, if it is bundled."""
    from sos_tf.search.index_models import bundled_name

    names = chosen.model or [bundled_name(library.store) or DEFAULT_MODEL]
    model = options.load_model(argparse.Namespace(**vars(chosen) | {"model": names}))
    return model, names[0] if len(names) == 1 and names[0] in bundled_models() else ""


def refresh(chosen: argparse.Namespace, library: Library) -> None:
    """Takes in new, changed and deleted photos, unless told not to. Says what is left undone."""
    from sos_tf.search import index_models
    from sos_tf.search.indexing import Update

    if chosen.no_update:
        return
    update, store = Update(library, lambda _: None), library.store
    model, bundled = load_model(chosen, library)
    same = store.setting("model") in ("", model.fingerprint)
    if not (same or (bundled and bundled == index_models.bundled_name(store))):
        complain("Another model made this index, so it was not updated. Name it with --model.")
        return
    with store.transaction():
        index_models.record_model(store, model, bundled)
    tally, again = update.run(model, recount=False), index_command(chosen)
    if tally["failed"]:
        complain(f"{tally['failed']} of the files cannot be read. `{again}` names them.")
    if tally["outdated"]:
        complain(f"An earlier model counted {tally['outdated']} of the photos. Run `{again}`.")


def index_command(chosen: argparse.Namespace, *more: str) -> str:
    """The command line that indexes the chosen folder."""
    named = [f"--index={chosen.index}"] * bool(chosen.index)
    models = [f"--model={model}" for model in chosen.model]
    return shlex.join(["sos-tf", "index", str(chosen.folder), *named, *models, *more])
