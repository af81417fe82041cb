"""Turns what a user calls a data set into prepared TFDS data."""

import contextlib
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import absl.logging
import tensorflow_datasets as tfds
from tensorflow_datasets.core.download import downloader

import sos_datasets
from sos_tf.core.errors import DataError, SosError, UsageError
from sos_tf.core.files import expanded
from sos_tf.data.builders import Photos
from sos_tf.data.cache import DatasetCache
from sos_tf.data.shapes import shape_items
from sos_tf.labels.folders import is_local, list_dataset

_log = logging.getLogger(__name__)
_OTHER_NAMES = ("sun397", "shapes")
_GONE = "%s is gone, so the data that was last prepared from it is used."
_OFFLINE = tfds.download.DownloadConfig(try_download_gcs=False)
downloader.MAX_RETRIES = 3  # With its own ten, a dead address takes 200 s.
# TFDS warns of every data set that is not prepared yet.
absl.logging.get_absl_logger().addFilter(lambda record: "Variant folder" not in str(record.msg))


def prepare(name: str, categories: Sequence[str] = ()) -> tfds.core.DatasetBuilder:
    """Prepares a data set, unless that is done already.

    Args:
        name: A folder or a file of labels; "shapes"; "sun397"; or a public set as
            NAME[/CONFIG][:ARCHIVE_OR_FOLDER].
        categories: If any are given, only objects of these count.
    """
    builder = _builder(name, categories)
    if builder.is_prepared():
        return builder
    _log.info("Preparing %s in %s", name, builder.data_dir)
    if not sys.stderr.isatty():
        tfds.disable_progress_bar()
    try:
        with contextlib.redirect_stdout(None):  # TFDS says the same on standard output.
            builder.download_and_prepare(download_config=_OFFLINE)
    except SosError:
        raise
    except (OSError, tfds.download.DownloadError) as error:
        raise DataError(
            f"Cannot prepare {name}: {error}. If you have its archive or folder, pass NAME:PATH."
        ) from error
    return builder


def root() -> Path:
    """Where prepared data is kept."""
    return Path(os.environ.get("TFDS_DATA_DIR", "~/tensorflow_datasets")).expanduser()


def _builder(name: str, categories: Sequence[str]) -> tfds.core.DatasetBuilder:
    public, _, local = name.partition(":")
    base, _, config = public.partition("/")
    if name not in _OTHER_NAMES and (is_local(name) or base not in sos_datasets.NAMES):
        return _local_builder(name, categories)
    if categories:
        raise UsageError(f"{public} has no categories to choose from.")
    if name == "shapes":
        folder = root() / "sos_tf" / "shapes"
        return Photos(shape_items(), data_dir=folder, file_format=_format_in(folder))
    if name == "sun397":
        return tfds.builder(name, data_dir=root())
    kind = tfds.builder_cls(base)
    if config and config not in kind.builder_configs:
        raise UsageError(f"{base} has no configuration {config!r}.")
    if not local:  # It stays in TFRecords, which is what `tfds.load` reads.
        return kind(config=config or None, data_dir=root())
    source = expanded(local).resolve()
    cache = DatasetCache(root() / "sos_tf", "public", source)
    if source.exists():
        folder = cache.current([x for x in (source, *sorted(source.rglob("*"))) if x.is_file()])
        form = _format_in(folder / public)
        return kind(source=source, config=config or None, data_dir=folder, file_format=form)
    for folder in cache.all():
        if (builder := kind(config=config or None, data_dir=folder)).is_prepared():
            _log.warning(_GONE, local)
            return builder
    raise UsageError(f"{local} does not exist.")


def _local_builder(name: str, categories: Sequence[str]) -> tfds.core.DatasetBuilder:
    source = expanded(name).resolve()
    cache = DatasetCache(root() / "sos_tf", "folder", source, categories)
    for folder in cache.all():
        prepared = folder / Photos.name / str(Photos.VERSION)
        if prepared.exists() and (not source.exists() or cache.is_fresh(folder)):
            if not source.exists():
                _log.warning(_GONE, name)
            return tfds.builder_from_directory(prepared)
    if not source.exists():
        known = ", ".join((*sos_datasets.NAMES, *_OTHER_NAMES))
        raise UsageError(f"{name!r} is neither a folder, a file nor a known data set ({known}).")
    items = list_dataset(source, categories)
    folder = cache.of_items(items)
    return Photos(items, data_dir=folder, file_format=_format_in(folder))


def _format_in(folder: Path) -> str | None:
    """New data is written for random access. What is prepared already keeps its own format."""
    return None if any(folder.rglob("dataset_info.json")) else "array_record"
