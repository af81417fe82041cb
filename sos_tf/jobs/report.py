"""One HTML page of thumbnails that needs no network."""

import base64
import contextlib
import importlib.resources
import json
import os
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from PIL import Image

from sos_tf.core.files import file_id, real, replacing
from sos_tf.core.objects import COLOURS
from sos_tf.core.outputs import COUNT_LABELS
from sos_tf.images import Size, encode, fit_within
from sos_tf.jobs.pictures import overlay
from sos_tf.prediction import Prediction

_SIDE = 200
Card = dict[str, Any]  # path, and either error or image, group and score


def thumbnail_size(photo: Size) -> Size:
    """How large a photo's thumbnail is."""
    return fit_within(photo, _SIDE)


def card(path: str, thumbnail: Image.Image, group: str, score: float | None) -> Card:
    """A photo's place on the page. Within a group, higher scores come first."""
    image = base64.b64encode(encode(thumbnail, "WEBP", quality=55, method=0)).decode()
    return {"path": path, "image": image, "group": group, "score": score}


def _addresses(folder: Path) -> list[Path]:
    """A folder's real path, and those through links by which its owner may come to it."""
    starts = Path.cwd(), Path(os.environ.get("PWD", ""))  # The shell's keeps its links.
    typed = (Path(os.path.normpath(start / folder)) for start in starts if start.is_absolute())
    return [real(folder), *(path for path in typed if real(path) == real(folder))]


def _link(path: str, folders: list[Path]) -> str | None:
    """A photo's address, or None if it has no file to open, as with a pipe.

    It is relative, so that photo and page can move together, if that holds from each of the page's
    `folders`. A browser goes up from a linked folder to the link's parent, not to the target's.
    """
    photo = Path(path)
    if path == "-" or not photo.is_file():
        return None
    photo = real(photo) if photo.is_relative_to("/dev") else real(photo.parent) / photo.name
    if photo.anchor == folders[0].anchor:
        relative = photo.relative_to(folders[0], walk_up=True)
        if all(file_id(os.path.normpath(x / relative)) == file_id(photo) for x in folders):
            return urllib.parse.quote(os.fsencode(relative.as_posix()))
    return photo.as_uri()


@contextlib.contextmanager
def report(path: Path, title: str) -> Iterator[Callable[[Card], None]]:
    """Yields a function that adds a card. Cards go straight to disk, so memory stays flat."""
    page = (importlib.resources.files("sos_tf.jobs") / "report.html").read_text("utf-8")
    before, after = page.split("/*DATA*/")
    folders = _addresses(path.parent)
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:

        def write(value: object, lead: str = ",\n") -> None:
            file.write(lead + json.dumps(value).replace("<", "\\u003c"))  # No text can end the tag.

        def add(card: Card) -> None:
            write(card | {"name": Path(card["path"]).name, "link": _link(card["path"], folders)})

        write({"title": title, "colours": COLOURS}, before + "[")
        yield add
        file.write("]" + after)


def prediction_card(path: str, prediction: Prediction) -> Card:
    """A card with the overlay, grouped by count."""
    thumbnail = overlay(prediction, thumbnail_size(prediction.photo.size))
    if (count := prediction.count) is None or prediction.scores is None:
        return card(path, thumbnail, "Photos", None)
    group = f"{COUNT_LABELS[count]} object{'' if count == 1 else 's'}"
    return card(path, thumbnail, group, round(float(prediction.scores[count]), 4))
