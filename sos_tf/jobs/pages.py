"""Saves a report at the end of a job that may be long."""

import contextlib
import json
import tempfile
from collections.abc import Callable, Iterator

from sos_tf.jobs.report import Card, report
from sos_tf.saving.output import Output


@contextlib.contextmanager
def saved_report(output: Output, title: str) -> Iterator[Callable[[Card], None]]:
    """Yields a function that adds a card. Until the end they wait in a file that has no name."""
    output.path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile("w+", dir=output.path.parent) as cards:
        yield lambda card: print(json.dumps(card), file=cards)
        cards.seek(0)
        with output.writing() as temporary, report(temporary, title) as add:
            for line in cards:
                add(json.loads(line))
