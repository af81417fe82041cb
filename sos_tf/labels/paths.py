"""Finds the files that labels name, however another program or system spelt them."""

import contextlib
import logging
import os
import re
import unicodedata
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sos_tf.core.errors import DataError
from sos_tf.labels.items import some

_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|[nrt])")
_log = logging.getLogger(__name__)


def _spellings(text: str) -> Iterator[str]:
    """As written; less the quotes and escapes that make a CSV cell safe; and as in an address."""
    cell = re.sub(r"(^|;)'(?=\s*[=+\-@])", r"\1", text)
    unescaped = _ESCAPE.sub(lambda match: match[0].encode().decode("unicode_escape"), cell)
    address = urllib.parse.unquote(text.replace("?d=", ""))  # Label Studio's local files.
    for name in dict.fromkeys([text, cell, unescaped, address]):
        name = name.replace("\\", "/")
        yield from dict.fromkeys([name, *(unicodedata.normalize(x, name) for x in ("NFC", "NFD"))])


def find(
    text: str, folders: Sequence[Path], test: Callable[[Path], bool] = Path.is_file
) -> Path | None:
    """The path that `text` names in the first of `folders` that has it."""
    for name in _spellings(text):
        for folder in folders:
            with contextlib.suppress(OSError):  # Too long for a name.
                if test(folder / name):
                    return folder / name
    return None


def find_moved(
    text: str, folders: Sequence[Path], test: Callable[[Path], bool] = Path.is_file
) -> Path | None:
    """Like `find`, but goes on to drop leading folders, which may be another machine's."""
    starts = [0, *(match.end() for match in re.finditer(r"[/\\]+(?=.)", text))]
    return next(filter(None, (find(text[start:], folders, test) for start in starts)), None)


def photo_folders(folder: Path) -> list[Path]:
    """A folder and its images/, in any case."""
    return [folder, *folder.glob("[Ii][Mm][Aa][Gg][Ee][Ss]")]


def working_folders(folder: Path) -> list[Path]:
    """Where a command may have run whose output is now in `folder`."""
    return [folder, *folder.resolve().parents, Path.cwd()]


def find_photo(folder: Path, place: str, cell: str) -> Path:
    """The photo that a cell names, in `folder` or in its images/."""
    if path := find(cell, photo_folders(folder)):
        return path
    raise DataError(f"{place}: there is no photo {cell!r} in {folder}.")


def name_in(folder: Path, photo: Path) -> str:
    """A photo's name in a data set: its path from `folder`, or in full if it lies elsewhere."""
    folder, photo = (Path(os.path.normpath(path.absolute())) for path in (folder, photo))
    return (photo.relative_to(folder) if photo.is_relative_to(folder) else photo).as_posix()


def mention_missing(file: Path, missing: Sequence[str], found: int) -> None:
    """Names the listed photos that are not there. It is an error if that is all of them."""
    if missing and not found:
        raise DataError(
            f"{file} lists photos that are not there, such as {missing[0]!r}. "
            "Export the images too, or put them in images/."
        )
    if missing:
        _log.warning("%s: left out photos that are not there: %s", file, some(missing))
