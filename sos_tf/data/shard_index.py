"""The labels of one shard of prepared data, kept beside it so that a start reads no photo."""

import contextlib
import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import tensorflow as tf
from array_record.python.array_record_data_source import ArrayRecordDataSource
from array_record.python.array_record_module import ArrayRecordWriter

from sos_tf.core.errors import DataError
from sos_tf.core.files import replacing, write_whole
from sos_tf.labels.segments import Rle

MASK_SIZE = (112, 112)  # Of each object's mask in training: the finest that a network gives.
_FOLDER = "index-v1"


def texts(example: tf.train.Example, key: str) -> list[bytes]:
    """A feature's strings, or none if the example lacks it."""
    features = example.features.feature
    return list(features[key].bytes_list.value) if key in features else []


class ShardIndex:
    """It is made when first read. A TFRecord shard then also gets a copy for random access.

    Attributes:
        records: The shard's ArrayRecord file.
    """

    def __init__(self, shard: Path) -> None:
        folder = shard.parent / _FOLDER
        stem = folder / shard.name
        if not (Path(f"{stem}.json").exists() or os.access(shard.parent, os.W_OK)):
            key = hashlib.sha256(repr((shard, shard.stat().st_mtime_ns)).encode()).hexdigest()
            stem = platformdirs.user_cache_path("sos-tf") / _FOLDER / key[:16]
        self._shard, self._rows, self._masks = shard, Path(f"{stem}.json"), Path(f"{stem}.masks")
        self.records = Path(f"{stem}.array_record") if ".tfrecord" in shard.name else shard

    def read(self) -> tuple[list[dict[str, Any]], np.ndarray]:
        """A row for each record, and bool [objects, rows, columns] masks, mapped from the disk."""
        if not (self._rows.exists() and self.records.exists()):
            self._write()
        masks = np.memmap(self._masks, bool, "r") if self._masks.stat().st_size else np.zeros(0)
        return json.loads(self._rows.read_bytes()), np.asarray(masks).reshape(-1, *MASK_SIZE)

    def _write(self) -> None:
        rows, done = [], 0
        with replacing(self._masks) as temporary, temporary.open("wb") as masks:
            for example in map(tf.train.Example.FromString, self._serialised()):
                segments = [Rle.from_coco(json.loads(x)) for x in texts(example, "segments")]
                masks.writelines(segment.draw(MASK_SIZE).tobytes() for segment in segments)
                span = (done, done := done + len(segments))
                rows.append(_row(example) | {"masks": span if segments else None})
        write_whole(self._rows, json.dumps(rows).encode())

    def _serialised(self) -> Iterable[bytes]:
        return ArrayRecordDataSource(self._shard) if self.records == self._shard else self._copied()

    def _copied(self) -> Iterator[bytes]:
        options = "group_size:1,uncompressed"
        with (
            replacing(self.records) as temporary,
            contextlib.closing(ArrayRecordWriter(str(temporary), options)) as writer,
        ):
            try:
                for record in tf.data.TFRecordDataset(str(self._shard)).as_numpy_iterator():
                    writer.write(record)
                    yield record
            except tf.errors.OpError as error:
                advice = f"Remove {self._shard.parent}, and it is prepared anew"
                raise DataError(f"{self._shard} is damaged or missing. {advice}.") from error


def _row(example: tf.train.Example) -> dict[str, Any]:
    features = example.features.feature
    has_mask = any(texts(example, "mask"))
    content = [x for key in ("image", "mask", "segments") for x in texts(example, key)]
    return {
        "name": (texts(example, "name") or texts(example, "file_name"))[0].decode(),
        "checksum": zlib.crc32(b"".join(content)),
        "count": next(iter(features["count"].int64_list.value), -1),
        "boxes": list(features["boxes"].float_list.value) if "boxes" in features else None,
        "categories": [text.decode() for text in texts(example, "categories")],
        "blobs": list(features["blobs"].float_list.value) if has_mask else None,
        "heads": list(features["heads"].float_list.value) if "heads" in features else None,
    }
