"""Random access to prepared data, so that any step's batch can be rebuilt on resuming."""

import dataclasses
import functools
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds
from array_record.python.array_record_data_source import ArrayRecordDataSource

from sos_tf.core.objects import Objects
from sos_tf.data.shard_index import ShardIndex, texts
from sos_tf.labels.items import Annotation, Item
from sos_tf.labels.segments import Rle


@dataclasses.dataclass(frozen=True)
class Record:
    """A photo's labels, and where its pixels are."""

    name: str
    split: str
    file: str  # An ArrayRecord file.
    position: int
    checksum: int  # Of the photo and its masks.
    count: int | None
    objects: Objects | None  # With masks of `shard_index.MASK_SIZE`, where each object has one.
    blobs: Objects | None  # The mask's connected parts. None where there is no mask.
    heads: Objects | None = None  # Those that are labelled, which are seldom all.

    @property
    def key(self) -> str:
        """Names this very photo, in any data set that holds it."""
        return f"{self.checksum}:{self.name}"

    def image(self) -> Path | bytes:
        """The encoded photo."""
        return texts(tf.train.Example.FromString(self.read()), "image")[0]

    def read(self) -> bytes:
        """The serialised tf.train.Example."""
        return bytes(_source(self.file)[self.position])

    def item(self) -> Item:
        """The record with its pixels, as a folder would list it."""
        example = tf.train.Example.FromString(self.read())
        (image,), mask = texts(example, "image"), b"".join(texts(example, "mask")) or None
        annotations = tuple(
            Annotation(rle.box, segment=rle, is_crowd=key == "crowds")
            for key in ("segments", "crowds")
            for rle in map(Rle.from_coco, map(json.loads, texts(example, key)))
        )
        return Item(self.name, image, self.split, self.count, mask, self.objects, annotations)


@functools.lru_cache(maxsize=200)  # Each holds a file open, and macOS allows a process 256.
def _source(file: str) -> ArrayRecordDataSource:
    return ArrayRecordDataSource(file)


def list_records(builder: tfds.core.DatasetBuilder, limit: int | None = None) -> list[Record]:
    """The records of every split, or the first `limit`. Only the first call reads the photos."""
    _source.cache_clear()  # A set may have been prepared anew in the same place.
    splits = sorted(builder.info.splits.items())
    shards = [(name, Path(file)) for name, split in splits for file in split.filepaths]
    return list(itertools.islice((r for shard in shards for r in _records(*shard)), limit))


def _records(split: str, shard: Path) -> Iterator[Record]:
    index = ShardIndex(shard)
    rows, masks = index.read()
    for position, row in enumerate(rows):
        count, objects = row["count"], None
        if row["boxes"] or (row["boxes"] is not None and count <= 0):
            own = masks[slice(*row["masks"])] if row["masks"] else None
            objects = Objects(_boxes(row["boxes"]), None, own, tuple(row["categories"]))
        yield Record(
            name=row["name"],
            split=split,
            file=str(index.records),
            position=position,
            checksum=row["checksum"],
            count=count if count >= 0 else None,
            objects=objects,
            blobs=None if row["blobs"] is None else Objects(_boxes(row["blobs"])),
            heads=Objects(_boxes(row["heads"])) if row.get("heads") else None,
        )


def _boxes(corners: list[float]) -> np.ndarray:
    """[n, 4] with x first, from TFDS's order."""
    return np.array(corners, np.float32).reshape(-1, 4)[:, [1, 0, 3, 2]]
