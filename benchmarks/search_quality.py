"""nDCG@20 of number-object queries, beside the tag alone (Zhang et al., Figure 12).

python -m benchmarks.search_quality FOLDER_WITH_LABELS_AND_OBJECTS_CSV [SPLIT]

A photo is relevant to "two dogs" when its count is 2 and its largest object is a dog.
"""

import collections
import itertools
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import sos_tf
from sos_tf.data.tables import read_labels, read_rows
from sos_tf.outputs import COUNT_LABELS
from sos_tf.search import indexing, queries, ranking
from sos_tf.search.store import open_store

_TOP, _FEWEST = 20, 3


def relevant_photos(folder: Path, counts: dict[str, int | None]) -> dict[tuple[int, str], set[str]]:
    """The relevant photos' names for each count and category that has enough of them."""
    objects = collections.defaultdict(list)
    for _, row in read_rows(folder / "objects.csv", ("image", "category")):
        sides = (float(row[f"{axis}max"]) - float(row[f"{axis}min"]) for axis in "xy")
        objects[Path(row["image"]).name].append((np.prod(list(sides)), row["category"]))
    relevant = collections.defaultdict(set)
    for name, count in counts.items():
        if count and objects[name]:
            relevant[count, max(objects[name])[1]].add(name)
    return {query: names for query, names in relevant.items() if len(names) >= _FEWEST}


def main(dataset: str, split: str = "test") -> None:
    """Indexes a copy of the split, and prints the mean for each number group and over queries."""
    items = [item for item in read_labels(Path(dataset) / "labels.csv") if item.split == split]
    relevant = relevant_photos(Path(dataset), {Path(item.name).name: item.count for item in items})
    gains, results = 1 / np.log2(np.arange(_TOP) + 2), collections.defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for item in items:
            shutil.copy(Path(dataset) / item.name, folder)
        with open_store(folder, folder / "index.sqlite", create=True) as store:
            indexing.update(store, folder, sos_tf.load(), print)
            for (count, category), names in sorted(relevant.items()):
                pair = []
                for text in (f"{count} {category}", f"0+ {category}"):
                    hits = itertools.islice(
                        ranking.ranked(store, folder, queries.parse(text)), _TOP
                    )
                    found = sum(
                        g for g, hit in zip(gains, hits, strict=False) if hit.path.name in names
                    )
                    pair.append(found / gains[: len(names)].sum())
                results[COUNT_LABELS[count]].append(pair)
                results["all"].append(pair)
    print("group  queries  with count  tag only")
    for group, pairs in sorted(results.items()):
        print(
            "{:<5}  {:>7}  {:>10.3f}  {:>8.3f}".format(group, len(pairs), *np.mean(pairs, axis=0))
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
