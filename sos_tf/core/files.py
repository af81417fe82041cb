"""Finding photos on disk, and writing files atomically."""

import collections
import contextlib
import functools
import logging
import os
import stat
import uuid
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from sos_tf.core.errors import UsageError

_READABLE = "jpg jpeg jpe jfif png apng webp avif tif tiff bmp gif heic heif hif"
PHOTO_SUFFIXES = frozenset(f".{name}" for name in _READABLE.split())
# Photos all the same, so their owner is told that they were left out: cameras' RAW, and the rest.
_RAW = "3fr arw cr2 cr3 crw dcr dng erf fff gpr iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl"
_OTHERS = "sr2 srf srw x3f exr hdr j2k jp2 jpf jpx jxl jxr pgm ppm psb psd qoi tga"
PICTURE_SUFFIXES = PHOTO_SUFFIXES | {f".{name}" for name in f"{_RAW} {_OTHERS}".split()}
VIDEO_FORMATS = ("mp4", "mov", "webm")  # Those that are written.
_VIDEOS = "mp4 m4v mov webm mkv avi mts m2ts mpg mpeg wmv flv ogv 3gp"
VIDEO_SUFFIXES = frozenset(f".{name}" for name in _VIDEOS.split())
_log = logging.getLogger(__name__)
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def is_hidden(name: str) -> bool:
    """Whether a file or folder is the system's business rather than the user's."""
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def expanded(text: str) -> Path:
    """The path that a user typed. Shells leave the ~ in --flag=~/folder alone."""
    if not text:
        raise UsageError("A path is empty. For the current folder, write a dot.")
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise UsageError(f"{text}: there is no such user. For a file, write ./{text}") from None


def real(path: Path) -> Path:
    """Like `Path.resolve`, which before Python 3.13 raises at a link that points at itself."""
    return Path(os.path.realpath(path))


def file_id(path: str | Path) -> tuple[int, int] | None:
    """Equal for all the names of one file, and None if there is none."""
    try:
        status = Path(path).stat()
    except OSError, ValueError:
        return None
    return status.st_dev, status.st_ino


def _raise(error: OSError) -> None:
    raise error


def unread_line(suffixes: Mapping[str, int]) -> str:
    """Says how many photos of each suffix were passed over."""
    total = sum(suffixes.values())
    each = ", ".join(f"{number} {suffix}" for suffix, number in sorted(suffixes.items()))
    return f"Passed over {total} photo{'s' * (total > 1)} that sos-tf cannot read ({each})"


def walk_photos(folder: Path, on_error: Callable[[OSError], None] = _raise) -> Iterator[Path]:
    """Photos under `folder` in sorted order, without hidden files or sidecars.

    Those in formats that cannot be read are counted in one logged line.
    """
    unread: collections.Counter[str] = collections.Counter()
    for path in walk_pictures(folder, on_error):
        if (suffix := path.suffix.lower()) in PHOTO_SUFFIXES:
            yield path
        else:
            unread[suffix] += 1
    if unread:
        _log.warning("%s in %r", unread_line(unread), str(folder))


def walk_pictures(
    folder: Path, on_error: Callable[[OSError], None], suffixes: frozenset[str] = PICTURE_SUFFIXES
) -> Iterator[Path]:
    """Photos of readable and unreadable formats alike."""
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
            yield from walk_pictures(path, on_error, suffixes)
        elif path.suffix.lower() in suffixes and _is_file_or_broken_link(entry):
            yield path


def _is_file_or_broken_link(entry: os.DirEntry[str]) -> bool:
    """A broken link counts, so that whoever reads it names it and goes on."""
    try:
        return stat.S_ISREG(entry.stat().st_mode) if entry.is_symlink() else entry.is_file()
    except OSError:
        return True


def check_writable(folder: Path) -> None:
    """Raises a UsageError unless files can be made in `folder`, which need not exist yet."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UsageError(f"{nearest} is not a folder.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UsageError(f"{nearest} cannot be written to.")


def temporary_prefix(name: str) -> str:
    """How the hidden names under which a file is written begin. A kill can leave one behind."""
    return f".{zlib.crc32(os.fsencode(name)):08x}.partial-"


@functools.cache
def _leftovers(folder: Path) -> list[Path]:
    """A folder is listed once, as a batch may write a great many files to it."""
    return list(folder.glob(".*.partial-*"))


def remove_leftovers(path: Path) -> None:
    """Removes the temporary files of killed attempts to write `path`."""
    for leftover in _leftovers(path.parent.absolute()):
        if leftover.name.startswith(temporary_prefix(path.name)):
            leftover.unlink(missing_ok=True)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a hidden name to write to, which becomes `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    suffixes = "".join(path.suffixes[-2:])[-20:]  # Some writers go by them.
    temporary = path.with_name(f"{temporary_prefix(path.name)}{uuid.uuid4().hex}{suffixes}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes | bytearray) -> None:
    """Writes a file so that no reader ever sees a part of it."""
    with replacing(path) as temporary:
        temporary.write_bytes(content)
