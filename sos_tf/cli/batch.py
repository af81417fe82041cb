"""Runs a model over the photos that a command line names, and writes what a command makes."""

import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import tqdm

from sos_tf.cli.terminal import complain
from sos_tf.core.errors import ImageError, TakenError
from sos_tf.core.files import VIDEO_SUFFIXES, walk_photos, walk_pictures
from sos_tf.core.parallel import ordered_map
from sos_tf.core.words import amount
from sos_tf.images.clips import is_video, open_clip
from sos_tf.jobs.rows import Row, row_of
from sos_tf.model import Model
from sos_tf.prediction import Prediction
from sos_tf.saving.folder import OutputFolder, earlier_results
from sos_tf.saving.output import Output

STDIN = "-"
_MAX_SAVERS = 8  # Each holds a photo and its outputs at full size.


class Job(NamedTuple):
    """One photo: its path as the user will know it, what was found, and the stem of its results."""

    path: str
    prediction: Prediction
    stem: Output | None
    number: int  # Its place among the inputs, from 0.
    source: Path | bytes


Work = Callable[[Job], dict[str, Any] | None]
_Task = tuple[str, Path | bytes, Output | None, int]  # A job, with its photo unread.


class _Input(NamedTuple):
    path: str
    within: str | None  # The folder that it was found in.

    @property
    def name(self) -> Path:
        """Its path in an output folder, which mirrors sub-folders."""
        if self.within is not None:
            return Path(self.path).relative_to(self.within)
        return Path("stdin" if self.path == STDIN else Path(self.path).name)

    @property
    def may_be_video(self) -> bool:
        """Told without opening each of a folder's photos."""
        if self.within is not None:
            return Path(self.path).suffix.lower() in VIDEO_SUFFIXES
        return self.path == STDIN or is_video(self.path)


def first_prediction(model: Model, source: Path | str | bytes) -> Prediction:
    """That of a photo, or of a video's first frame."""
    if not is_video(source):
        return model.predict(source)
    frame = next(open_clip(source, model.tracker().max_pixels).frames())
    return model.predict(frame.photo.pixels())


class Batch:
    """The photos under some paths.

    `failed` says whether any went wrong, and `read_any` whether any could be read.

    Args:
        paths: Photos, folders, or "-".
        output_dir: Where results go, if any are saved.
        recipe: The digest of the command and its options, from `options.recipe`.
        overwrite: Whether they may replace any file but an input.
        also_read: Files that the job reads beside its photos, which count as inputs.
        videos: Whether a folder's videos are taken, by a command that takes any. A video's
            prediction is that of its first frame.
    """

    def __init__(
        self,
        paths: Sequence[str],
        output_dir: Path | None,
        recipe: str,
        overwrite: bool,
        also_read: Iterable[str] = (),
        videos: bool | None = None,
    ) -> None:
        self._videos = videos
        self.failed = self.read_any = False
        self._inputs = list(self._walk(paths))
        self._folder = None
        if output_dir:
            own = earlier_results(dict(self._inputs), output_dir, recipe)
            self._inputs = [x for x in self._inputs if x.path not in own]
            if own:
                results = amount(len(own), "earlier result")
                complain(f"Passed over {results} of sos-tf, such as {min(own)}")
                self.failed |= not self._inputs
            self._folder = OutputFolder(output_dir, recipe, [*self.photos, *also_read], overwrite)

    @property
    def photos(self) -> list[str]:
        """The paths of the job's photos."""
        return [x.path for x in self._inputs]

    def _walk(self, paths: Sequence[str]) -> Iterator[_Input]:
        for text in paths:
            # Path.is_dir raises for a name that is too long or out of reach, and takes "" for ".".
            if text == STDIN or not os.path.isdir(text):  # noqa: PTH112
                yield _Input(text, None)
                continue
            photos = list(walk_photos(Path(text), on_error=self._fail))
            videos = list(walk_pictures(Path(text), lambda _: None, VIDEO_SUFFIXES))
            if self._videos:
                photos += videos
            elif videos:
                hint = "" if self._videos is None else "; --videos takes them"
                complain(
                    f"Passed over {len(videos)} video{'s' * (len(videos) > 1)} in {text}{hint}"
                )
            if not photos:
                self._fail(f"{text}: no photos in this folder")
            yield from (_Input(str(photo), text) for photo in photos)

    def _fail(self, problem: object) -> None:
        self.failed = True
        complain(problem)

    def run(self, model: Model, work: Work, rated: bool = False) -> Iterator[Row]:
        """Each photo's row, as from `row_of`, with what `work` adds, unless that returns None."""
        # One thread sees a photo through, so that its outputs find it decoded.
        workers = min(model.threads, _MAX_SAVERS if self._folder else model.workers)
        workers = min(workers, len(self._inputs)) or 1
        # A video takes every core. On this thread, Ctrl-C stops it at once.
        has_videos = self._videos is not None and any(x.may_be_video for x in self._inputs)
        workers = 1 if has_videos else workers
        predict = functools.partial(model.predict, threads=model.threads // workers)
        predict_first = functools.partial(first_prediction, model) if has_videos else predict
        tasks = map(self._task, self._inputs, range(len(self._inputs)), strict=True)
        finish = functools.partial(self._finish, predict=predict_first, work=work, rated=rated)
        rows = map(finish, tasks) if has_videos else ordered_map(finish, tasks, workers)
        shown = tqdm.tqdm(rows, total=len(self._inputs), unit=" photos", delay=1, disable=None)
        for row in filter(None, shown):
            if "error" in row:
                self._fail(f"{row['path']}: {row['error']}")
            yield row

    def _task(self, source: _Input, number: int) -> _Task:
        photo = sys.stdin.buffer.read() if source.path == STDIN else Path(source.path)
        stem = self._folder.stem_of(photo, source.name) if self._folder else None
        return source.path, photo, stem, number

    def _finish(
        self, task: _Task, predict: Callable[[str | bytes], Prediction], work: Work, rated: bool
    ) -> Row | None:
        path, photo, stem, number = task
        try:
            prediction = predict(photo if isinstance(photo, bytes) else path)
            self.read_any = True
            added = work(Job(path, prediction, stem, number, photo))
            return None if added is None else row_of(path, prediction, rated) | added
        except ImageError as error:
            return {"path": path, "error": error.cause}
        except (OSError, TakenError) as error:
            return {"path": path, "error": f"cannot save: {error}"}
        except MemoryError:
            return {"path": path, "error": "not enough memory"}
