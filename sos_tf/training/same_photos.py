"""Finds a photo of one data set in another, where it may be renamed, resized or saved anew."""

import collections
from collections.abc import Iterable

import numpy as np

from sos_tf.core.objects import Objects
from sos_tf.data.records import Record
from sos_tf.images import Photo
from sos_tf.labels.items import photo_key

# A JPEG that is decoded straight to a tiny size is shifted by its padding, so that takes two steps.
_SIZE, _REDUCTION = (128, 128), 8
_MOST = 10  # Levels by which two copies' thumbnails may differ on average.


class BoxesByPhoto:
    """A name only proposes, since many sets number their photos alike. The pixels decide."""

    def __init__(self, records: Iterable[Record]) -> None:
        self._namesakes: dict[str, list[Record]] = collections.defaultdict(list)
        self._found: dict[str, Objects | None] = {}
        for record in records:
            self._namesakes[photo_key(record.name)].append(record)

    def of(self, record: Record) -> Objects | None:
        """The boxes of the same photo, if there is one."""
        if record.key not in self._found:
            namesakes = self._namesakes.get(photo_key(record.name), [])
            same = (other.objects for other in namesakes if _is_same(record, other))
            self._found[record.key] = next(same, None)
        return self._found[record.key]


def _is_same(first: Record, second: Record) -> bool:
    one, other = first.image(), second.image()
    if one == other:
        return True
    thumbnails = [np.asarray(Photo(x).rgb(_SIZE).reduce(_REDUCTION), int) for x in (one, other)]
    return bool(np.ptp(thumbnails, axis=0).mean() <= _MOST)
