"""sos-tf index"""

from sos_tf.cli import options
from sos_tf.cli.terminal import complain


def run(arguments: list[str]) -> int:
    """Updates a folder's index, and prints what changed."""
    parser = options.parser_for("index")
    options.add_index_options(parser)
    parser.add_argument("--rebuild", action="store_true", help="index anew, keeping your own tags")
    chosen = parser.parse_args(arguments)
    from sos_tf.search.indexing import update
    from sos_tf.search.store import open_store

    model = options.load_model(chosen)
    with open_store(chosen.folder, chosen.index, create=True) as store:
        tally = update(store, chosen.folder, model, complain, chosen.rebuild)
    kinds = ("indexed", "unchanged", "moved", "removed", "failed")
    print(", ".join(f"{tally[kind]} {kind}" for kind in kinds))
    return int(tally["failed"] > 0)
