"""Writes one COCO file, photo by photo."""

import contextlib
import itertools
import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from sos_tf.labels.segments import area

Found = tuple[Sequence[int], float, np.ndarray]  # Corners, score and [points, 2], in pixels.
Add = Callable[[dict[str, Any], Sequence[Found] | None], None]


@contextlib.contextmanager
def writer(write: Callable[[str], None], category: str) -> Iterator[Add]:
    """Yields a function that adds an image's fields and its objects, or None if they are unknown.

    `write` takes each line. Annotations wait in a file that has no name, so a job that is cut
    short leaves no valid JSON.
    """
    head = {
        "info": {"description": "Prominent objects, model-labelled by sos-tf"},
        "licenses": [],
        "categories": [{"id": 1, "name": category, "supercategory": ""}],
    }
    image_ids, annotation_ids = itertools.count(1), itertools.count(1)

    def add(fields: dict[str, Any], objects: Sequence[Found] | None) -> None:
        number = None if objects is None else len(objects)
        image = {"id": next(image_ids), **fields, "objects": number}
        write(_line(image))
        for found in objects or ():
            ids = {"id": next(annotation_ids), "image_id": image["id"], "category_id": 1}
            print(_line(ids | _annotation(*found)), file=waiting)

    with tempfile.TemporaryFile("w+") as waiting:
        write(json.dumps(head)[:-1] + ', "images": [')
        yield add
        write('], "annotations": [')
        waiting.seek(0)
        for text in waiting:
            write(text.rstrip("\n"))
        write("]}")


def _line(entry: dict[str, Any]) -> str:
    return "," * (entry["id"] > 1) + json.dumps(entry, separators=(",", ":"))


def _annotation(corners: Sequence[int], score: float, polygon: np.ndarray) -> dict[str, Any]:
    xmin, ymin, xmax, ymax = corners
    return {
        "bbox": [xmin, ymin, xmax - xmin, ymax - ymin],
        "score": score,
        "iscrowd": 0,
        "area": round(area(polygon), 1),
        "segmentation": [polygon.round(1).ravel().tolist()],
    }
