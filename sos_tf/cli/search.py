"""sos-tf search"""

import argparse
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from sos_tf.cli import index_options, options
from sos_tf.cli.terminal import complain, printable
from sos_tf.core.errors import UsageError

if TYPE_CHECKING:
    from sos_tf.jobs.report import Card
    from sos_tf.model import Model
    from sos_tf.search.library import Library
    from sos_tf.search.ranking import Hit
    from sos_tf.search.scorers import Scorer

_Wanted = tuple[tuple[int, ...], list["Scorer"], list["Scorer"]]  # Counts, scorers and filters.


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = options.parser_for("search")
    add = parser.add_argument
    add("query", nargs="?", default="", metavar="QUERY", help='as in "two dogs" or "horse -person"')
    index_options.add_index_options(parser, reads_only=True)
    add("--like", type=options.path, help="an example photo in place of the noun")
    add("--top", type=options.positive, default=20)
    add("--format", choices=("table", "jsonl", "paths"), default="table")
    add("--null", action="store_true", help="print paths ended by NUL, for xargs -0")
    add("--report", type=options.html_file, help="write one HTML page of thumbnails")
    options.add_overwrite(parser)
    # The space keeps a query such as "-horse" from being taken for an option.
    options_end = arguments.index("--") if "--" in arguments else len(arguments)
    spaced = [re.sub(r"^(?=-[a-zA-Z]{2}[^=]*$)", " ", each) for each in arguments[:options_end]]
    chosen = parser.parse_intermixed_args(spaced + arguments[options_end:])
    if chosen.like and chosen.query and not chosen.folder and options.path(chosen.query).is_dir():
        chosen.query, chosen.folder = "", options.path(chosen.query)
    chosen.folder = chosen.folder or Path()
    return chosen


def _understood(chosen: argparse.Namespace, library: Library) -> _Wanted:
    from sos_tf.search import queries, ranking

    store, own_tags = library.store, library.store.own_tags()

    def known(scorers: list[Scorer], part: queries.Query) -> list[Scorer]:
        if scorers or not part.words:
            return scorers
        nearest = ", ".join(queries.nearest_words(part.words, own_tags))
        unknown = f"is not a known word{nearest and f' (the nearest: {nearest})'}"
        raise UsageError(
            f"{part.words!r} {f'is known only as {part.tag!r}' if part.tag else unknown}. "
            f"To search in any words, run: {index_options.index_command(chosen, '--text')}"
        )

    if chosen.like and not queries.normalized(chosen.query):
        query = queries.Query(queries.ANY_COUNT, "", None)
    else:
        query = queries.parse(chosen.query, own_tags)
    if chosen.like and query.words:
        raise UsageError(f"--like takes the noun's place. Leave out {query.words!r}.")
    scorers = known(ranking.scorers_for(store, query), query)
    filters = [known(ranking.filters_for(store, query, x), x) for x in query.excluded]
    if chosen.like:
        scorers = [_like_example(chosen, library)]
    return query.counts, scorers, [scorer for each in filters for scorer in each]


def _like_example(chosen: argparse.Namespace, library: Library) -> Scorer:
    from sos_tf.search import index_models, scorers

    model, _ = index_options.load_model(chosen, library)
    index_models.check_model(library.store, model)
    return scorers.Similarity(model.predict(chosen.like).outputs["embedding"])


def _search(chosen: argparse.Namespace, library: Library) -> tuple[list[Hit], list[Hit]]:
    """The best hits, and those that would be among them had their files not gone."""
    from sos_tf.search import index_models, ranking

    wanted = _understood(chosen, library)
    index_options.refresh(chosen, library)
    space = index_models.text_space(library.store)
    if space and (lacking := library.store.count_lacking(space, library.under)):
        again = index_options.index_command(chosen)
        complain(f"The text model has yet to see {lacking} of the photos. Run `{again}`.")
    hits: list[Hit] = []
    gone: list[Hit] = []
    for hit in ranking.ranked(library, *wanted):
        (hits if os.access(hit.path, os.F_OK) else gone).append(hit)
        if len(hits) == chosen.top:
            break
    return hits, gone[: chosen.top]


def _print(chosen: argparse.Namespace, hits: list[Hit]) -> None:
    from sos_tf.cli.rows import say, say_path
    from sos_tf.core.outputs import COUNT_LABELS

    format = "paths" if chosen.null else chosen.format
    if hits and format == "table":
        say("score  count  path")
    for hit in hits:
        if format == "paths":
            say_path(str(hit.path), chosen.null)
        elif format == "jsonl":
            say(json.dumps({"path": str(hit.path), "score": hit.score, "count": hit.count}))
        else:
            say(f"{hit.score:.3f}  {COUNT_LABELS[hit.count]:<5}  {printable(hit.path)}")


def _cards(hits: list[Hit], model: Model) -> Iterator[Card]:
    from sos_tf.jobs.report import prediction_card

    for hit, prediction in zip(hits, model.predict_many([hit.path for hit in hits]), strict=True):
        if prediction.error:
            complain(prediction.error)
            yield {"path": str(hit.path), "error": prediction.error.cause, "group": "Unreadable"}
        else:
            card = prediction_card(str(hit.path), prediction)
            yield card | {"group": "Matches", "score": hit.score}


def run(arguments: list[str]) -> int:
    """Prints the best matches."""
    chosen = _parse(arguments)
    page = None
    if chosen.report:
        from sos_tf.saving.output import claim

        asked = ("search", chosen.folder, chosen.query, chosen.like or "")
        page = claim(chosen.report, asked, overwrite=chosen.overwrite)
    with index_options.open_to_read(chosen) as library:
        hits, gone = _search(chosen, library)
        model = index_options.load_model(chosen, library)[0] if page else None
    _print(chosen, hits)
    if not (hits or gone):
        complain("No photo matches that.")
    if page is None or model is None:
        for hit in gone:
            complain(f"{hit.path} matches, but is no longer there.")
        return 0
    from sos_tf.jobs.pages import saved_report

    failed = False
    with saved_report(page, chosen.query or f"Like {chosen.like}") as add_card:
        for card in _cards(hits + gone, model):
            failed |= "error" in card
            add_card(card)
    return int(failed)
