"""A list that lies on disk, for what a long clip needs twice."""

import array
import os
import pickle
import tempfile
import weakref
import zlib
from collections.abc import Sequence


class Spool[Item](Sequence[Item]):
    """Its items are compressed in a file with no name, which not even a kill leaves behind."""

    def __init__(self) -> None:
        self._file, self._ends = tempfile.TemporaryFile(), array.array("q", [0])  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, item: Item) -> None:
        """Adds a copy."""
        self._file.seek(0, os.SEEK_END)
        self._file.write(zlib.compress(pickle.dumps(item), 1))
        self._ends.append(self._file.tell())

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, number: int) -> Item:  # type: ignore[override]
        number = range(len(self))[number]
        start = self._file.seek(self._ends[number])
        return pickle.loads(zlib.decompress(self._file.read(self._ends[number + 1] - start)))
