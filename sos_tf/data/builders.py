"""The TFDS builder base that turns items into records, and the builder for a user's folder."""

import json
import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from PIL import Image

from sos_tf.core.errors import DataError, ImageError
from sos_tf.core.geometry import blobs
from sos_tf.core.objects import Objects
from sos_tf.core.outputs import COUNT_LABELS
from sos_tf.images import Photo, encode, fit_within
from sos_tf.labels.items import LABELS, Item
from sos_tf.labels.segments import Rle

STORED_SIDE = 1024  # No network needs more, and larger photos would starve training.
_log = logging.getLogger(__name__)


class ItemBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Stores items as upright RGB photos with binary masks. VERSION is the format's version."""

    VERSION = tfds.core.Version("1.0.0")
    labels: tuple[str, ...] = ()  # Which of "count", "mask", "objects", "segments" and "heads".

    def _features(self) -> tfds.features.FeaturesDict:
        kinds = tfds.features
        features = {"name": kinds.Text(), "image": kinds.Image(shape=(None, None, 3))}
        if "count" in self.labels:
            features["count"] = kinds.ClassLabel(names=COUNT_LABELS)
        if "mask" in self.labels:
            features["mask"] = kinds.Image(shape=(None, None, 1))
            features["blobs"] = kinds.Sequence(kinds.BBoxFeature())
        if "objects" in self.labels:
            features["boxes"] = kinds.Sequence(kinds.BBoxFeature())
            features["categories"] = kinds.Sequence(kinds.Text())
        if "segments" in self.labels:  # Each is a COCO RLE, as JSON.
            features["segments"] = kinds.Sequence(kinds.Text())
            features["crowds"] = kinds.Sequence(kinds.Text())
        if "heads" in self.labels:
            features["heads"] = kinds.Sequence(kinds.BBoxFeature())
        return kinds.FeaturesDict(features)

    def _info(self) -> tfds.core.DatasetInfo:
        return tfds.core.DatasetInfo(builder=self, features=self._features())

    def _splits(self, items: list[Item]) -> dict[str, Any]:
        return {
            split: self._generate_examples([item for item in items if item.split == split])
            for split in sorted({item.split for item in items})
        }

    def _generate_examples(self, items: list[Item]) -> Iterator[tuple[str, dict[str, Any]]]:
        left_out = 0
        for item in items:
            try:
                example = self._example(item)
            except ImageError as error:
                _log.warning("Left out %s: %s", item.name, error)
                left_out += 1
            else:
                yield example["name"], example
        if left_out == len(items):
            raise DataError(f"No photo of the {items[0].split} split can be read.")

    def _example(self, item: Item) -> dict[str, Any]:
        photo = Photo(item.image)
        size = fit_within(photo.size, STORED_SIDE)
        if size != photo.size:
            image = encode(photo.rgb(size), "JPEG", quality=95, subsampling=0)
        elif photo.plain_jpeg:
            photo.rgb((1, 1))  # TFDS stores bytes unchecked; this fails on a damaged file.
            image = photo.plain_jpeg
        else:
            image = encode(photo.rgb(), "PNG", compress_level=1)
        name = item.name.encode(errors="backslashreplace").decode()
        example: dict[str, Any] = {"name": name, "image": image}
        if "count" in self.labels:
            example["count"] = -1 if item.count is None else item.count
        if "mask" in self.labels and "mask" not in item.labels:
            example |= {"mask": b"", "blobs": []}  # TFDS has no missing values.
        elif "mask" in self.labels:
            mask = Image.fromarray(item.read_mask(photo.size if item.mask else size)).resize(size)
            example["mask"] = encode(mask, "PNG", compress_level=1)
            example["blobs"] = _tfds_boxes(blobs(np.asarray(mask.convert("L")) > 0))
        if "objects" in self.labels:
            objects = item.objects or Objects()
            example["boxes"] = _tfds_boxes(objects.boxes)
            example["categories"] = list(objects.categories) or [""] * len(objects)
        if "segments" in self.labels:
            for key, segments in ("segments", item.segments()), ("crowds", item.segments(True)):
                example[key] = [json.dumps(Rle.of(x.draw(size)).to_coco()) for x in segments]
        if "heads" in self.labels:
            example["heads"] = _tfds_boxes((item.heads or Objects()).boxes)
        return example


def _tfds_boxes(boxes: np.ndarray) -> list[tfds.features.BBox]:
    return [tfds.features.BBox(ymin, xmin, ymax, xmax) for xmin, ymin, xmax, ymax in boxes.tolist()]


class Photos(ItemBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Items that are already listed, such as those of a user's folder."""

    def __init__(self, items: list[Item], **kwargs: Any) -> None:
        self._items = items
        self.labels = tuple(label for label in LABELS if any(label in i.labels for i in items))
        self.labels += ("segments",) * any(item.is_segmented for item in items)
        self.labels += ("heads",) * any(item.heads for item in items)
        super().__init__(**kwargs)

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Any]:
        return self._splits(self._items)
