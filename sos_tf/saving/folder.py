"""Names the results of many photos in one output folder."""

import collections
import contextlib
import functools
import itertools
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

from sos_tf.core.files import check_writable, file_id, real
from sos_tf.saving.marks import read_mark
from sos_tf.saving.origin import photo_origin
from sos_tf.saving.output import Output

_MAX_STEM = 200  # Bytes, which leaves room for a label and a suffix.
_COPIES = ("images", "images/train", "images/val")  # There, a YOLO set's files have no label.
_LABELLED = re.compile(r".*_(map|mask|objects|overlay|(cutout|crop)[\d.x]*)")


class OutputFolder:
    """Gives each photo a stem that it keeps from run to run: NAME, or for a namesake NAME-2."""

    def __init__(self, path: Path, recipe: str, inputs: Iterable[str], overwrite: bool) -> None:
        check_writable(path)
        self._path, self._recipe, self._overwrite = path, recipe, overwrite
        self._inputs = set(map(file_id, inputs)) - {None}
        self._listing, self._mark = functools.cache(self._list), functools.cache(read_mark)
        self._taken: set[str] = set()

    def _list(self, parent: Path) -> dict[str, list[tuple[str, Path]]]:
        """The files from before the run, by `_readings`."""
        found = collections.defaultdict(list)
        for place in ("", *_COPIES):
            with contextlib.suppress(OSError):
                for path in (self._path / place / parent).iterdir():
                    stem = path.stem if place else path.name.rpartition("_")[0]
                    for name, ending in _readings(stem).items():
                        found[name].append((ending, path))
        return found

    def stem_of(self, photo: Path | bytes, name: Path) -> Output:
        """An output with no suffix, for `Output.labelled`. Call it for the photos in order.

        `name` is the photo's path within the folder. A new photo at an old one's path gets that
        one's stem, and so meets its results, where a new stem would leave them looking current.
        """
        origin, base = photo_origin(photo, self._recipe), self._path / name.parent / _stem(name)
        files = self._listing(name.parent).get(_folded(base.name), ())
        held = [(ending, mark.origin) for ending, path in files if (mark := self._mark(path))]
        own = [ending for ending, other in held if other.photos & origin.photos]
        own += [ending for ending, other in held if other.names & origin.names]
        kept, key = set() if self._overwrite else {ending for ending, _ in held}, _folded(base)
        free = (x for n in itertools.count(1) if (x := f"-{n}" * (n > 1)) not in kept)
        ending = next(x for x in itertools.chain(own, free) if key + x not in self._taken)
        self._taken.add(key + ending)
        stem = Path(f"{base}{ending}")
        return Output(stem, origin, self._overwrite, inputs=self._inputs, in_batch=True)


def earlier_results(inputs: Mapping[str, str | None], output_dir: Path, recipe: str) -> set[str]:
    """The inputs that would give results of results. Each comes with the folder that was walked.

    They are results of another input, and those that a walk met in `output_dir`. If that is the
    very folder walked, another command's results there are photos, so they must have `recipe`.
    """
    home, resolved, origin = real(output_dir), functools.cache(real), functools.cache(photo_origin)
    by_stem = collections.defaultdict(list)
    for path in map(Path, inputs):
        by_stem[_folded(_stem(path))].append(path)

    def is_result(path: Path, walked: str | None) -> bool:
        inside = resolved(path.parent).is_relative_to(home)
        below = inside and walked and not resolved(Path(walked)).is_relative_to(home)
        names = _readings(path.name.rpartition("_")[0]) | _readings(path.stem * inside)
        photos = (x for name in names for x in by_stem.get(name, ()) if x != path)
        if not (inside or (walked and by_stem.keys() & names)):
            return False
        if not (mark := read_mark(path)):  # Retouching loses the mark.
            return bool(below and _LABELLED.fullmatch(path.stem) and any(photos))
        if below or (inside and walked and mark.origin.recipe == recipe):
            return True
        made_from = mark.origin.photos | mark.origin.names
        return any(made_from & (x.photos | x.names) for x in map(origin, photos))

    return {path for path, walked in inputs.items() if is_result(Path(path), walked)}


def _stem(photo: Path) -> str:
    return os.fsdecode(os.fsencode(photo.stem)[:_MAX_STEM]) or "photo"


def _readings(stem: str) -> dict[str, str]:
    """The stem "a-2" may be of a photo named so, or of a photo "a" with the ending "-2"."""
    match = re.fullmatch(r"(.*)(-\d+)", _folded(stem))
    return {_folded(stem): ""} | ({match[1]: match[2]} if match else {})


def _folded(name: str | Path) -> str:
    """Equal for names that some file systems take for one."""
    return unicodedata.normalize("NFC", str(name)).casefold()
