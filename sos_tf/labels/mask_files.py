"""Pairs photos with their masks, and reads the objects in masks that hold an id for each."""

import contextlib
import dataclasses
import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from sos_tf.core.errors import DataError, ImageError
from sos_tf.core.files import walk_photos
from sos_tf.core.words import some
from sos_tf.images.masks import has_several_ids, read_ids
from sos_tf.labels.annotations import annotated
from sos_tf.labels.items import Annotation, Item
from sos_tf.labels.segments import Rle
from sos_tf.labels.sidecars import check_unshared, mention_unpaired

ID_FOLDERS = ("objects", "instances")  # Whose masks always hold an id for each object.
_RESULT = re.compile(r"(.+)_(mask|objects|map|overlay|cutout|crop\d+)")  # As `predict` saves them.
_SAMPLE = 20  # Masks that are looked at for ids.
_log = logging.getLogger(__name__)


def by_stem(paths: Iterable[Path], folder: Path) -> dict[Path, Path]:
    """Maps each path's name under `folder`, without suffix, to it. A PNG wins over its twins."""
    ordered = sorted(paths, key=lambda path: path.suffix.lower() == ".png")
    return {path.relative_to(folder).with_suffix(""): path for path in ordered}


def pair_masks(images: Path, masks: Path, split: str = "train") -> list[Item]:
    """Pairs each photo with the mask of its name. In one shared folder, masks are the PNGs."""
    photos, candidates = list(walk_photos(images)), list(walk_photos(masks))
    if images == masks:
        photos = [path for path in photos if path.suffix.lower() != ".png"]
        candidates = [path for path in candidates if path.suffix.lower() == ".png"]
    items = [Item(path.relative_to(images).as_posix(), path, split) for path in photos]
    return _paired(items, by_stem(candidates, masks), masks)


def with_masks(items: list[Item], folder: Path) -> list[Item]:
    """The items with their masks in `folder`, and with the objects of those that hold ids."""
    found = by_stem(walk_photos(folder), folder)
    return _with_objects(_paired(items, found, folder), found, folder)


def beside_their_masks(items: list[Item], folder: Path) -> list[Item]:
    """Plain photos as they are, or those that have NAME_mask or NAME_objects beside them."""
    found = by_stem((folder / item.name for item in items), folder)
    kinds = {
        path: match[2]
        for stem, path in found.items()
        if (match := _RESULT.fullmatch(stem.name)) and stem.with_name(match[1]) in found
    }
    masks = {stem: path for stem, path in found.items() if kinds.get(path) in ("mask", "objects")}
    photos = [item for item in items if item.image not in kinds]
    if 2 * len(masks) < len(photos):  # A few results among photos do not make a data set.
        return items
    return _with_objects(_paired(photos, masks, folder), masks, folder)


def file_of(item: Item, found: dict[Path, Path], endings: Sequence[str]) -> Path | None:
    """The file in `by_stem`'s result that has the photo's name with one of `endings`."""
    name = Path(item.name)
    inner = Path(re.sub("^images/", "", item.name, flags=re.IGNORECASE))
    homes = (name.parent, inner.parent, Path())
    stems = (home / f"{name.stem}{ending}" for home in homes for ending in endings)
    return next((found[stem] for stem in stems if stem in found), None)


def _paired(items: list[Item], found: dict[Path, Path], folder: Path) -> list[Item]:
    """The items with their masks. A photo whose count is 0 needs none."""
    masks = {x.name: mask for x in items if (mask := file_of(x, found, ("", "_mask", "_objects")))}
    check_unshared(masks, "mask")
    if missing := [item.name for item in items if item.name not in masks and item.count != 0]:
        raise DataError(f"{folder} has no mask for {some(missing)}.")
    return [dataclasses.replace(item, mask=masks.get(item.name)) for item in items]


def _with_objects(items: list[Item], found: dict[Path, Path], folder: Path) -> list[Item]:
    files = [file_of(item, found, ["_objects"]) for item in items]
    masks = [item.mask if isinstance(item.mask, Path) else None for item in items]
    taken = {_photo_stem(file) for file in masks if file}
    strays = [file for file in found.values() if _photo_stem(file) not in taken]
    mention_unpaired(folder, [file.relative_to(folder) for file in strays])
    if not any(files) and folder.name.lower() in ID_FOLDERS:
        files = masks
    elif not any(files):
        _mention_ids(list(filter(None, masks)), folder)
    return [with_ids(x, file) if file else x for x, file in zip(items, files, strict=True)]


def _photo_stem(file: Path) -> Path:
    return file.with_name(match[1] if (match := _RESULT.fullmatch(file.stem)) else file.stem)


def _mention_ids(masks: Sequence[Path], folder: Path) -> None:
    """Ids may number objects or classes, and no mask says which. Its folder's name does."""
    for file in masks[:: len(masks) // _SAMPLE + 1]:
        with contextlib.suppress(ImageError):  # It is named when it is needed.
            if has_several_ids(file):
                advice = f"If each is one object, rename {folder.name}/ to objects/ for their boxes"
                _log.warning("%s holds several ids, which are read as one mask. %s", file, advice)
                return


def with_ids(item: Item, file: Path) -> Item:
    """The item with the objects in a mask of ids, unless it has a count that they contradict."""
    try:
        ids = read_ids(file)
    except ImageError as error:
        raise DataError(f"{file}: {error}") from error
    segments = [Rle.of(ids == number) for number in np.arange(ids.max()) + 1]
    found = annotated(item, [Annotation(each.box, segment=each) for each in segments])
    if item.count not in (None, found.count):
        return item
    return found if found.count else dataclasses.replace(found, mask=None)  # As in COCO and YOLO.
