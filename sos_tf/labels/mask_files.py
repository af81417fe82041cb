"""Pairs photos with their masks, and reads the objects in masks that hold an id for each."""

import dataclasses
import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from sos_tf.core.errors import DataError, ImageError
from sos_tf.core.files import walk_photos
from sos_tf.images.masks import read_ids, stored_ids
from sos_tf.labels.annotations import annotated
from sos_tf.labels.items import Annotation, Item, some
from sos_tf.labels.segments import Rle

ID_FOLDERS = ("objects", "instances")  # Whose masks always hold an id for each object.
_RESULT = re.compile(r"(.+)_(mask|objects|map|overlay|cutout|crop\d+)")  # As `predict` saves them.
_SAMPLE = 200  # Masks that tell whether a folder's ids stand for objects.
_IN_ORDER = 0.9  # The share of them whose ids must run from 1 with no gap. Classes' ids do not.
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
    owners, paired = dict[Path, str](), []
    for item in items:
        mask = file_of(item, found, ("", "_mask", "_objects"))
        if mask and owners.setdefault(mask, item.name) != item.name:
            raise DataError(f"{mask} may be the mask of {owners[mask]} or of {item.name}.")
        paired.append(dataclasses.replace(item, mask=mask))
    if missing := [item.name for item in paired if not item.mask and item.count != 0]:
        raise DataError(f"{folder} has no mask for {some(missing)}.")
    return paired


def _with_objects(items: list[Item], found: dict[Path, Path], folder: Path) -> list[Item]:
    files = [file_of(item, found, ["_objects"]) for item in items]
    masks = [item.mask if isinstance(item.mask, Path) else None for item in items]
    if not any(files) and (folder.name.lower() in ID_FOLDERS or _number_objects(masks, folder)):
        files = masks
    return [with_ids(x, file) if file else x for x, file in zip(items, files, strict=True)]


def _number_objects(masks: Sequence[Path | None], folder: Path) -> bool:
    """Whether masks that might hold classes' ids, or just 0 and 1, hold one id for each object."""
    files, seen = list(filter(None, masks)), []
    for file in files[:: len(files) // _SAMPLE + 1]:
        try:
            ids = stored_ids(file)
        except ImageError:  # It is named when it is needed.
            continue
        if ids is None:
            return False
        seen += [ids] if ids else []
    in_order = [len(ids) for ids in seen if ids[-1] == len(ids)]
    if numbered := max(in_order, default=0) > 1 and len(in_order) >= _IN_ORDER * len(seen):
        _log.info("%s holds one id for each object, which gives counts and boxes too", folder)
    return numbered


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
