"""The formats that rows are printed in."""

import contextlib
import csv
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence

import tqdm

from sos_tf.cli.terminal import printable
from sos_tf.core.outputs import COUNT_LABELS
from sos_tf.jobs.rows import Row

_SCORE_COLUMNS = [f"score_{count}" for count in range(len(COUNT_LABELS))]
_CSV_COLUMNS = ["path", "width", "height", "count", *_SCORE_COLUMNS, "boxes", "files", "error"]
_CSV_COLUMNS += ["quality", "focus"]  # New ones go last, for programs that count columns.
_SPARE_WIDTH = 10


def say(line: str, end: str = "\n") -> None:
    """Writes to standard output, with a file name's bytes as they are on disk."""
    if sys.stdout.isatty():
        tqdm.tqdm.write(line, end=end)
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(os.fsencode(line + end))


def say_path(path: str, null: bool) -> None:
    """Writes a path for a pipe. Only ending it with NUL lets it keep control characters."""
    unsafe = sys.stdout.isatty() or (not null and re.search("[\x00-\x1f\x7f]", path))
    say(printable(path) if unsafe else path, "\0" if null else "\n")


class _Table:
    """Rows are printed as they come, so the column of paths widens when one outgrows it."""

    def __init__(self) -> None:
        self._width = 0

    def __call__(self, row: Row) -> None:
        if "error" in row:
            return
        path, first = printable(row["path"]), not self._width
        if len(path) > self._width:
            self._width = len(path) + _SPARE_WIDTH
        if first:
            say(f"count  score  {'path':<{self._width}}  boxes")
        count = "-" if row["count"] is None else COUNT_LABELS[row["count"]]
        score = "-" if row["count"] is None else f"{row['scores'][row['count']]:.0%}"
        boxes = " ".join("{xmin},{ymin},{xmax},{ymax}".format(**box) for box in row["boxes"] or ())
        say(f"{count:<5}  {score:>5}  {path:<{self._width}}  {boxes}".rstrip())


def _csv_line(row: Row) -> str:
    cells = row | dict(zip(_SCORE_COLUMNS, row.get("scores") or (), strict=False))
    texts = []
    for value in map(cells.get, _CSV_COLUMNS):
        text = json.dumps(value) if isinstance(value, list | dict) else value
        if isinstance(text, str):  # A spreadsheet would run these as formulas.
            text = re.sub(r"(^|;)(?=\s*[=+\-@])", r"\1'", printable(text))
        texts.append(text)
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(texts)
    return line.getvalue()


@contextlib.contextmanager
def printing(format: str, null: bool, paths: Sequence[str]) -> Iterator[Callable[[Row], None]]:
    """Yields what prints a row of a job on `paths`. COCO's output is whole when the block ends."""
    if format != "coco":
        yield printer(format, null)
        return
    from sos_tf.jobs.coco import coco_writer

    with coco_writer(say, paths) as add:
        yield add


def printer(format: str, null: bool = False) -> Callable[[Row], None]:
    """What prints a row in a format, under its header."""
    if format == "jsonl":
        return lambda row: say(json.dumps(row))
    if format == "csv":
        say(",".join(_CSV_COLUMNS))
        return lambda row: say(_csv_line(row))
    if format == "paths":
        return lambda row: None if "error" in row else say_path(row["path"], null)
    return _Table()
