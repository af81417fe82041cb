"""The speed of indexing with --text, and of a query over 100,000 photos.

python -m benchmarks.search_speed PHOTOS [NUMBER]
"""

import itertools
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import SOS_TF, figure, process, row, table
from sos_tf.core.files import walk_photos
from sos_tf.search import index_models
from sos_tf.search.index_file import GLANCE
from sos_tf.search.siglip.cache import PUBLISHED
from sos_tf.search.siglip.model import Siglip
from sos_tf.search.store import Content, open_store

_LIBRARY, _RUNS = 100_000, 5


def enlarge(index: Path, photos: int) -> None:
    """Adds photos with made-up digests, whose paths name the same files under other spellings."""
    with open_store(index) as store, store.transaction():
        spaces = list(filter(None, [GLANCE, index_models.text_space(store)]))
        real = []
        for numbers, rows in store.scan_scores():
            for number, scores in zip(numbers.tolist(), rows, strict=True):
                found = {space: store.embedding(space, number) for space in spaces}
                embeddings = {space: x for space, x in found.items() if x is not None}
                real.append((store.paths(number, b"")[0], scores, embeddings))
        # Finding neighbours takes a millisecond, so the copies borrow their originals'.
        neighbours = [store.bank.neighbours(found[GLANCE][None]) for _, _, found in real]
        for number in range(len(real), photos):
            copy, original = divmod(number, len(real))
            (path, scores, embeddings), digest = real[original], number.to_bytes(16)
            store.put_content(Content(digest, "", scores, neighbours[original], embeddings))
            spelling = "".join("./" if bit == "1" else ".//" for bit in f"{copy:b}")
            store.put_file(spelling.encode() + path, "", digest)


def main(photos: str, number: str = "300") -> None:
    """Times whole processes. The model's one download and conversion come first, untimed."""
    Siglip(PUBLISHED)
    table("Search", "Job", "Photos", "Seconds", "Photos a second", "Peak MB")
    with tempfile.TemporaryDirectory() as scratch:
        folder, file = Path(scratch, "photos"), Path(scratch, "index.sqlite")
        folder.mkdir()
        chosen = list(itertools.islice(walk_photos(Path(photos)), int(number)))
        for position, path in enumerate(chosen):
            shutil.copy(path, folder / f"{position}{path.suffix}")
        done = process(SOS_TF, "index", folder, f"--index={file}", "--text")
        rate = figure(len(chosen) / done.seconds)
        row("`index --text`", len(chosen), figure(done.seconds), rate, done.megabytes)
        enlarge(file, _LIBRARY)
        for query in ("two dogs on a beach", "two dogs"):
            command = (SOS_TF, "search", query, folder, f"--index={file}", "--no_update")
            runs = [process(*command) for _ in range(_RUNS)]
            seconds = figure(statistics.median(run.seconds for run in runs))
            row(f'`search "{query}"`', f"{_LIBRARY:,}", seconds, "", runs[-1].megabytes)


if __name__ == "__main__":
    main(*sys.argv[1:])
