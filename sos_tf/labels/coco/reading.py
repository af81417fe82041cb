"""Reads the photos and objects that COCO files list."""

import collections
import contextlib
import dataclasses
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sos_tf.core.errors import DataError, ImageError
from sos_tf.core.files import is_hidden
from sos_tf.images import MAX_PIXELS
from sos_tf.images.stored import Stored, as_image_error
from sos_tf.labels import label_studio, paths
from sos_tf.labels.annotations import annotated
from sos_tf.labels.coco.shapes import annotation_of, key, same_shape, upright
from sos_tf.labels.items import Item
from sos_tf.labels.splits import SPLITS, split_by_name
from sos_tf.labels.spreadsheets import parse_count

_Json = dict[str, Any]


class _Document(NamedTuple):
    path: Path
    names: dict[str, str]  # Its categories, by id.
    has_regions: bool  # Whether Label Studio wrote it.


def coco_files(folder: Path) -> list[Path]:
    """The COCO files in a folder or its annotations/, less those of captions, poses and such."""
    homes = [folder, *(x for x in folder.iterdir() if x.name.lower() == "annotations")]
    files = [x for home in homes for x in sorted(home.glob("*.[Jj][Ss][Oo][Nn]"))]
    files = [file for file in files if file.is_file() and not is_hidden(file.name)]
    instances = [file for file in files if file.name.lower().startswith("instances")]
    # Without its zeros, UTF-16 reads as ASCII. PowerShell's > writes it.
    return instances or [x for x in files if b'"file_name"' in x.read_bytes().replace(b"\0", b"")]


def read_coco(files: Sequence[Path]) -> list[Item]:
    """The photos of COCO files, each in the split that its file's name says."""
    listed: dict[str, tuple[Path, Item]] = {}
    for file in files:
        for item in _read(file):
            if item.name in listed:
                first = listed[item.name][0]
                again = "twice" if first == file else f"and so does {first}. Pass one of the files"
                raise DataError(f"{file} lists {item.name} {again}.")
            listed[item.name] = file, item
    items = [item for _, (_, item) in sorted(listed.items())]
    return items if any(map(_split_of, files)) else split_by_name(items)


def _split_of(file: Path) -> str | None:
    return next(filter(None, map(SPLITS.get, re.findall("[a-z]+", file.stem.lower()))), None)


@contextlib.contextmanager
def _reading(place: object) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except json.JSONDecodeError as error:
        raise DataError(f"{place} is not whole, valid JSON: {error}.") from error
    except KeyError as error:
        raise DataError(f"{place} has no {error}.") from error
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise DataError(f"{place}: {error}.") from error


def _read(file: Path) -> list[Item]:
    root = file.parent.parent if file.parent.name.lower() == "annotations" else file.parent
    subset, homes = re.sub("^instances_", "", file.stem), paths.photo_folders(root)
    folders = [home / subset for home in homes if (home / subset).is_dir()] + homes
    working, split = paths.Finder(paths.working_folders(root)), _split_of(file) or "train"
    items, missing = [], []
    with _reading(file):
        content = json.loads(file.read_bytes())
        if not isinstance(content, dict) or "images" not in content:
            raise DataError(f'{file} is not a COCO file: it has no "images". Export as COCO.')
        names = {key(each["id"]): str(each["name"]) for each in content.get("categories", [])}
        images, has_regions = _by_image(file, content), label_studio.is_export(content)
        own = {x["file_name"]: working.find(str(x["path"])) for x, _ in images if _is_ours(x)}
        known = {name: photo for name, photo in own.items() if photo}
        found = paths.Finder(folders).find_moved((x["file_name"] for x, _ in images), known)
        for image, entries in images:
            if photo := found.get(image["file_name"]):
                item = Item(paths.name_in(root, photo), photo, split)
                items.append(_labelled(item, image, entries, _Document(file, names, has_regions)))
            else:
                missing.append(image["file_name"])
    paths.mention_missing(file, missing, len(items))
    return items


def _is_ours(image: _Json) -> bool:
    """Whether it is as `predict` wrote it, with the path that it was given."""
    return {"count", "path"} <= image.keys()


def _by_image(file: Path, content: _Json) -> list[tuple[_Json, list[_Json]]]:
    entries = collections.defaultdict(list)
    for entry in content["annotations"]:
        entries[key(entry["image_id"])].append(entry)
    ids = collections.Counter(key(image["id"]) for image in content["images"])
    if wrong := [number for number in (*ids, *entries) if ids[number] != 1]:
        raise DataError(f"{file} has {ids[wrong[0]] or 'no'} images with the id {wrong[0]}.")
    return [(image, entries[key(image["id"])]) for image in content["images"]]


def _labelled(item: Item, image: _Json, entries: list[_Json], file: _Document) -> Item:
    try:
        with as_image_error():
            stored = Stored(item.image, MAX_PIXELS)
    except ImageError:  # Whoever needs its pixels names it, and goes on with the others.
        return annotated(item, ())
    size = int(image.get("width") or stored.size[0]), int(image.get("height") or stored.size[1])
    is_turned = not same_shape(size, stored.size)
    if (
        entries
        and is_turned
        and not (stored.orientation > 4 and same_shape(size[::-1], stored.size))
    ):
        raise DataError(
            f"{file.path} gives {item.name} as {size[0]}x{size[1]}, "
            f"but it is {stored.size[0]}x{stored.size[1]}."
        )
    annotations = []
    for entry in entries:
        # Label Studio gives a photo's stored size, but its regions are on the upright photo: a
        # polygon scaled to that size all the same, and a box in the upright photo's pixels.
        is_upright_box = file.has_regions and is_turned and not entry.get("segmentation")
        with _reading(f"{file.path}, annotation {entry.get('id', '')} of {image['file_name']}"):
            if not (file.has_regions and "keypoints" in entry):
                frame = size[::-1] if is_upright_box else size
                annotations.append(annotation_of(entry, frame, file.names))
    if file.has_regions:
        annotations = label_studio.as_objects(annotations, item.name)
    elif is_turned:
        annotations = [upright(each, size, stored.orientation) for each in annotations]
    item = annotated(item, annotations)
    if (count := parse_count(str(image.get("count")))) is None:
        return item
    # `predict` gives its own count, which holds until objects are added or removed.
    if image.get("objects") is None and not entries:
        return dataclasses.replace(item, count=count, objects=None)
    untouched = key(image.get("objects")) == str(len(entries))
    return dataclasses.replace(item, count=count) if untouched else item
