"""sos-tf index"""

import argparse
from typing import TYPE_CHECKING

from sos_tf.cli import index_options, options
from sos_tf.cli.terminal import complain
from sos_tf.core.errors import UsageError

if TYPE_CHECKING:
    from sos_tf.model import Model
    from sos_tf.search.library import Library


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = options.parser_for("index")
    index_options.add_index_options(parser)
    add = parser.add_argument
    add("--text", action="store_true", help="allow any words in searches (an 813 MB download)")
    add("--text_model", type=options.path, help="the same, with a folder that holds SigLIP")
    add("--no_text", action="store_true", help="undo --text, which an index remembers")
    add("--rebuild", action="store_true", help="index anew, keeping your own tags")
    chosen = parser.parse_args(arguments)
    if chosen.no_text and (chosen.text or chosen.text_model):
        parser.error("--no_text cannot go with --text or --text_model")
    return chosen


def _record_choices(chosen: argparse.Namespace, library: Library) -> Model:
    """Stores the models to use. All that can fail comes before the index is changed."""
    from sos_tf.search import index_models
    from sos_tf.search.siglip.cache import PUBLISHED
    from sos_tf.search.siglip.model import Siglip

    store, (model, bundled) = library.store, index_options.load_model(chosen, library)
    accepted, has_text = index_models.accepts(store, model, bundled), index_models.text_space(store)
    if not (accepted or chosen.rebuild):
        raise UsageError(
            "Another model made this index. Name it with --model, or start again with --rebuild."
        )
    if library.under and (not accepted or (has_text and (chosen.no_text or chosen.text_model))):
        raise UsageError(f"That would change the index of all of {library.root}. Name that folder.")
    text = None
    if chosen.text_model:
        text = Siglip(str(chosen.text_model.resolve()))
    elif chosen.text and not has_text:
        text = Siglip(PUBLISHED)
    with store.transaction():
        index_models.record_model(store, model, bundled)
        if text or chosen.no_text:
            index_models.record_text_model(store, text)
        if chosen.rebuild:
            store.mark_outdated(library.under)
    return model


def run(arguments: list[str]) -> int:
    """Updates a folder's index, and prints what changed."""
    chosen = _parse(arguments)
    from sos_tf.search.indexing import Update
    from sos_tf.search.library import open_library

    separate = bool(chosen.model) and not chosen.index
    with open_library(
        chosen.folder, chosen.index, separate=separate, take_over=chosen.rebuild
    ) as library:
        update = Update(library, complain, may_be_empty=chosen.rebuild)
        tally = update.run(_record_choices(chosen, library))
    kinds = ("indexed", "unchanged", "moved", "removed", "failed")
    print(", ".join(f"{tally[kind]} {kind}" for kind in kinds))
    return int(tally["failed"] > 0)
