"""Names the results of many photos in one output folder."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from sos_tf.core.errors import TakenError
from sos_tf.core.files import aside_prefix, check_writable, real
from sos_tf.saving.marks import read_mark
from sos_tf.saving.output import Output
from sos_tf.saving.sources import PhotoSource

_MAX_STEM = 200  # Bytes, which leaves room for a kind and a suffix.


class ResultFolder:
    """Gives each photo a stem of its own: the same on every run, and never another photo's.

    Args:
        path: The output folder.
        kinds: What this run saves. Earlier results of other kinds are left alone.
        inputs: The run's photos, which are never replaced.
        overwrite: Whether to take no notice of earlier runs, and replace any other file.
    """

    def __init__(
        self, path: Path, kinds: Collection[str], inputs: Iterable[str], overwrite: bool
    ) -> None:
        check_writable(path)
        self.path, self.kinds, self.overwrite = path, kinds, overwrite
        self._inputs = set(map(_identity, inputs)) - {None}
        self._listings = functools.cache(_Listing)
        self._namesakes: dict[str, _Namesakes] = {}
        self._taken: set[str] = set()

    def results_of(self, photo: Path | bytes, name: Path) -> "PhotoResults":
        """Call it for the photos in order. `name` is a photo's path within the folder."""
        stem, source = self.path / name.parent / _stem(name), PhotoSource(photo)
        listing = self._listings(stem.parent)
        if _folded(stem) not in self._namesakes:
            self._namesakes[_folded(stem)] = _Namesakes(stem, None if self.overwrite else listing)
        number = next(
            number
            for number in self._namesakes[_folded(stem)].numbers_for(source)
            if _folded(f"{stem}{_copy(number)}") not in self._taken
        )
        stem = Path(f"{stem}{_copy(number)}")
        self._taken.add(_folded(stem))
        return PhotoResults(self, stem, source, listing)

    def is_input(self, path: Path) -> bool:
        """Whether a file is one of the run's photos, under any name."""
        return _identity(path) in self._inputs


@dataclasses.dataclass
class PhotoResults:
    """One photo's files in a `ResultFolder`."""

    _folder: ResultFolder
    _stem: Path
    _source: PhotoSource
    _listing: "_Listing"
    _saved: set[str] = dataclasses.field(default_factory=set)

    @property
    def overwrite(self) -> bool:
        """Whether any file but an input may be replaced."""
        return self._folder.overwrite

    def path_in(self, subfolder: str, suffix: str = "") -> Path:
        """SUBFOLDER/STEM.SUFFIX, for formats that pair files by name."""
        root = self._folder.path
        return root / subfolder / f"{self._stem.relative_to(root)}{suffix}"

    def lies_in(self, subfolder: str) -> bool:
        """Whether the photo itself is the file at `path_in`."""
        return self._source.is_at(self.path_in(subfolder))

    def output(self, path: Path, kind: str) -> Output:
        """The photo's result at `path`, which must not be an input."""
        if self._folder.is_input(path):
            raise TakenError(f"{path} is an input, which is never replaced. Write elsewhere.")
        return Output(path, self._source.origin, self.overwrite, kind)

    def save(self, kind: str, label: str, suffix: str, content: bytes) -> Path:
        """Writes STEM_LABEL.SUFFIX, where the label has no underscore, as in "mask" or "crop2"."""
        paths = (Path(f"{self._stem}_{label}{_copy(n)}{suffix}") for n in itertools.count(1))
        path = next(itertools.filterfalse(self._folder.is_input, paths))
        for leftover in self._listing.leftovers(path):
            leftover.unlink(missing_ok=True)
        self.output(path, kind).write(content)
        self._saved.add(_folded(path))
        return path

    def remove_stale(self, of_this_version: bool) -> None:
        """Removes the photo's earlier results of the run's kinds, but for those just saved.

        Args:
            of_this_version: Whether that includes results of the photo as it is now.
        """
        for path in self._listing.results(self._stem):
            if _folded(path) in self._saved or self._folder.is_input(path):
                continue
            mark = read_mark(path)
            if mark and mark.kind in self._folder.kinds:
                outdated = self._source.content.isdisjoint(mark.origin)
                if outdated or of_this_version:
                    Output(path, self._source.origin).withdraw()


def own_results(
    named: Collection[str], walked: Collection[str], output_dir: Path, kinds: Collection[str]
) -> set[str]:
    """The inputs that are a job's own earlier results, and would give results of results.

    Those are results whose photo is an input too, unless they were named outside `output_dir`,
    and results of `kinds` that were found by walking it.
    """
    stems = {_folded(_stem(Path(path))) for path in (*named, *walked)}
    home, copies = real(output_dir), any(map(_is_yolo, kinds))
    inside = functools.cache(lambda folder: real(folder).is_relative_to(home))

    def is_own(path: Path, was_walked: bool) -> bool:
        stem = _stem_of_result(path.name)
        if stem in stems or re.sub(r"-\d+$", "", stem) in stems:
            return (was_walked or inside(path.parent)) and read_mark(path) is not None
        mark = read_mark(path) if (stem or copies) and was_walked and inside(path.parent) else None
        return mark is not None and (mark.kind in kinds or (copies and _is_yolo(mark.kind)))

    found = itertools.chain(((path, False) for path in named), ((path, True) for path in walked))
    return {path for path, was_walked in found if is_own(Path(path), was_walked)}


class _Listing:
    """What one folder held before the run wrote to it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names: dict[str, list[str]] = collections.defaultdict(list)
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for name in (entry.name for entry in entries):
                is_aside = name.startswith(".") and ".partial-" in name
                group = name[: len(aside_prefix(""))] if is_aside else _stem_of_result(name)
                self._names[group].append(name)

    def results(self, stem: Path) -> list[Path]:
        return [self._folder / name for name in self._names.get(_folded(stem.name), ())]

    def leftovers(self, path: Path) -> list[Path]:
        return [self._folder / name for name in self._names.get(aside_prefix(path.name), ())]


class _Namesakes:
    """Who holds STEM, STEM-2, STEM-3 and so on from earlier runs."""

    def __init__(self, stem: Path, listing: _Listing | None) -> None:
        self._held: dict[str, list[int]] = collections.defaultdict(list)
        self._stem, self._listing = stem, listing
        for number in itertools.takewhile(self._files, itertools.count(1)):
            for origin in self._holders(number):
                self._held[origin].append(number)
        self._free = itertools.filterfalse(self._holders, itertools.count(1))

    def _files(self, number: int) -> list[Path]:
        return self._listing.results(Path(f"{self._stem}{_copy(number)}")) if self._listing else []

    def _holders(self, number: int) -> set[str]:
        marks = filter(None, map(read_mark, self._files(number)))
        return {origin for mark in marks for origin in mark.origin}

    def numbers_for(self, source: PhotoSource) -> Iterator[int]:
        """Those that a photo may take, with its own first."""
        if self._held:
            yield from (number for x in source.place for number in self._held.get(x, ()))
            yield from (number for x in source.content for number in self._held.get(x, ()))
        while True:
            yield next(self._free)


def _is_yolo(kind: str) -> bool:
    """Such a result is a copy of its photo, under the same name."""
    return kind.startswith("yolo")


def _stem(photo: Path) -> str:
    return os.fsdecode(os.fsencode(photo.stem)[:_MAX_STEM]) or "photo"


def _stem_of_result(name: str) -> str:
    return _folded(name.rpartition("_")[0])


def _copy(number: int) -> str:
    return f"-{number}" if number > 1 else ""


def _folded(name: str | Path) -> str:
    """Equal for names that some file systems take for one."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def _identity(path: str | Path) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
