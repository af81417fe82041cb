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

from sos_tf.core.errors import ImageError, SosError
from sos_tf.core.extras import native_chatter_hidden
from sos_tf.core.files import (
    PHOTO_SUFFIXES,
    PICTURE_SUFFIXES,
    check_writable,
    is_hidden,
    unread_line,
    walk_pictures,
)
from sos_tf.images import MAX_PIXELS
from sos_tf.jobs.rows import row_of
from sos_tf.loading import load
from sos_tf.model import Model
from sos_tf.saving.output import origin_of
from sos_tf.saving.shards import Shards, matches, size_of

ROWS, ERRORS = "rows", "errors"
# Beam's own default would download a runner. This one opens no port unless asked for processes.
_LOCAL_RUNNER = "apache_beam.runners.portability.fn_api_runner.FnApiRunner"
_UNREAD = "sos_tf.unread"  # The namespace of a counter for each suffix that was passed over.
_log = logging.getLogger(__name__)


class PredictFiles(beam.PTransform):
    """From file patterns or folders to `.rows`, and to `.errors` for what could not be read.

    Args:
        models: What `sos_tf.load` takes, as the workers see it, or a .tflite file's address.
        max_pixels: Larger photos are errors.
        threads: For each photo. One suits a runner that keeps every core busy by itself.
    """

    def __init__(self, *models: str, max_pixels: int = MAX_PIXELS, threads: int | None = 1) -> None:
        super().__init__()
        self._predict = _Predict(functools.partial(_open_model, models, max_pixels, threads))

    def expand(self, patterns: beam.PCollection) -> Any:
        paths = patterns | "Match" >> beam.FlatMap(_photos) | "Once each" >> beam.Distinct()
        return paths | "Predict" >> beam.ParDo(self._predict).with_outputs(ERRORS, main=ROWS)


class _Predict(beam.DoFn):
    def __init__(self, open_model: Callable[[], Model]) -> None:
        self._open_model, self._shared = open_model, Shared()

    def setup(self) -> None:
        self._model = self._shared.acquire(self._load)

    def _load(self) -> Model:
        model = self._open_model()
        _log.info("Loaded %s in process %d", model.name, os.getpid())
        return model

    def process(self, path: str) -> Iterator[Any]:
        try:
            # From a local path, an oversized photo is refused before it is read.
            yield row_of(path, self._model.predict(_read(path) if _is_remote(path) else path))
        except Exception as error:  # Each file system raises kinds of its own.
            cause = error.cause if isinstance(error, ImageError) else str(error)
            yield beam.pvalue.TaggedOutput(ERRORS, {"path": path, "error": cause})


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
    is_folder = pattern.endswith("/") or Path(pattern).is_dir()
    fixed = pattern.rstrip("/") + "/" if is_folder else _fixed_part(pattern)
    root, unlisted = Path(fixed), list[OSError]()
    found = (f"{fixed}{x.relative_to(root)}" for x in walk_pictures(root, None, unlisted.append))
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


def run(
    patterns: Sequence[str],
    output_dir: str,
    models: Sequence[str] = (),
    max_pixels: int = MAX_PIXELS,
    beam_flags: Sequence[str] = (),
    overwrite: bool = False,
) -> bool:
    """Writes rows-*.jsonl and errors-*.jsonl, and returns whether there was any error."""
    options = PipelineOptions(list(beam_flags))
    standard = options.view_as(StandardOptions)
    local, standard.runner = not standard.runner, standard.runner or _LOCAL_RUNNER
    alone = local and options.view_as(DirectOptions).direct_running_mode == "in_memory"
    FileSystems.set_options(options)
    if not _is_remote(output_dir):
        check_writable(Path(output_dir))
    inputs = [[name if _is_remote(name) else Path(name)] for name in patterns]
    shards = Shards(output_dir, (ERRORS, ROWS), origin_of(inputs, Path(output_dir)), overwrite)
    _open_model(models, max_pixels, 1)  # A wrong name fails here, before any worker starts.
    predict = PredictFiles(*models, max_pixels=max_pixels, threads=None if alone else 1)
    quiet = native_chatter_hidden() if local else contextlib.nullcontext()  # Workers log each step.
    with shards.writing() as aside, quiet:
        pipeline = beam.Pipeline(options=options)
        results = pipeline | beam.Create(patterns) | predict
        for name in (ROWS, ERRORS):
            lines = results[name] | f"Format {name}" >> beam.Map(json.dumps)
            lines | f"Write {name}" >> beam.io.WriteToText(FileSystems.join(aside, name), ".jsonl")
        try:
            outcome = pipeline.run()
            outcome.wait_until_finish()
        except RuntimeError as error:  # Whatever a step raised, as for a full disk.
            cause = str(error).strip().rpartition("\n")[2]
            raise SosError(f"The pipeline failed: {cause}") from error
        if size_of(output_dir, ROWS) and not size_of(aside, ROWS):
            raise SosError(f"No photo could be read, so {output_dir} is left as it was.")
    unread: collections.Counter[str] = collections.Counter()
    for counter in outcome.metrics().query(MetricsFilter().with_namespace(_UNREAD))["counters"]:
        unread[counter.key.metric.name] += counter.result
    if unread:
        _log.warning("%s", unread_line(unread))
    return size_of(output_dir, ERRORS) > 0
