"""Reads the photos and objects that COCO files list."""

import collections
import contextlib
import dataclasses
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sos_tf.core.errors import DataError, ImageError
from sos_tf.core.files import is_hidden
from sos_tf.images import MAX_PIXELS, Size
from sos_tf.images.stored import Stored, as_image_error
from sos_tf.labels import paths
from sos_tf.labels.annotations import annotated
from sos_tf.labels.items import Annotation, Item, box_fault
from sos_tf.labels.segments import Polygons, Rle, Segment
from sos_tf.labels.splits import SPLITS, split_by_name
from sos_tf.labels.spreadsheets import parse_count

_Json = dict[str, Any]
# Whether x and y are reversed, after changing places, for each EXIF orientation that is sideways.
_SIDEWAYS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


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
    working, split = paths.working_folders(root), _split_of(file) or "train"
    items, missing = [], []
    with _reading(file):
        content = json.loads(file.read_bytes())
        if not isinstance(content, dict) or "images" not in content:
            raise DataError(f'{file} is not a COCO file: it has no "images". Export as COCO.')
        names = {_key(each["id"]): str(each["name"]) for each in content.get("categories", [])}
        for image, entries in _by_image(file, content):
            photo = paths.find(str(image.get("path", "")), working) if "count" in image else None
            if photo := photo or paths.find_moved(image["file_name"], folders):
                item = Item(paths.name_in(root, photo), photo, split)
                items.append(_labelled(item, image, entries, names, file))
            else:
                missing.append(image["file_name"])
    paths.mention_missing(file, missing, len(items))
    return items


def _key(number: object) -> str:
    """The same for 1, 1.0 and "1"."""
    return str(number).removesuffix(".0")


def _by_image(file: Path, content: _Json) -> list[tuple[_Json, list[_Json]]]:
    entries = collections.defaultdict(list)
    for entry in content["annotations"]:
        entries[_key(entry["image_id"])].append(entry)
    ids = collections.Counter(_key(image["id"]) for image in content["images"])
    if wrong := [number for number in (*ids, *entries) if ids[number] != 1]:
        raise DataError(f"{file} has {ids[wrong[0]] or 'no'} images with the id {wrong[0]}.")
    return [(image, entries[_key(image["id"])]) for image in content["images"]]


def _labelled(
    item: Item, image: _Json, entries: list[_Json], names: dict[str, str], file: Path
) -> Item:
    try:
        with as_image_error():
            stored = Stored(item.image, MAX_PIXELS)
    except ImageError:  # Whoever needs its pixels names it, and goes on with the others.
        return annotated(item, ())
    size = int(image.get("width") or stored.size[0]), int(image.get("height") or stored.size[1])
    annotations = []
    for entry in entries:
        with _reading(f"{file}, annotation {entry.get('id', '')} of {image['file_name']}"):
            annotations.append(_annotation(entry, size, names))
    if annotations and not _same_shape(size, stored.size):
        if stored.orientation not in _SIDEWAYS or not _same_shape(size[::-1], stored.size):
            raise DataError(
                f"{file} gives {item.name} as {size[0]}x{size[1]}, "
                f"but it is {stored.size[0]}x{stored.size[1]}."
            )
        annotations = [_upright(each, size, stored.orientation) for each in annotations]
    item = annotated(item, annotations)
    if (count := parse_count(str(image.get("count")))) is None:
        return item
    # `predict` gives its own count, which holds until objects are added or removed.
    if image.get("objects") is None and not entries:
        return dataclasses.replace(item, count=count, objects=None)
    untouched = _key(image.get("objects")) == str(len(entries))
    return dataclasses.replace(item, count=count) if untouched else item


def _same_shape(first: Size, second: Size) -> bool:
    """Whether one is the other resized, give or take a rounded pixel."""
    return abs(first[0] * second[1] - first[1] * second[0]) <= max(*first, *second)


def _annotation(entry: _Json, size: Size, names: dict[str, str]) -> Annotation:
    segment = _segment(entry.get("segmentation"), size)
    if entry.get("bbox") or segment is None:
        if len(entry["bbox"]) != 4:
            raise ValueError("its bbox is not x, y, width and height")
        x, y, width, height = map(float, entry["bbox"])
        corners = (x, y, x + width, y + height)
        # Tools let a box hang over the edge, so it is enough for its centre to be in the photo.
        is_in = 0 <= x + width / 2 <= size[0] and 0 <= y + height / 2 <= size[1]
        is_sound = is_in and min(width, height) > 0 and max(corners) >= 2
        if width and height and not is_sound and (fault := box_fault(corners, size)):
            raise ValueError(fault)
        box = tuple(np.divide(corners, size * 2).tolist())
    else:
        box = segment.box
    category = _key(entry.get("category_id", ""))
    # CVAT, whose annotations have attributes, calls every painted mask a crowd.
    is_painted = isinstance(segment, Rle) and "attributes" in entry
    is_crowd = bool(int(entry.get("iscrowd") or 0)) and not is_painted
    return Annotation(box, names.get(category, category), segment, is_crowd)


def _segment(given: Any, size: Size) -> Segment | None:
    if not given:
        return None
    if isinstance(given, dict):
        rle = Rle.from_coco(given)
        if not _same_shape(rle.size, size):
            raise ValueError(f"its RLE is {rle.size[0]}x{rle.size[1]}, unlike its image")
        return rle
    parts = [np.array(part, float) for part in (given if isinstance(given[0], list) else [given])]
    if any(part.size % 2 or not np.isfinite(part).all() for part in parts):
        raise ValueError("its polygon is not pairs of x and y")
    polygons = [part.reshape(-1, 2) / size for part in parts if part.size >= 6]
    return Polygons(polygons) if polygons else None


def _upright(annotation: Annotation, size: Size, orientation: int) -> Annotation:
    """An annotation from a tool that ignores EXIF, in the frame that a viewer shows."""
    reverse, segment = _SIDEWAYS[orientation], annotation.segment

    def turned(points: np.ndarray) -> np.ndarray:
        return np.where(reverse, 1 - points[:, ::-1], points[:, ::-1])

    if isinstance(segment, Rle):
        segment = Rle.of(np.flip(segment.draw(size).T, tuple(np.flatnonzero(reverse[::-1]))))
    elif segment:
        segment = Polygons(list(map(turned, segment.parts)))
    box = Polygons([turned(np.reshape(annotation.box, (2, 2)))]).box
    return dataclasses.replace(annotation, box=box, segment=segment)
