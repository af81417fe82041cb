"""Reads the photos of a YOLO folder, with their labels."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from sos_tf.core.errors import DataError
from sos_tf.core.files import walk_photos
from sos_tf.labels import paths
from sos_tf.labels.annotations import annotated
from sos_tf.labels.items import Annotation, Item
from sos_tf.labels.segments import Polygons
from sos_tf.labels.splits import SPLITS, split_by_name
from sos_tf.labels.spreadsheets import read_text

CONFIG_SUFFIXES = (".yaml", ".yml")
_NAME_LISTS = ("classes.txt", "obj.names")
_SLACK = 0.5  # How far a point may lie outside the photo. Pixels lie much further.
_log = logging.getLogger(__name__)


def yolo_config(children: dict[str, Path]) -> Path | None:
    """The file that makes a folder a YOLO data set, from its children by their lower-case names."""
    if found := children.get("data.yaml") or children.get("obj.data"):
        return found
    others = [path for name, path in children.items() if name.endswith(CONFIG_SUFFIXES)]
    others = [path for path in others if re.search(rb"(?m)^names\s*:", path.read_bytes())]
    if len(others) > 1:
        raise DataError(f"Both {others[0]} and {others[1].name} describe a data set. Pass one.")
    return others[0] if others else None


def read_yolo(file: Path) -> list[Item]:
    """The photos that data.yaml, or Darknet's obj.data, lists, each in its first split."""
    folder, config = file.parent, _config(file)
    roots = [folder, folder / str(config.get("path", ""))]
    splits: dict[Path, str] = {}
    for split, entry in _entries(config):
        # Roboflow writes ../train/images for the train/images beside the file.
        source = paths.find(entry.removeprefix("../"), roots[::-1], Path.exists)
        if source := source or paths.find_moved(entry, roots, Path.exists):
            for photo in walk_photos(source) if source.is_dir() else _listed(source, roots):
                splits.setdefault(photo, split)
        else:
            _log.warning("%s: left out %s, which is not there", file, entry)
    if not splits:
        raise DataError(f"{file} leads to no photos. It needs train: or val: with their folder.")
    return _items(folder, splits, _names(file, config.get("names")), "kpt_shape" in config)


def read_yolo_folder(folder: Path, children: dict[str, Path]) -> list[Item]:
    """Photos with their labels in labels/ or beside them, and with classes.txt or no names."""
    names = next((_lines(children[name]) for name in _NAME_LISTS if name in children), [])
    photos = dict.fromkeys(walk_photos(children.get("images", folder)), "train")
    return split_by_name(_items(folder, photos, _names(folder, names), has_keypoints=False))


def is_yolo_folder(children: dict[str, Path]) -> bool:
    """Whether `read_yolo_folder` applies."""
    if {"images", "labels"} <= children.keys():
        return any(children["labels"].rglob("*.txt"))
    texts = {name for name in children if name.endswith(".txt")} - set(_NAME_LISTS)
    return bool(texts) and any(name in children for name in _NAME_LISTS)


def _lines(file: Path) -> list[str]:
    return [line.strip() for line in read_text(file).splitlines() if line.strip()]


def _config(file: Path) -> dict[str, Any]:
    if file.suffix.lower() not in CONFIG_SUFFIXES:
        return {k.strip(): x.strip() for k, _, x in (line.partition("=") for line in _lines(file))}
    try:
        config = yaml.load(read_text(file), yaml.BaseLoader)  # A class named "no" stays text.
    except yaml.YAMLError as error:
        raise DataError(f"{file} is not YAML: {' '.join(str(error).split())}") from error
    return config if isinstance(config, dict) else {}


def _entries(config: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each split's folders and lists, training first. CVAT names a list after any subset."""
    keys = [k for k, x in config.items() if k.lower() in SPLITS or str(x).endswith(".txt")]
    for split in ("train", "validation", "test"):
        for key in keys:
            if key != "names" and SPLITS.get(key.lower(), "train") == split:
                entries = config[key] if isinstance(config[key], list) else [config[key]]
                yield from ((split, str(x)) for x in entries if x not in ("", "null", "~"))


def _names(file: Path, given: Any) -> dict[str, str]:
    """Class names by number, from a list, a mapping, or the name of a file that lists them."""
    if isinstance(given, str) and given:
        if not (listing := paths.find_moved(given, [file.parent])):
            raise DataError(f"{file}: names is {given!r}, which is neither a list nor a file.")
        given = _lines(listing)
    pairs = given.items() if isinstance(given, dict) else enumerate(given or ())
    return {str(number): str(name) for number, name in pairs}


def _listed(file: Path, roots: list[Path]) -> Iterable[Path]:
    found = {line: paths.find_moved(line, [file.parent, *roots]) for line in _lines(file)}
    photos = list(filter(None, found.values()))
    paths.mention_missing(file, [line for line, photo in found.items() if not photo], len(photos))
    return photos


def _label_file(photo: Path) -> Path | None:
    """It is where the photo is, with labels/ for an images/ in its path, or else beside it."""
    parts = photo.with_suffix(".txt").parts
    swapped = [
        Path(*parts[:index], name, *parts[index + 1 :])
        for index in reversed(range(len(parts)))
        if parts[index].lower() == "images"
        for name in ("labels", "Labels")
    ]
    return next(filter(Path.is_file, [*swapped, Path(*parts)]), None)


def _items(
    folder: Path, splits: dict[Path, str], names: dict[str, str], has_keypoints: bool
) -> list[Item]:
    files = {photo: _label_file(photo) for photo in splits}
    if files and not any(files.values()):
        raise DataError(f"No photo in {folder} has a YOLO label file, such as labels/NAME.txt.")
    items = []
    for photo, file in sorted(files.items()):
        annotations = []
        for number, line in enumerate(read_text(file).splitlines() if file else (), 1):
            try:
                if cells := line.partition("#")[0].split():
                    annotations.append(_annotation(cells[:5] if has_keypoints else cells, names))
            except ValueError as error:
                raise DataError(f"{file}, line {number}: {error}.") from error
        item = Item(paths.name_in(folder, photo), photo, splits[photo])
        items.append(annotated(item, annotations))
    return items


def _annotation(cells: list[str], names: dict[str, str]) -> Annotation:
    """A class and a box or a polygon. An odd number after those is a score or a track."""
    kind, *numbers = (float(cell.replace(",", ".")) for cell in cells)
    if len(numbers) < 4:
        raise ValueError("a line is a class, then a box's centre and size or a polygon's points")
    if not kind.is_integer() or kind < 0 or (names and f"{kind:.0f}" not in names):
        raise ValueError(f"the class {cells[0]} is not one of the {len(names)} that have a name")
    category = names.get(f"{kind:.0f}", f"{kind:.0f}")
    points = np.reshape(numbers[: len(numbers) // 2 * 2], (-1, 2))
    if not (np.abs(points - 0.5) <= 0.5 + _SLACK).all():
        raise ValueError("its numbers are not shares of the photo's width and height, in 0..1")
    if len(points) > 2:
        polygon = Polygons([points])
        return Annotation(polygon.box, category, polygon)
    centre, sides = points
    if (sides < 0).any():
        raise ValueError("its box has a negative width or height")
    return Annotation(tuple(np.append(centre - sides / 2, centre + sides / 2).tolist()), category)
