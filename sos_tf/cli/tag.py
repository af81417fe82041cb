"""sos-tf tag"""

from sos_tf.cli import index_options, options
from sos_tf.cli.terminal import complain, printable
from sos_tf.core.words import amount


def run(arguments: list[str]) -> int:
    """Stores the examples of a word in a folder's index."""
    parser = options.parser_for("tag")
    parser.add_argument("word", metavar="WORD", help="in the singular")
    parser.add_argument(
        "examples", type=options.path, metavar="EXAMPLES", help="a folder of photos"
    )
    index_options.add_index_options(parser)
    chosen = parser.parse_args(arguments)
    from sos_tf.search.library import open_library
    from sos_tf.search.user_tags import add_tag

    problems: list[str] = []

    def report(problem: str) -> None:
        problems.append(problem)
        complain(problem)

    with open_library(chosen.folder, chosen.index) as library:
        model, _ = index_options.load_model(chosen, library)
        added = add_tag(library.store, chosen.word, chosen.examples, model, report)
    print(f"{printable(chosen.word)}: {amount(added, 'example')}")
    return int(bool(problems))
