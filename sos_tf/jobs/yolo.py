"""Predictions as a YOLO data set: data.yaml, images/SPLIT/ and labels/SPLIT/."""

import dataclasses
import hashlib
from pathlib import Path

import numpy as np

from sos_tf.core.errors import TakenError
from sos_tf.core.files import real, write_whole
from sos_tf.jobs.polygons import object_polygons
from sos_tf.jobs.rows import CATEGORY
from sos_tf.labels.yolo import writing
from sos_tf.labels.yolo.writing import LABELS, PHOTOS, SPLITS
from sos_tf.prediction import Prediction
from sos_tf.saving.encoding import Encoded, as_file
from sos_tf.saving.marks import read_mark
from sos_tf.saving.output import Output, claim

KINDS = ("yolo", "yolo_boxes")


def describe(folder: Path, overwrite: bool) -> None:
    """Writes data.yaml: before a job, to see that it may, and after it, for the splits it made."""
    # A set whose photos lie in images/ itself has another origin, so it is not taken over unasked.
    output = claim(folder / writing.CONFIG, ["yolo", "splits"], overwrite=overwrite)
    output.write(writing.config_text(folder, CATEGORY).encode())


def label_text(prediction: Prediction, kind: str) -> str:
    """A line for each object: its polygon, or for "yolo_boxes" its box."""
    if kind == "yolo":
        return writing.polygon_lines(object_polygons(prediction))
    boxes = np.reshape([box[:4] for box in prediction.boxes or ()], (-1, 4))
    return writing.box_lines(boxes / np.tile(prediction.photo.size, 2))


def save(prediction: Prediction, kind: str, stem: Output, folder: Path, number: int) -> str:
    """Writes a photo's label file and its copy into `folder`, and returns the label file's path.

    `number` is the photo's place in the job. A label file has no room for a mark, so the copy's
    mark holds its digest.
    """
    text, copy = label_text(prediction, kind).encode(), None
    photo, name = Path(prediction.path or ""), stem.path.relative_to(folder)
    name = _split(photo, folder, name, number) / name
    label, image = folder / LABELS / f"{name}.txt", folder / PHOTOS / name
    if not _lies_at(photo, image):
        suffix, content = _upright_copy(prediction)
        note = {"labels": _digest(text)}
        copy = dataclasses.replace(stem, path=Path(f"{image}{suffix}"), kind=kind, note=note)
        copy.check()
    if (earlier := _content(label)) not in (None, text) and not stem.overwrite:
        _check_unchanged(label, earlier or b"", copy)
    write_whole(label, text)
    if copy:
        copy.write(content)
    return str(label)


def _split(photo: Path, folder: Path, name: Path, number: int) -> str:
    """The split's folder, or "" if the photo's name begins with one. No photo changes split."""
    if len(name.parts) > 1 and name.parts[0] in SPLITS:
        return ""
    for split in SPLITS:
        has_label = (folder / LABELS / split / f"{name}.txt").exists()
        if has_label or _lies_at(photo, folder / PHOTOS / split / name):
            return split
    return writing.split_of(number)


def _lies_at(photo: Path, stem: Path) -> bool:
    return real(Path(f"{stem}{photo.suffix}")) == real(photo)


def _check_unchanged(label: Path, content: bytes, copy: Output | None) -> None:
    mark = read_mark(copy.path) if copy else None  # Version 1 held the digest in its kind.
    if not mark or mark.note.get("labels", mark.kind.removeprefix("yolo-")) != _digest(content):
        raise TakenError(f"{label} holds other labels. Write elsewhere, or pass --overwrite.")


def _upright_copy(prediction: Prediction) -> Encoded:
    """Tools differ on EXIF orientation and on formats, but not on this."""
    photo = prediction.photo
    return Encoded(".jpg", jpeg) if (jpeg := photo.plain_jpeg) else as_file(photo.rgb(), photo)


def _digest(label: bytes) -> str:
    return hashlib.sha256(label).hexdigest()[:16]


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
