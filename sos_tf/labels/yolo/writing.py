"""The texts and the layout of a YOLO data set, in the one form that CVAT and Ultralytics share.

CVAT takes every key of data.yaml that it does not know, such as `nc`, for a split. It also needs
each photo in a sub-folder of images/, and a photo in each split that is named.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

CONFIG, PHOTOS, LABELS = "data.yaml", "images", "labels"
SPLITS = ("train", "val", "test")


def split_of(number: int) -> str:
    """The split of a job's photo, counted from 0. One in five is held out, from the second on."""
    return "val" if number % 5 == 1 else "train"


def config_text(folder: Path, category: str) -> str:
    """data.yaml for the splits that `folder` has labels in, or for the usual two if in none."""
    splits = [split for split in SPLITS if any((folder / LABELS / split).rglob("*.txt"))]
    lines = [f"{split}: {PHOTOS}/{split}\n" for split in splits or SPLITS[:2]]
    return f"{''.join(lines)}names:\n  0: {category}\n"


def polygon_lines(polygons: Iterable[np.ndarray]) -> str:
    """A label file for [points, 2] polygons, in shares of the photo's sides."""
    return "".join(f"0 {' '.join(f'{x:.6f}' for x in points.flat)}\n" for points in polygons)


def box_lines(boxes: np.ndarray) -> str:
    """A label file for [n, 4] corners, in shares. A line has a box's centre and size."""
    starts, ends = boxes[:, :2], boxes[:, 2:]
    return polygon_lines(np.hstack([(starts + ends) / 2, ends - starts]))
