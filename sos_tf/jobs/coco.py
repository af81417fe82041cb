"""Predictions as one COCO file, written as they come."""

import contextlib
import itertools
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sos_tf.jobs.polygons import area
from sos_tf.jobs.rows import CATEGORY, Row

_HEAD = {
    "info": {"description": "Prominent objects, model-labelled by sos-tf"},
    "licenses": [],
    "categories": [{"id": 1, "name": CATEGORY, "supercategory": ""}],
}


@contextlib.contextmanager
def coco_writer(
    write: Callable[[str], None], paths: Sequence[str]
) -> Iterator[Callable[[Row], None]]:
    """Yields a function that adds a row with its "polygons", from `object_polygons`.

    Annotations wait in a file that has no name. A job that is cut short leaves no valid JSON.

    Args:
        write: Takes each line.
        paths: The job's photos and folders. A `file_name` is from the folder that holds them all.
    """
    # Unlike Path's methods, these take any text, and drop a ".." without following links.
    folders = [x if os.path.isdir(x) else Path(x).parent for x in paths]  # noqa: PTH112
    root = os.path.commonpath(list(map(os.path.abspath, folders)))
    image_ids, annotation_ids = itertools.count(1), itertools.count(1)

    def line(entry: dict[str, Any]) -> str:
        return "," * (entry["id"] > 1) + json.dumps(entry, separators=(",", ":"))

    def add(row: Row) -> None:
        if "error" in row:
            return
        name = Path(os.path.relpath(row["path"] or ".", root)).as_posix()
        image = {"id": next(image_ids), "file_name": name}
        image |= {key: row[key] for key in ("width", "height", "path", "count", "scores")}
        write(line(image | {"objects": None if row["boxes"] is None else len(row["boxes"])}))
        for box, parts in zip(row["boxes"] or (), row["polygons"], strict=True):
            ids = {"id": next(annotation_ids), "image_id": image["id"], "category_id": 1}
            pixels = [part * (row["width"], row["height"]) for part in parts]
            print(line(ids | _annotation(box, pixels)), file=waiting)

    with tempfile.TemporaryFile("w+") as waiting:
        write(json.dumps(_HEAD)[:-1] + ', "images": [')
        yield add
        write('], "annotations": [')
        waiting.seek(0)
        for text in waiting:
            write(text.rstrip("\n"))
        write("]}")


def _annotation(box: dict[str, Any], polygons: list[np.ndarray]) -> dict[str, Any]:
    return {
        "bbox": [box["xmin"], box["ymin"], box["xmax"] - box["xmin"], box["ymax"] - box["ymin"]],
        "score": box["score"],
        "iscrowd": 0,
        "area": round(sum(map(area, polygons)), 1),
        "segmentation": [polygon.round(1).ravel().tolist() for polygon in polygons],
    }
