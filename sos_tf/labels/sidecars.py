"""Pairs photos with the files of labels that have their names, one file for each photo."""

import collections
import logging
import os
import urllib.parse
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from sos_tf.core.errors import DataError
from sos_tf.core.files import is_hidden
from sos_tf.core.words import some
from sos_tf.labels.paths import folded

_log = logging.getLogger(__name__)


def files_in(folder: Path, suffixes: Collection[str], deep: bool = True) -> list[Path]:
    """The files with these suffixes in any case, but for hidden ones. Links are followed."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        is_new = (real := os.path.realpath(parent)) not in seen
        seen.add(real)
        folders[:] = [name for name in folders if deep and is_new and not is_hidden(name)]
        found += [Path(parent, name) for name in names if is_new and not is_hidden(name)]
    return sorted(path for path in found if path.suffix.lower() in suffixes)


def paired(
    photos: Sequence[Path], photo_folder: Path, files: Sequence[Path], folder: Path
) -> tuple[dict[Path, Path], list[Path]]:
    """Each photo's file, and the files that have no photo.

    A file has its photo's path, with or without the photo's suffix. Failing that, it may differ in
    case, Unicode form and URL encoding. Sub-folders do not count if only the photos have them.
    """
    names = {photo: photo.relative_to(photo_folder) for photo in photos}
    stems = {file: file.relative_to(folder).with_suffix("") for file in files}
    if all(len(x.parts) == 1 for x in stems.values()) and all(
        x.parent.name for x in names.values()
    ):
        names = {photo: Path(name.name) for photo, name in names.items()}
    pairs: dict[Path, Path] = {}
    keys: tuple[Callable[[Path], str], ...] = (str, lambda x: folded(urllib.parse.unquote(str(x))))
    for key in keys:
        taken, free = set(pairs.values()), collections.defaultdict(list)
        for file in stems.keys() - taken:
            free[key(stems[file])].append(file)
        for photo in names.keys() - pairs.keys():
            alike = free.get(key(names[photo])) or free.get(key(names[photo].with_suffix("")), [])
            if len(alike) == 1:
                pairs[photo] = alike[0]
    return pairs, sorted(stems.keys() - set(pairs.values()))


def check_unshared(files: Mapping[Path, Path] | Mapping[str, Path], kind: str) -> None:
    """Raises if two photos have one file."""
    owners: dict[Path, Path | str] = {}
    for photo, file in files.items():
        if owners.setdefault(file, photo) != photo:
            raise DataError(f"{file} may be the {kind} of {owners[file]} or of {photo}.")


def mention_unpaired(source: Path, labels: Sequence[object]) -> None:
    """Names the labels that belong to no photo of a data set."""
    if labels:
        _log.warning("%s: left out labels that match no photo: %s", source, some(labels))
