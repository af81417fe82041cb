"""Finding photos on disk, and writing files whole or not at all."""

import contextlib
import os
import uuid
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from sos_tf.errors import UsageError

PHOTO_SUFFIXES = frozenset(
    [
        ".jpg",
        ".jpeg",
        ".jpe",
        ".jfif",
        ".png",
        ".webp",
        ".avif",
        ".tif",
        ".tiff",
        ".bmp",
        ".gif",
        ".heic",
        ".heif",
        ".hif",
    ]
)
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def is_hidden(name: str) -> bool:
    """Whether a file or folder is the system's business rather than the user's."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def _raise(error: OSError) -> None:
    raise error


def walk_photos(
    folder: Path, skip: Path | None = None, on_error: Callable[[OSError], None] = _raise
) -> Iterator[Path]:
    """Photos under `folder` in sorted order, without hidden files, sidecars or `skip`."""
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        on_error(error)
        return
    for entry in entries:
        if is_hidden(entry.name):
            continue
        path = folder / entry.name
        if entry.is_dir(follow_symlinks=False):
            if skip is None or path.resolve() != skip.resolve():
                yield from walk_photos(path, skip, on_error)
        elif path.suffix.lower() in PHOTO_SUFFIXES and (entry.is_file() or not path.exists()):
            yield path


def check_writable(folder: Path) -> None:
    """Raises a UsageError unless files can be made in `folder`, which need not exist yet."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UsageError(f"{nearest} is not a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UsageError(f"{nearest} cannot be written to.")


def aside_prefix(name: str) -> str:
    """How the hidden names under which a file is written begin. A kill can leave one behind."""
    return f".{zlib.crc32(os.fsencode(name)):08x}.partial-"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a hidden name to write to, which becomes `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    suffixes = "".join(path.suffixes[-2:])[-20:]  # Some writers go by them.
    aside = path.with_name(f"{aside_prefix(path.name)}{uuid.uuid4().hex}{suffixes}")
    try:
        yield aside
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    """Writes a file so that no reader ever sees a part of it."""
    with replacing(path) as aside:
        aside.write_bytes(content)
