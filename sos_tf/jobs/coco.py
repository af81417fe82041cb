"""Predictions as one COCO file, written as they come."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence

from sos_tf.jobs.rows import CATEGORY, Row
from sos_tf.labels import coco
from sos_tf.labels.items import CORNERS


@contextlib.contextmanager
def coco_writer(
    write: Callable[[str], None], paths: Sequence[str]
) -> Iterator[Callable[[Row], None]]:
    """Yields a function that adds a row with its "polygons", from `object_polygons`.

    Args:
        write: Takes each line.
        paths: The job's photos and folders.
    """
    root = _common_folder(paths)

    def add(row: Row) -> None:
        if "error" in row:
            return
        path = row["path"] or "."
        name = os.path.relpath(path, root) if root else os.path.abspath(path)  # noqa: PTH100
        image = {"file_name": name.replace(os.path.sep, "/")}
        image |= {key: row[key] for key in ("width", "height", "path", "count", "scores")}
        objects = [
            ([box[x] for x in CORNERS], box["score"], polygon * (row["width"], row["height"]))
            for box, polygon in zip(row["boxes"] or (), row["polygons"], strict=True)
        ]
        add_image(image, None if row["boxes"] is None else objects)

    with coco.writer(write, CATEGORY) as add_image:
        yield add


def _common_folder(paths: Sequence[str]) -> str | None:
    """The folder that holds them all. There is none if they lie on several of Windows's drives."""
    # Unlike Path's methods, these take any text, and drop a ".." without following links.
    folders = [x if os.path.isdir(x) else os.path.dirname(x) for x in paths]  # noqa: PTH112, PTH120
    try:
        return os.path.commonpath(list(map(os.path.abspath, folders)))
    except ValueError:
        return None
