"""Turns what a user calls a data set into prepared TFDS data."""

import contextlib
import hashlib
import importlib
import logging
import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import absl.logging
import tensorflow_datasets as tfds
from tensorflow_datasets.core.download import downloader

import sos_datasets
from sos_tf.data.builders import Photos
from sos_tf.data.folders import list_folder
from sos_tf.data.shapes import shape_items
from sos_tf.errors import DataError, SosError, UsageError

_log = logging.getLogger(__name__)
_OFFLINE = tfds.download.DownloadConfig(try_download_gcs=False)
downloader.MAX_RETRIES = 3  # With its own ten, a dead address takes 200 s.
# TFDS warns of every data set that is not prepared yet.
absl.logging.get_absl_logger().addFilter(lambda record: "Variant folder" not in str(record.msg))


def prepare(name: str) -> tfds.core.DatasetBuilder:
    """Prepares a data set, unless that is done already.

    Args:
        name: A folder; "shapes"; "sun397"; or a public set as NAME[/CONFIG][:ARCHIVE_OR_FOLDER].
    """
    builder = _builder(name)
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


def _builder(name: str) -> tfds.core.DatasetBuilder:
    public, _, local = name.partition(":")
    base, _, config = public.partition("/")
    if name == "shapes":
        return Photos(shape_items(), data_dir=root() / "sos_tf" / "shapes")
    if name == "sun397":
        return tfds.builder(name, data_dir=root())
    if Path(name).expanduser().is_dir():
        folder = Path(name).expanduser().resolve()
        items = list_folder(folder)
        files = [path for item in items for path in (item.image, item.mask) if path]
        return Photos(items, data_dir=_edition(folder, files, repr(items)))  # type: ignore[arg-type]
    if base not in sos_datasets.NAMES:
        known = ", ".join((*sos_datasets.NAMES, "sun397", "shapes"))
        raise UsageError(f"{name!r} is neither a folder nor a known data set ({known}).")
    kind = importlib.import_module(f"sos_datasets.{base}.{base}_dataset_builder").Builder
    if config and config not in kind.builder_configs:
        raise UsageError(f"{base} has no configuration {config!r}.")
    if not local:
        return kind(config=config or None, data_dir=root())
    source = Path(local).expanduser().resolve()
    if not source.exists():
        raise UsageError(f"{local} does not exist.")
    contents = [path for path in (source, *sorted(source.rglob("*"))) if path.is_file()]
    return kind(source=source, config=config or None, data_dir=_edition(source, contents))


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _edition(source: Path, files: Iterable[Path], labels: str = "") -> Path:
    """The folder for the data prepared from `source` as it is now. Older editions are removed."""
    stats = ((file, file.stat()) for file in files)
    state = [(str(file), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file, s in stats]
    kind = "folder" if labels else "public"
    edition = root() / "sos_tf" / f"{kind}-{_digest(str(source))}" / _digest(f"{state}{labels}")
    for stale in edition.parent.glob("*"):
        if stale != edition:
            shutil.rmtree(stale, ignore_errors=True)
    return edition
