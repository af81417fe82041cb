"""Finds the files that labels name, however another program or system spelt them."""

import collections
import contextlib
import functools
import logging
import os
import re
import unicodedata
import urllib.parse
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from sos_tf.core.errors import DataError
from sos_tf.core.words import some

_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|[nrt])")
_FOREIGN = re.compile(r"[/\\]|\.\.|\w+:")  # A path that does not start from the labels' folder.
_log = logging.getLogger(__name__)


def folded(name: str | Path) -> str:
    """The same in any case and Unicode form."""
    return unicodedata.normalize("NFC", str(name)).casefold()


class Finder:
    """Looks for names in folders, in their order: as written, and then in any case or form.

    Args:
        folders: Where to look.
        test: What a path must be.
    """

    def __init__(
        self, folders: Sequence[Path], test: Callable[[Path], bool] = Path.is_file
    ) -> None:
        self._folders, self._test = folders, test
        self._listing = functools.cache(_listing)

    def find(self, text: str) -> Path | None:
        """The path that `text` names."""
        return self._first(text, self._test)

    def find_moved(
        self, texts: Iterable[str], known: Mapping[str, Path] | None = None
    ) -> dict[str, Path]:
        """The paths of one listing's names, whose leading folders may be another machine's.

        A name must not come to mean a namesake of its file. So it keeps any folder that the other
        names keep, and two names that would lead to one file lead to none.

        Args:
            texts: The names. Those that are not found are not in the result.
            known: Those that were found elsewhere, as written.
        """
        known = known or {}
        tried = {x: ("", known[x]) if x in known else self._shortened(x) for x in set(texts)}
        found = {text: pair for text, pair in tried.items() if pair}
        roots = {dropped for dropped, _ in found.values()}

        def is_too_much(dropped: str) -> bool:
            less = {dropped[:start] for start in _starts(dropped)} - {dropped}
            return not roots.isdisjoint(less - {""} if _FOREIGN.match(dropped) else less)

        found = {text: pair for text, pair in found.items() if not is_too_much(pair[0])}
        claims = collections.Counter(path for _, path in found.values())
        return {x: path for x, (dropped, path) in found.items() if not dropped or claims[path] == 1}

    def _shortened(self, text: str) -> tuple[str, Path] | None:
        """The fewest leading folders to drop, and the path. A folder that is here is kept."""
        starts = _starts(text)
        for start in starts:
            if path := self.find(text[start:]):
                return text[:start], path
            folder = text[start : starts[-1]]
            if folder and not _FOREIGN.match(folder) and self._first(folder, Path.is_dir):
                break
        return None

    def _first(self, text: str, test: Callable[[Path], bool]) -> Path | None:
        names = _spellings(text)
        for join in (Path.joinpath, self._loosely):
            for path in (join(folder, name) for name in names for folder in self._folders):
                with contextlib.suppress(OSError):  # Too long for a name.
                    if path and test(path):
                        return path
        return None

    def _loosely(self, folder: Path, name: str) -> Path | None:
        for part in Path(name).parts:
            alike = self._listing(folder).get(folded(part), [])
            if len(alike) != 1 and part not in (*alike, "..", Path(name).anchor):
                return None
            folder /= alike[0] if len(alike) == 1 else part
        return folder


def _starts(text: str) -> list[int]:
    """Where each of a path's parts begins."""
    return [0, *(match.end() for match in re.finditer(r"[/\\]+(?=[^/\\])", text))]


def _spellings(text: str) -> list[str]:
    """As written; less the quotes and escapes that make a CSV cell safe; and as in an address."""
    cell = re.sub(r"(^|;)'(?=\s*[=+\-@])", r"\1", text)
    unescaped = _ESCAPE.sub(lambda match: match[0].encode().decode("unicode_escape"), cell)
    address = urllib.parse.unquote(text.replace("?d=", ""))  # Label Studio's local files.
    return list(dict.fromkeys(x.replace("\\", "/") for x in (text, cell, unescaped, address)))


def _listing(folder: Path) -> dict[str, list[str]]:
    names = collections.defaultdict(list)
    with contextlib.suppress(OSError, ValueError):
        for path in folder.iterdir():
            names[folded(path.name)].append(path.name)
    return names


def photo_folders(folder: Path) -> list[Path]:
    """A folder and its images/, in any case."""
    return [folder, *folder.glob("[Ii][Mm][Aa][Gg][Ee][Ss]")]


def working_folders(folder: Path) -> list[Path]:
    """Where a command may have run whose output is now in `folder`."""
    return [folder, *folder.resolve().parents, Path.cwd()]


def photo_finder(folder: Path) -> Callable[[str, str], Path]:
    """What gives, for a place in a table and its cell, the photo in `folder` or its images/."""
    finder = Finder(photo_folders(folder))

    def find(place: str, cell: str) -> Path:
        if path := finder.find(cell):
            return path
        raise DataError(f"{place}: there is no photo {cell!r} in {folder}.")

    return find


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
