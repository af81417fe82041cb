"""Prediction over file patterns, as an Apache Beam pipeline."""

import collections
import contextlib
import functools
import glob
import json
import logging
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystem import CompressionTypes, FileSystem
from apache_beam.io.filesystems import FileSystems
from apache_beam.metrics import Metrics, MetricsFilter
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions
from apache_beam.utils.shared import Shared

from sos_tf.core.errors import ImageError, SosError, UsageError
from sos_tf.core.extras import native_chatter_hidden
from sos_tf.core.files import (
    PHOTO_SUFFIXES,
    PICTURE_SUFFIXES,
    check_writable,
    is_hidden,
    unread_line,
    walk_pictures,
)
from sos_tf.core.parallel import ordered_map
from sos_tf.images import MAX_PIXELS
from sos_tf.jobs.rows import Row, row_of
from sos_tf.loading import load
from sos_tf.model import Model
from sos_tf.saving.origin import job_origin
from sos_tf.saving.shards import ERRORS, ROWS, matches, shards, writing_shards

# Beam's own default would download a runner. This one opens no port while it runs in memory.
_LOCAL_RUNNER = "apache_beam.runners.portability.fn_api_runner.FnApiRunner"
_BATCH = 64  # Photos that one worker's threads share out.
_UNREAD = "sos_tf.unread"  # The namespace of a counter for each suffix that was passed over.
_log = logging.getLogger(__name__)


class PredictFiles(beam.PTransform):
    """From file patterns or folders to `.rows`, and to `.errors` for what could not be read.

    Args:
        models: What `sos_tf.load` takes, as the workers see it, or a .tflite file's address.
        max_pixels: Larger photos are errors.
        threads: For each worker. One suits a runner that keeps every core busy by itself.
    """

    def __init__(self, *models: str, max_pixels: int = MAX_PIXELS, threads: int | None = 1) -> None:
        super().__init__()
        self._predict = _Predict(functools.partial(_open_model, models, max_pixels, threads))

    def expand(self, patterns: beam.PCollection) -> Any:
        paths = patterns | "Match" >> beam.FlatMap(_photos) | "Once each" >> beam.Distinct()
        batches = paths | "Batch" >> beam.BatchElements(_BATCH, _BATCH)
        return batches | "Predict" >> beam.ParDo(self._predict).with_outputs(ERRORS, main=ROWS)


class _Predict(beam.DoFn):
    def __init__(self, open_model: Callable[[], Model]) -> None:
        self._open_model, self._shared = open_model, Shared()

    def setup(self) -> None:
        self._model = self._shared.acquire(self._load)

    def _load(self) -> Model:
        model = self._open_model()
        _log.info("Loaded %s in process %d", model.name, os.getpid())
        return model

    def process(self, paths: list[str]) -> Iterator[Any]:
        workers = min(self._model.workers, len(paths))
        predict = functools.partial(self._row, threads=self._model.threads // workers)
        for row in ordered_map(predict, paths, workers):
            yield beam.pvalue.TaggedOutput(ERRORS, row) if "error" in row else row

    def _row(self, path: str, threads: int) -> Row:
        try:
            # From a local path, an oversized photo is refused before it is read.
            photo = _read(path) if _is_remote(path) else path
            return row_of(path, self._model.predict(photo, threads=threads))
        except Exception as error:  # Each file system raises kinds of its own.
            cause = error.cause if isinstance(error, ImageError) else str(error)
            return {"path": path, "error": cause}


def _is_remote(path: str) -> bool:
    return FileSystems.get_scheme(path) not in (None, "http", "https")


def _read(path: str) -> bytes:
    with FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED) as file:
        return bytes(file.read())


def _open_model(names: Sequence[str], max_pixels: int, threads: int | None) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        local = list(names)
        for number, name in enumerate(names):
            if _is_remote(name):
                local[number] = f"{folder}/{number}{PurePosixPath(name).suffix}"
                Path(local[number]).write_bytes(_read(name))
        return load(*local, threads=threads, max_pixels=max_pixels)


def _local_matches(pattern: str) -> list[str]:
    """With the folders that cannot be listed. Beam's own listing ends at any broken link."""
    pattern = pattern.replace(os.sep, "/")
    is_folder = pattern.endswith("/") or Path(pattern).is_dir()
    fixed = pattern.rstrip("/") + "/" if is_folder else _fixed_part(pattern)
    root, unlisted = Path(fixed), list[OSError]()
    pictures = walk_pictures(root, unlisted.append)
    found = (fixed + path.relative_to(root).as_posix() for path in pictures)
    wanted = re.compile("" if is_folder else FileSystem.translate_pattern(pattern))
    paths = list(filter(wanted.match, found))
    closed = [error.filename for error in unlisted if isinstance(error, PermissionError)]
    return paths + closed * (is_folder or "**" in pattern)


def _remote_matches(pattern: str) -> list[str]:
    is_folder = pattern.endswith("/")
    fixed = pattern if is_folder else _fixed_part(pattern)
    paths = matches(glob.escape(fixed) + "**" if is_folder else pattern)
    return [
        path
        for path in paths
        if PurePosixPath(path).suffix.lower() in PICTURE_SUFFIXES
        and not any(map(is_hidden, path.removeprefix(fixed).split("/")))
    ]


def _fixed_part(pattern: str) -> str:
    return re.sub(r"[^/]*[*?[].*", "", pattern)


def _photos(pattern: str) -> list[str]:
    """The photos that match. With none it gives the pattern itself, to be read or reported."""
    if Path(pattern).is_file():
        return [pattern]
    photos = []
    for path in _remote_matches(pattern) if _is_remote(pattern) else _local_matches(pattern):
        suffix = PurePosixPath(path).suffix.lower()
        if suffix in PICTURE_SUFFIXES and suffix not in PHOTO_SUFFIXES:
            Metrics.counter(_UNREAD, suffix).inc()
        else:
            photos.append(path)
    return photos or [pattern]


def _pipeline_options(
    flags: Sequence[str], threads: int | None
) -> tuple[PipelineOptions, int | None]:
    """Beam's options, and the threads of each worker.

    Beam's local workers listen on every interface with no authentication, so threads stand in.
    """
    options = PipelineOptions(list(flags))
    standard, direct = options.view_as(StandardOptions), options.view_as(DirectOptions)
    if standard.runner:
        return options, threads or 1
    if direct.direct_running_mode != "in_memory" and direct.direct_num_workers > 1:
        threads = threads or direct.direct_num_workers
    standard.runner = _LOCAL_RUNNER
    direct.direct_running_mode, direct.direct_num_workers = "in_memory", 1
    return options, threads


def _has_lines(folder: str, name: str) -> bool:
    return any(shards(folder, [name]).values())


def _local_photos(patterns: Sequence[str]) -> Iterator[str]:
    for pattern in patterns:
        if not _is_remote(pattern):
            yield from _photos(pattern)


def run(
    patterns: Sequence[str],
    output_dir: str,
    models: Sequence[str] = (),
    max_pixels: int = MAX_PIXELS,
    beam_flags: Sequence[str] = (),
    overwrite: bool = False,
    threads: int | None = None,
    recipe: str = "",
) -> bool:
    """Writes rows-*.jsonl and errors-*.jsonl, and returns whether there was any error."""
    options, threads = _pipeline_options(beam_flags, threads)
    local = options.view_as(StandardOptions).runner == _LOCAL_RUNNER
    FileSystems.set_options(options)
    if not _is_remote(output_dir):
        check_writable(Path(output_dir))
    inputs = [[name if _is_remote(name) else Path(name)] for name in patterns]
    origin = job_origin(inputs, Path(output_dir), _local_photos(patterns), recipe)
    _open_model(models, max_pixels, threads)  # A wrong name fails here, before any worker starts.
    predict = PredictFiles(*models, max_pixels=max_pixels, threads=threads)
    quiet = native_chatter_hidden() if local else contextlib.nullcontext()  # Workers log each step.
    with writing_shards(output_dir, origin, overwrite) as temporary, quiet:
        try:
            pipeline = beam.Pipeline(options=options)
        except (ValueError, ImportError) as error:  # An unknown runner, or one that lacks a flag.
            raise UsageError(f"Beam refuses the flags after --: {error}") from error
        results = pipeline | beam.Create(patterns) | predict
        for name in (ROWS, ERRORS):
            lines = results[name] | f"Format {name}" >> beam.Map(json.dumps)
            lines | f"Write {name}" >> beam.io.WriteToText(
                FileSystems.join(temporary, name), ".jsonl"
            )
        try:
            outcome = pipeline.run()
            outcome.wait_until_finish()
        except Exception as error:  # Each runner has a kind of its own for what a step raised.
            cause = str(error).strip().rpartition("\n")[2]
            raise SosError(f"The pipeline failed: {cause}") from error
        if _has_lines(output_dir, ROWS) and not _has_lines(temporary, ROWS):
            raise SosError(f"No photo could be read, so {output_dir} is left as it was.")
    unread: collections.Counter[str] = collections.Counter()
    for counter in outcome.metrics().query(MetricsFilter().with_namespace(_UNREAD))["counters"]:
        unread[counter.key.metric.name] += counter.result
    if unread:
        _log.warning("%s", unread_line(unread))
    return _has_lines(output_dir, ERRORS)
