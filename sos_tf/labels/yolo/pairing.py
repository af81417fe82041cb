"""Finds each photo's label file. In YOLO a photo with none is empty, so a miss must not pass."""

import logging
from collections.abc import Collection
from pathlib import Path

from sos_tf.core.errors import DataError
from sos_tf.core.files import PICTURE_SUFFIXES
from sos_tf.core.words import some
from sos_tf.labels import paths, sidecars
from sos_tf.labels.yolo.lines import holds_labels

_log = logging.getLogger(__name__)


def label_files(folder: Path, photos: Collection[Path]) -> dict[Path, Path | None]:
    """Each photo's file, or None for an empty photo. One whose labels may be astray is left out.

    That is a photo with no file in a folder where none has one, or where a file has no photo.
    """
    homes = {x: _homes(x) for x in {photo.parent for photo in photos}}
    found: dict[Path, Path] = {}
    strays: dict[Path, str] = {}  # With the folder where the photo of each would be.
    for images, labels in sorted({home for each in homes.values() for home in each}, key=_rank):
        pairs, unpaired = _paired(images, labels)
        found = pairs | found
        for file in filter(holds_labels, unpaired):
            strays[file] = paths.folded(images / file.parent.relative_to(labels))
    own = {photo: found[photo] for photo in photos if photo in found}
    sidecars.check_unshared(own, "labels")
    if photos and not own:
        stray = f" There is no photo for {some(list(strays))}." if strays else ""
        raise DataError(
            f"No photo in {folder} has a YOLO label file, such as labels/NAME.txt.{stray}"
        )
    sidecars.mention_unpaired(folder, list(strays))
    doubted = set(strays.values())
    labelled = {photo.parent for photo in found}
    sure = {x for x in homes if x in labelled and paths.folded(x) not in doubted}
    if unsure := [paths.name_in(folder, x) for x in photos if not (x in own or x.parent in sure)]:
        advice = "If they show no object, give each an empty one"
        _log.warning("%s: left out photos with no label file: %s. %s", folder, some(unsure), advice)
    return {photo: own.get(photo) for photo in photos if photo in own or photo.parent in sure}


def _rank(home: tuple[Path, Path]) -> tuple[bool, Path]:
    """A file in labels/ wins over one beside the photo."""
    return home[0] == home[1], home[0]


def _homes(folder: Path) -> list[tuple[Path, Path]]:
    """Where a folder's labels may be: in the labels/ that mirrors an images/, or in itself."""
    mirrors = (
        (images, paths.Finder([images.parent], Path.is_dir).find("labels"))
        for images in (folder, *folder.parents)
        if images.name.lower() == "images"
    )
    return [*[(images, labels) for images, labels in mirrors if labels][:1], (folder, folder)]


def _paired(images: Path, labels: Path) -> tuple[dict[Path, Path], list[Path]]:
    """Of all the photos on disk, so that a file is not blamed for a photo that no split lists."""
    deep = images != labels
    photos = sidecars.files_in(images, PICTURE_SUFFIXES, deep)
    return sidecars.paired(photos, images, sidecars.files_in(labels, [".txt"], deep), labels)
