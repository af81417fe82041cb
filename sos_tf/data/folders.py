"""Lists the photos and labels in a user's folder."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

from sos_tf.data.items import Item, objects_in
from sos_tf.data.tables import SPLITS, parse_count, read_labels
from sos_tf.errors import DataError
from sos_tf.files import is_hidden, walk_photos


def unlabelled(dataset: str) -> DataError:
    """The error for a data set of plain photos where labels are needed."""
    forms = "labels.csv, or sub-folders named by count (0, 1, 2, 3, 4+), or images/ and masks/"
    return DataError(f"{dataset} has no labels. A data set folder holds {forms}.")


def list_folder(folder: Path) -> list[Item]:
    """The items of a data set folder in any of its forms; plain photos come without labels."""
    children = {p.name.lower(): p for p in sorted(folder.iterdir()) if not is_hidden(p.name)}
    subfolders = {name: path for name, path in children.items() if path.is_dir()}
    if "labels.csv" in children:
        items = read_labels(children["labels.csv"])
    elif {"images", "masks"} <= subfolders.keys():
        items = pair_masks(subfolders["images"], subfolders["masks"])
    elif {"jpegimages", "annotations"} <= subfolders.keys():
        items = _voc_items(subfolders["jpegimages"], subfolders["annotations"])
    elif subfolders and subfolders.keys() <= SPLITS.keys():
        items = [
            dataclasses.replace(item, name=f"{path.name}/{item.name}", split=SPLITS[name])
            for name, path in subfolders.items()
            for item in list_folder(path)
        ]
    else:
        items = _counted_items(folder, any(name in subfolders for name in "01234"))
    if not items:
        raise DataError(f"{folder} holds no photos.")
    return items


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
    found = by_stem(candidates, masks)
    names = [path.relative_to(images) for path in photos]
    if missing := [name.as_posix() for name in names if name.with_suffix("") not in found]:
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        raise DataError(f"{masks} has no mask for {', '.join(missing[:5])}{more}.")
    return [Item(n.as_posix(), images / n, split, mask=found[n.with_suffix("")]) for n in names]


def _voc_items(images: Path, annotations: Path) -> list[Item]:
    items = []
    for path in walk_photos(images):
        file = annotations / f"{path.stem}.xml"
        try:
            objects = ElementTree.parse(file).findall("object")
            objects = [o for o in objects if o.findtext("difficult", "0").strip() != "1"]
            boxes = tuple(_voc_box(element) for element in objects)
        except (OSError, ElementTree.ParseError, ValueError) as error:
            raise DataError(f"{file}: {error}") from error
        categories = tuple(element.findtext("name", "") for element in objects)
        items.append(Item(path.name, path, objects=objects_in(path, boxes, categories)))
    return items


def _voc_box(element: ElementTree.Element) -> tuple[float, ...]:
    corners = ("xmin", "ymin", "xmax", "ymax")
    xmin, ymin, xmax, ymax = (float(element.findtext(f"bndbox/{name}", "")) for name in corners)
    return xmin - 1, ymin - 1, xmax, ymax  # VOC counts from 1 and includes both ends.
