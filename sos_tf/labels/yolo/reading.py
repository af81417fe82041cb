"""Reads the photos of a YOLO folder, with their labels."""

import json
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from sos_tf.core.errors import DataError
from sos_tf.core.files import PICTURE_SUFFIXES, walk_photos
from sos_tf.core.words import some
from sos_tf.labels import paths
from sos_tf.labels.annotations import annotated
from sos_tf.labels.items import Item
from sos_tf.labels.label_studio import as_objects, is_export
from sos_tf.labels.splits import SPLITS, split_by_name
from sos_tf.labels.spreadsheets import read_text
from sos_tf.labels.yolo.lines import read_files
from sos_tf.labels.yolo.pairing import label_files

CONFIG_SUFFIXES = (".yaml", ".yml")
_NAME_LISTS = ("classes.txt", "obj.names", "_darknet.labels")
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
    roots = _roots(folder, str(config.get("path", "")))
    # Roboflow writes ../train/images for the train/images beside the file.
    entries, finder = list(_entries(config)), paths.Finder(roots, Path.exists)
    near = {x: path for _, x in entries if (path := finder.find(x.removeprefix("../")))}
    sources = finder.find_moved((entry for _, entry in entries), near)
    splits: dict[Path, str] = {}
    for split, entry in entries:
        for photo in _photos(sources[entry], roots) if entry in sources else ():
            splits.setdefault(photo, split)
    if missing := [entry for _, entry in entries if entry not in sources]:
        _log.warning("%s: left out what is not there: %s", file, some(missing))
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
        return any(children["labels"].rglob("*.[Tt][Xx][Tt]"))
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
        if not (listing := paths.Finder([file.parent]).find_moved([given]).get(given)):
            raise DataError(f"{file}: names is {given!r}, which is neither a list nor a file.")
        given = _lines(listing)
    pairs = given.items() if isinstance(given, dict) else enumerate(given or ())
    return {str(number): str(name) for number, name in pairs}


def _roots(folder: Path, path: str) -> list[Path]:
    """Where a file's entries start. Its `path:` may be another machine's, and end as one here."""
    if path and (own := paths.Finder([folder], Path.is_dir).find(path)):
        return [own, folder]
    nearby = paths.Finder([folder, *folder.absolute().parents[:2]], Path.is_dir)
    return [folder, *nearby.find_moved([path] if path else []).values()]


def _photos(source: Path, roots: list[Path]) -> Iterable[Path]:
    """Those of an entry: a folder, a photo, or a file that lists photos."""
    if source.is_dir():
        return walk_photos(source)
    if source.suffix.lower() in PICTURE_SUFFIXES:
        return [source]
    listed = _lines(source)
    found = paths.Finder([source.parent, *roots]).find_moved(listed)
    paths.mention_missing(source, [line for line in listed if line not in found], len(found))
    return [found[line] for line in listed if line in found]


def _items(
    folder: Path, splits: dict[Path, str], names: dict[str, str], has_keypoints: bool
) -> list[Item]:
    files = label_files(folder, sorted(splits))
    labels = read_files(filter(None, files.values()), names, has_keypoints)
    has_regions, items = _is_label_studios(folder), []
    for photo, file in files.items():
        item = Item(paths.name_in(folder, photo), photo, splits[photo])
        found = labels[file] if file else []
        items.append(annotated(item, as_objects(found, item.name) if has_regions else found))
    return items


def _is_label_studios(folder: Path) -> bool:
    try:
        return is_export(json.loads((folder / "notes.json").read_bytes()))
    except OSError, ValueError:
        return False
