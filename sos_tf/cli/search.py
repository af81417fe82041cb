"""sos-tf search"""

import argparse
import itertools
import json
from typing import TYPE_CHECKING

from sos_tf.cli import options
from sos_tf.cli.terminal import complain, printable

if TYPE_CHECKING:
    from sos_tf.search.ranking import Hit


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = options.parser_for("search")
    add = parser.add_argument
    add("query", nargs="?", default="", metavar="QUERY", help='as in "two dogs", "cats" or "3"')
    options.add_index_options(parser)
    add("--like", type=options.path, help="an example photo in place of the noun")
    add("--top", type=options.positive, default=20)
    add("--format", choices=("table", "jsonl", "paths"), default="table")
    add("--null", action="store_true", help="print paths ended by NUL, for xargs -0")
    add("--report", type=options.html_file, help="write one HTML page of thumbnails")
    return parser.parse_intermixed_args(arguments)


def _search(chosen: argparse.Namespace) -> list["Hit"]:
    from sos_tf.errors import UsageError
    from sos_tf.search import queries, ranking
    from sos_tf.search.store import open_store

    with open_store(chosen.folder, chosen.index) as store:
        if chosen.like:
            from sos_tf.search.indexing import check_model

            counts, noun = queries.split_count(chosen.query)
            if noun:
                raise UsageError(f"--like takes the noun's place. Leave out {noun!r}.")
            model = options.load_model(chosen)
            check_model(store, model)
            query, like = queries.Query(counts, None), model.predict(chosen.like).embedding
        else:
            query, like = queries.parse(chosen.query, store.own_tags()), None
        return list(itertools.islice(ranking.ranked(store, chosen.folder, query, like), chosen.top))


def _write_report(chosen: argparse.Namespace, hits: list["Hit"]) -> bool:
    """Returns whether every photo could be read."""
    from sos_tf.inference import report

    whole = True
    predictions = options.load_model(chosen).predict_many(hit.path for hit in hits)
    with report.report(chosen.report, chosen.query or f"Like {chosen.like}") as add_card:
        for hit, prediction in zip(hits, predictions, strict=True):
            if prediction.error:
                complain(prediction.error)
                whole = False
            else:
                card = report.prediction_card(str(hit.path), prediction)
                add_card(card | {"group": "Matches", "score": hit.score})
    return whole


def run(arguments: list[str]) -> int:
    """Prints the best matches."""
    chosen = _parse(arguments)
    from sos_tf.cli.rows import say, say_path
    from sos_tf.outputs import COUNT_LABELS

    hits = _search(chosen)
    format = "paths" if chosen.null else chosen.format
    if not hits:
        complain("No photo in the index resembles that.")
    elif format == "table":
        say("score  count  path")
    for hit in hits:
        if format == "paths":
            say_path(str(hit.path), chosen.null)
        elif format == "jsonl":
            say(json.dumps({"path": str(hit.path), "score": hit.score, "count": hit.count}))
        else:
            say(f"{hit.score:.3f}  {COUNT_LABELS[hit.count]:<5}  {printable(hit.path)}")
    return int(bool(chosen.report) and not _write_report(chosen, hits))
