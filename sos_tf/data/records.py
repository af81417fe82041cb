"""Random access to prepared data, so that any step's batch can be rebuilt on resuming."""

import dataclasses
import itertools
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds

from sos_tf.data.items import Item
from sos_tf.objects import Objects

_HEADER, _FOOTER = 12, 4  # A TFRecord's length with its checksum; the payload's checksum.


@dataclasses.dataclass(frozen=True)
class Record:
    """A photo's labels, and where its pixels are."""

    name: str
    split: str
    file: str
    offset: int
    length: int
    checksum: int  # Of the photo and its mask.
    count: int | None
    objects: Objects | None
    blobs: Objects | None  # The mask's connected parts. None where there is no mask.

    @property
    def key(self) -> str:
        """Names this very photo, in any data set that holds it."""
        return f"{self.checksum}:{self.name}"

    def image(self) -> Path | bytes:
        """The encoded photo."""
        return self.item().image

    def read(self) -> bytes:
        """The serialised tf.train.Example."""
        with Path(self.file).open("rb") as file:
            file.seek(self.offset)
            return file.read(self.length)

    def item(self) -> Item:
        """The record with its pixels, as a folder would list it."""
        features = tf.train.Example.FromString(self.read()).features.feature
        image = features["image"].bytes_list.value[0]
        mask = next(iter(features["mask"].bytes_list.value), None) or None
        return Item(self.name, image, self.split, self.count, mask, self.objects)


def list_records(builder: tfds.core.DatasetBuilder, limit: int | None = None) -> list[Record]:
    """The records of every split, or the first `limit` of them."""
    splits = sorted(builder.info.splits.items())
    shards = [(name, str(file)) for name, split in splits for file in split.filepaths]
    return list(itertools.islice((r for shard in shards for r in _scan(*shard)), limit))


def _scan(split: str, path: str) -> Iterator[Record]:
    with Path(path).open("rb") as file:
        while header := file.read(_HEADER):
            (length,), offset = struct.unpack_from("<Q", header), file.tell()
            features = tf.train.Example.FromString(file.read(length)).features.feature
            file.seek(_FOOTER, 1)
            texts = {key: list(feature.bytes_list.value) for key, feature in features.items()}
            count = next(iter(features["count"].int64_list.value), -1)
            names = tuple(text.decode() for text in texts.get("categories", []))
            objects = _objects(features["boxes"], names) if "boxes" in features else None
            yield Record(
                name=(texts.get("name") or texts["file_name"])[0].decode(),
                split=split,
                file=path,
                offset=offset,
                length=length,
                checksum=zlib.crc32(b"".join(texts["image"] + texts.get("mask", []))),
                count=count if count >= 0 else None,
                objects=objects if objects or count <= 0 else None,
                blobs=_objects(features["blobs"]) if any(texts.get("mask", [])) else None,
            )


def _objects(feature: tf.train.Feature, categories: tuple[str, ...] = ()) -> Objects:
    boxes = np.array(feature.float_list.value, np.float32).reshape(-1, 4)[:, [1, 0, 3, 2]]
    return Objects(boxes, categories=categories)
