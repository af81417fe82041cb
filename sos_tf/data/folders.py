"""Lists the photos and labels in a user's folder."""

import dataclasses
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from sos_tf.data.items import Item, box_fault, size_of
from sos_tf.data.object_table import with_objects
from sos_tf.data.tables import SPLITS, parse_count, read_labels, split_by_name
from sos_tf.errors import DataError
from sos_tf.files import PHOTO_SUFFIXES, is_hidden, walk_photos
from sos_tf.objects import Objects

_COUNTS = frozenset(["0", "1", "2", "3", "4", "4+"])
_LABELS = frozenset(["labels.csv", "objects.csv", "masks", "annotations"])
_log = logging.getLogger(__name__)


def unlabelled(dataset: str) -> DataError:
    """The error for a data set of plain photos where labels are needed."""
    forms = "labels.csv, or sub-folders named by count (0, 1, 2, 3, 4+), or images/ and masks/"
    return DataError(f"{dataset} has no labels. A data set folder holds {forms}.")


def list_folder(folder: Path) -> list[Item]:
    """The items of a data set folder in any of its forms; plain photos come without labels."""
    children = _children(folder)
    subfolders = {name: path for name, path in children.items() if path.is_dir()}
    splits = {name: path for name, path in subfolders.items() if name in SPLITS}
    if "labels.csv" in children:
        items = read_labels(children["labels.csv"])
        if "masks" in subfolders:
            items = _with_masks(items, subfolders["masks"])
    elif {"images", "masks"} <= subfolders.keys():
        items = split_by_name(pair_masks(subfolders["images"], subfolders["masks"]))
    elif {"jpegimages", "annotations"} <= subfolders.keys():
        items = _voc_items(subfolders["jpegimages"], subfolders["annotations"])
    elif splits and (splits == subfolders or any(map(_is_labelled, splits.values()))):
        items = [item for name, path in splits.items() for item in _split_items(path, SPLITS[name])]
        _mention_others([path for name, path in children.items() if name not in splits])
    else:
        items = _counted_items(folder, not _COUNTS.isdisjoint(subfolders))
    if not items:
        raise DataError(f"{folder} holds no photos.")
    return with_objects(items, children["objects.csv"]) if "objects.csv" in children else items


def _children(folder: Path) -> dict[str, Path]:
    """By their names in lower case."""
    children: dict[str, Path] = {}
    for path in sorted(path for path in folder.iterdir() if not is_hidden(path.name)):
        twin = children.setdefault(name := path.name.lower(), path)
        if twin != path and (name in SPLITS or name in _LABELS | {"images", "jpegimages"}):
            raise DataError(f"{folder} holds both {twin.name} and {path.name}. Keep one.")
    return children


def _is_labelled(folder: Path) -> bool:
    return not (_COUNTS | _LABELS).isdisjoint(_children(folder))


def _split_items(folder: Path, split: str) -> Iterator[Item]:
    """A table in train/ may hold some of its photos out."""
    for item in list_folder(folder):
        own = item.split if split == "train" else split
        yield dataclasses.replace(item, name=f"{folder.name}/{item.name}", split=own)


def _mention_others(paths: list[Path]) -> None:
    def has_photos(path: Path) -> bool:
        inside = walk_photos(path, on_error=lambda error: None)
        return any(inside) if path.is_dir() else path.suffix.lower() in PHOTO_SUFFIXES

    if others := [path.name for path in paths if has_photos(path)]:
        _log.warning("%s: left out %s, as in no split", paths[0].parent, _some(others))


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def _counted_items(folder: Path, by_count: bool) -> list[Item]:
    items = []
    for path in walk_photos(folder):
        name = path.relative_to(folder)
        count = parse_count(name.parts[0]) if by_count else None
        if by_count and count is None:
            raise DataError(f"{path} is not in a sub-folder named by count (0, 1, 2, 3, 4+).")
        items.append(Item(name.as_posix(), path, count=count))
    return items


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
    return _paired(items, [Path(item.name) for item in items], candidates, masks)


def _with_masks(items: list[Item], masks: Path) -> list[Item]:
    names = [Path(re.sub("^images/", "", item.name, flags=re.IGNORECASE)) for item in items]
    candidates = list(walk_photos(masks))
    return _paired(items, names, candidates, masks) if candidates else items


def _paired(items: list[Item], names: list[Path], masks: list[Path], folder: Path) -> list[Item]:
    """The items with the masks of their `names`. A photo whose count is 0 needs none."""
    found, owners = by_stem(masks, folder), dict[Path, str]()
    paired = []
    for item, name in zip(items, names, strict=True):
        stems = (name.with_suffix(""), name.with_name(f"{name.stem}_mask"), Path(name.stem))
        mask = next((found[stem] for stem in stems if stem in found), None)
        if mask and owners.setdefault(mask, item.name) != item.name:
            raise DataError(f"{mask} may be the mask of {owners[mask]} or of {item.name}.")
        paired.append(dataclasses.replace(item, mask=mask))
    if missing := [item.name for item in paired if not item.mask and item.count != 0]:
        raise DataError(f"{folder} has no mask for {_some(missing)}.")
    return paired


def _voc_items(images: Path, annotations: Path) -> list[Item]:
    items = []
    for path in walk_photos(images):
        name = path.relative_to(images)
        file = annotations / name.with_suffix(".xml")
        file = file if file.exists() else annotations / file.name
        try:
            objects = [o for o in ElementTree.parse(file).findall("object") if not _is_difficult(o)]
            boxes = [_voc_box(element) for element in objects]
        except (OSError, ElementTree.ParseError, ValueError) as error:
            raise DataError(f"{file}: {error}") from error
        found = Objects()
        if size := size_of(path):
            for box in boxes:
                if fault := box_fault(box, size):
                    raise DataError(f"{file}: {fault}.")
            found = Objects.from_pixels(boxes, size, [o.findtext("name", "") for o in objects])
        items.append(Item(name.as_posix(), path, objects=found))
    return items


def _is_difficult(element: ElementTree.Element) -> bool:
    return element.findtext("difficult", "0").strip().lower() in ("1", "true")


def _voc_box(element: ElementTree.Element) -> tuple[float, ...]:
    corners = ("xmin", "ymin", "xmax", "ymax")
    xmin, ymin, xmax, ymax = (float(element.findtext(f"bndbox/{name}", "")) for name in corners)
    return xmin - 1, ymin - 1, xmax, ymax  # VOC counts from 1 and includes both ends.
