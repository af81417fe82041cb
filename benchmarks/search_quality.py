"""nDCG@20 of number-object queries, beside the words alone (Zhang et al., Figure 12).

python -m benchmarks.search_quality FOLDER_WITH_LABELS_AND_OBJECTS_CSV [SPLIT]

A photo is relevant to "two dogs" when its count is 2 and its largest object is a dog.
"""

import collections
import contextlib
import itertools
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import inflection
import numpy as np

from benchmarks.timing import SOS_TF, process, row, table
from sos_tf.core.outputs import COUNT_LABELS
from sos_tf.labels.label_table import read_labels
from sos_tf.labels.spreadsheets import read_rows
from sos_tf.search import queries, ranking, scorers
from sos_tf.search.library import Library, open_library
from sos_tf.search.store import Store

_TOP, _FEWEST = 20, 3
_NUMBERS = ("", "one", "two", "three", "many")
_NOUNS = {"diningtable": "dining table", "pottedplant": "potted plant", "tvmonitor": "tv"}
_METHODS = ("`--text`", "Text model and count", "Text model alone", "Tag and count", "Tag alone")


@contextlib.contextmanager
def indexed(name: str, photos: Mapping[str, Path]) -> Iterator[Library]:
    """Copies of photos under new names, indexed with --text. The index is kept for next time."""
    folder = Path(tempfile.gettempdir(), f"sos-tf {name}")
    file = folder.with_suffix(".sqlite")
    shutil.rmtree(folder, ignore_errors=True)
    for place, photo in photos.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(photo, folder / place)
    process(SOS_TF, "index", folder, f"--index={file}", "--text")
    with open_library(folder, file) as library:
        yield library


def relevant_photos(folder: Path, counts: dict[str, int | None]) -> dict[tuple[int, str], set[str]]:
    """The relevant photos' names for each count and category that has enough of them."""
    objects = collections.defaultdict(list)
    for _, cells in read_rows(folder / "objects.csv", ("image", "category")):
        sides = (float(cells[f"{axis}max"]) - float(cells[f"{axis}min"]) for axis in "xy")
        objects[Path(cells["image"]).name].append((np.prod(list(sides)), cells["category"]))
    relevant = collections.defaultdict(set)
    for name, count in counts.items():
        if count and objects[name]:
            relevant[count, max(objects[name])[1]].add(name)
    return {query: names for query, names in relevant.items() if len(names) >= _FEWEST}


def _uncut(scorer: scorers.Scorer) -> scorers.Scorer:
    """A baseline ranks every photo, so that it loses nothing to our rule for poor matches."""

    def score(store: Store, photos: np.ndarray) -> scorers.Scores:
        return scorer(store, photos)._replace(matches=np.ones(len(photos), bool))

    return score


def _rankings(library: Library, count: int, category: str) -> list[Iterator[ranking.Hit]]:
    noun = _NOUNS.get(category, category)
    text = f"{_NUMBERS[count]} {noun if count == 1 else inflection.pluralize(noun)}"
    query = queries.parse(text)
    tag, words = ranking.scorers_for(library.store, query)
    return [
        ranking.ranked(library, query.counts, [tag, words]),
        ranking.ranked(library, query.counts, [_uncut(words)]),
        ranking.ranked(library, queries.ANY_COUNT, [_uncut(scorers.Words(text))]),
        ranking.ranked(library, query.counts, [tag]),
        ranking.ranked(library, queries.ANY_COUNT, [_uncut(tag)]),
    ]


def _ndcg(hits: Iterable[ranking.Hit], relevant: set[str]) -> float:
    gains = 1 / np.log2(np.arange(_TOP) + 2)
    found = [hit.path.name in relevant for hit in itertools.islice(hits, _TOP)]
    return float(gains[: len(found)] @ found / gains[: len(relevant)].sum())


def main(dataset: str, split: str = "test") -> None:
    """Prints the mean for each number group, and over all queries."""
    items = [item for item in read_labels(Path(dataset) / "labels.csv") if item.split == split]
    relevant = relevant_photos(Path(dataset), {Path(item.name).name: item.count for item in items})
    photos = {Path(item.name).name: Path(dataset) / item.name for item in items}
    results = collections.defaultdict(list)
    with indexed(f"search {split}", photos) as library:
        for (count, category), names in sorted(relevant.items()):
            scores = [_ndcg(hits, names) for hits in _rankings(library, count, category)]
            results[COUNT_LABELS[count]].append(scores)
            results["All"].append(scores)
    table("nDCG@20", "Count", "Queries", *_METHODS)
    for group, rows in sorted(results.items()):
        row(group, len(rows), *(f"{mean:.3f}" for mean in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
