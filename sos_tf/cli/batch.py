"""Runs a model over the photos that a command line names, and writes what a command makes."""

import collections
import dataclasses
import itertools
import os
import sys
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import tqdm
from PIL import Image

from sos_tf.cli.terminal import complain
from sos_tf.errors import ImageError, UsageError
from sos_tf.files import walk_photos, write_whole
from sos_tf.inference.pictures import as_file
from sos_tf.inference.prediction import Prediction
from sos_tf.inference.predictor import Model
from sos_tf.inference.rows import Row, row_of
from sos_tf.parallel import ordered_map

STDIN = "-"
_MAX_STEM = 200  # Bytes, which leaves room for a kind and a suffix.


@dataclasses.dataclass(frozen=True, slots=True)
class Input:
    """A photo's path as the user will know it, and its outputs' path less kind and suffix."""

    path: str
    stem: str


class Batch:
    """The photos under some paths. `failed` says whether any went wrong."""

    def __init__(self, paths: Sequence[str], output_dir: Path | None) -> None:
        if output_dir and output_dir.exists() and not output_dir.is_dir():
            raise UsageError(f"--output_dir: {output_dir} is not a folder.")
        self.failed = False
        self._output_dir = output_dir
        self._inputs: list[Input] = []
        copies: collections.Counter[str] = collections.Counter()
        for path, name in self._walk(paths):
            stem = str(name.with_name(os.fsdecode(os.fsencode(name.stem)[:_MAX_STEM])))
            while copies[_folded(stem)]:
                copies[_folded(stem)] += 1
                stem += _copy(copies[_folded(stem)])
            copies[_folded(stem)] = 1
            self._inputs.append(Input(path, stem))
        self._protected = {_identity(Path(i.path)) for i in self._inputs if output_dir} - {None}

    def _walk(self, paths: Sequence[str]) -> Iterator[tuple[str, Path]]:
        for text in paths:
            path = Path(text)
            if text == STDIN or not path.is_dir():
                yield text, Path("stdin" if text == STDIN else path.name or "photo")
                continue
            photos = list(walk_photos(path, self._output_dir, self._fail))
            if not photos:
                self._fail(f"{text}: no photos in this folder")
            yield from ((str(photo), photo.relative_to(path)) for photo in photos)

    def _fail(self, problem: object) -> None:
        self.failed = True
        complain(problem)

    def save(self, source: Input, kind: str, image: Image.Image, prediction: Prediction) -> str:
        """Writes a picture to the output folder, never over an input. Returns its path."""
        assert self._output_dir is not None
        suffix, content = as_file(image, prediction)
        names = (f"{source.stem}_{kind}{_copy(n)}{suffix}" for n in itertools.count(1))
        paths = (self._output_dir / name for name in names)
        path = next(path for path in paths if _identity(path) not in self._protected)
        write_whole(path, content)
        return str(path)

    def run(
        self, model: Model, work: Callable[[Input, Prediction], dict[str, Any] | None]
    ) -> Iterator[Row]:
        """Each photo's row with the fields that `work` adds, unless it returns None."""

        def finish(pair: tuple[Input, Prediction]) -> Row | None:
            source, prediction = pair
            try:
                row = row_of(source.path, prediction)
                added = work(source, prediction)
            except ImageError as error:
                return {"path": source.path, "error": error.cause}
            except OSError as error:
                return {"path": source.path, "error": f"cannot save: {error}"}
            return None if added is None else row | added

        photos = (sys.stdin.buffer.read() if i.path == STDIN else i.path for i in self._inputs)
        pairs = zip(self._inputs, model.predict_many(photos), strict=True)
        rows = ordered_map(finish, pairs, model.workers)
        shown = tqdm.tqdm(rows, total=len(self._inputs), unit=" photos", delay=1, disable=None)
        for row in filter(None, shown):
            if "error" in row:
                self._fail(f"{row['path']}: {row['error']}")
            yield row


def _copy(number: int) -> str:
    return f"-{number}" if number > 1 else ""


def _folded(name: str) -> str:
    """Equal for names that some file systems take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
