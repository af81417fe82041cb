"""Reads boxes in PASCAL VOC's layout."""

from pathlib import Path
from xml.etree import ElementTree

from sos_tf.core.errors import DataError
from sos_tf.core.files import walk_photos
from sos_tf.core.objects import Objects
from sos_tf.labels.items import CORNERS, Item, box_fault, size_of


def read_voc(images: Path, annotations: Path) -> list[Item]:
    """Each photo with its objects, less those marked as difficult."""
    items = []
    for path in walk_photos(images):
        name = path.relative_to(images)
        file = annotations / name.with_suffix(".xml")
        file = file if file.exists() else annotations / file.name
        try:
            objects = [o for o in ElementTree.parse(file).findall("object") if not _is_difficult(o)]
            boxes = [_box(element) for element in objects]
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


def _box(element: ElementTree.Element) -> tuple[float, ...]:
    xmin, ymin, xmax, ymax = (float(element.findtext(f"bndbox/{name}", "")) for name in CORNERS)
    return xmin - 1, ymin - 1, xmax, ymax  # VOC counts from 1 and includes both ends.
