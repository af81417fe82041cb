"""sos-tf tag"""

from sos_tf.cli import options
from sos_tf.cli.terminal import complain, printable


def run(arguments: list[str]) -> int:
    """Stores the examples of a word in a folder's index."""
    parser = options.parser_for("tag")
    parser.add_argument("word", metavar="WORD", help="in the singular")
    parser.add_argument(
        "examples", type=options.path, metavar="EXAMPLES", help="a folder of photos"
    )
    options.add_index_options(parser)
    chosen = parser.parse_args(arguments)
    from sos_tf.search.indexing import teach
    from sos_tf.search.store import open_store

    problems: list[str] = []

    def report(problem: str) -> None:
        problems.append(problem)
        complain(problem)

    with open_store(chosen.folder, chosen.index) as store:
        taught = teach(store, chosen.word, chosen.examples, options.load_model(chosen), report)
    print(f"{printable(chosen.word)}: {taught} examples")
    return int(bool(problems))
