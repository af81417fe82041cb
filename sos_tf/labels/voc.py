"""Reads boxes in PASCAL VOC's layout."""

import logging
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from sos_tf.core.errors import DataError
from sos_tf.core.files import walk_photos
from sos_tf.core.objects import Objects
from sos_tf.core.words import some
from sos_tf.labels import sidecars
from sos_tf.labels.annotations import is_on_photo
from sos_tf.labels.items import CORNERS, Item, box_fault, photo_key, rotated, size_of

_log = logging.getLogger(__name__)


def read_voc(images: Path, annotations: Path) -> list[Item]:
    """Each photo with its objects, less those marked as difficult, and their `head` parts."""
    photos = list(walk_photos(images))
    files = sidecars.files_in(annotations, [".xml"])
    pairs, unpaired = sidecars.paired(photos, images, files, annotations)
    names = {photo: photo.relative_to(images).as_posix() for photo in photos}
    if missing := [names[photo] for photo in photos if photo not in pairs]:
        if not pairs:
            raise DataError(f"{annotations} has no XML file for {some(missing)}.")
        _log.warning("%s: left out photos with no XML file: %s", annotations, some(missing))
    photos = [photo for photo in photos if photo in pairs]
    sidecars.check_unshared({names[photo]: pairs[photo] for photo in photos}, "labels")
    sidecars.mention_unpaired(annotations, [file.relative_to(annotations) for file in unpaired])
    return [_item(names[x], x, pairs[x]) for x in photos]


def is_crop_test(name: str) -> bool:
    """Whether a photo is of the third of VOC 2007 that judges crops, and teaches no head map."""
    key = photo_key(name)
    return len(key) == 6 and key.isdecimal() and int(key) % 3 == 0


def _item(name: str, photo: Path, file: Path) -> Item:
    try:
        root = ElementTree.parse(file)
        elements = [each for each in root.findall("object") if not _is_difficult(each)]
        boxes = list(map(_box, elements))
        heads = list(map(_box, root.findall("object/part[name='head']")))
    except (OSError, ElementTree.ParseError, ValueError) as error:
        raise DataError(f"{file}: {error}") from error
    if not (size := size_of(photo)):
        return Item(name, photo, objects=Objects())
    stated = [root.findtext(f"size/{side}", "").strip() for side in ("width", "height")]
    for box in boxes:
        if fault := box_fault(box, size, may_overhang=stated == list(map(str, size))):
            raise DataError(f"{file}: {fault}.")
    found = Objects.from_pixels(boxes, size, [each.findtext("name", "") for each in elements])
    found = found[is_on_photo(np.reshape(boxes, (-1, 4)) / np.tile(size, 2), str(file))]
    sound = [box for box in heads if not box_fault(box, size)]
    return Item(name, photo, objects=found, heads=Objects.from_pixels(sound, size) or None)


def _is_difficult(element: ElementTree.Element) -> bool:
    return element.findtext("difficult", "0").strip().lower() in ("1", "true")


def _box(element: ElementTree.Element) -> tuple[float, ...]:
    xmin, ymin, xmax, ymax = (float(element.findtext(f"bndbox/{name}", "")) for name in CORNERS)
    degrees = element.findtext("attributes/attribute[name='rotation']/value")  # CVAT's.
    # VOC counts from 1 and includes both ends.
    return rotated((xmin - 1, ymin - 1, xmax, ymax), float(degrees or 0))
