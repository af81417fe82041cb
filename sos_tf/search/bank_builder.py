"""Builds the bundled tag bank.

python -m sos_tf.search.bank_builder --synsets=DUTS --boxes=VOC --scenes=SUN --exclude=NAMES.txt
"""

import argparse
import collections
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.cluster import vq

import sos_tf
from sos_tf.core.files import expanded, replacing
from sos_tf.labels.folders import list_folder
from sos_tf.labels.items import Item, photo_key
from sos_tf.search import tags, vocabulary

_PHOTOS_A_SYNSET = 40
_SCENES = 600


def _labelled(synsets: Path, boxes: Path, scenes: Path) -> Iterator[tuple[str, Item]]:
    taken: collections.Counter[str] = collections.Counter()
    for item in list_folder(synsets):
        if (match := re.match(r"n\d{8}", item.name)) and taken[match[0]] < _PHOTOS_A_SYNSET:
            taken[match[0]] += 1
            if any(noun.shows(match[0]) for noun in vocabulary.nouns().values()):
                yield match[0], item
    for item in list_folder(boxes):
        if item.objects:
            yield item.objects.largest_first().categories[0], item
    yield from (("scene", item) for item in list_folder(scenes)[:_SCENES])


def build_bank(model: sos_tf.Model, photos: list[tuple[str, Item]], file: Path) -> None:
    """Clusters each label's embeddings, and stores the centres."""
    groups = collections.defaultdict(list)
    predictions = model.predict_many(item.image for _, item in photos)
    for (label, _), prediction in zip(photos, predictions, strict=True):
        groups[label].append(prediction.outputs["embedding"])
    points, labels = [], []
    for label, embeddings in sorted(groups.items()):
        clusters = round(len(embeddings) ** 0.75)
        centres, _ = vq.kmeans2(np.stack(embeddings), clusters, minit="++", seed=0)
        points += list(centres / np.abs(centres).max(axis=1, keepdims=True))
        labels += [label] * clusters
    stored, probe = np.rint(127 * np.stack(points)).astype(np.int8), model.predict(tags.PROBE)
    with replacing(file) as temporary:
        np.savez_compressed(
            temporary, stored=stored, labels=labels, probe=probe.outputs["embedding"]
        )


def main() -> None:
    """Labels come from synsets in file names, from each photo's largest box, and from scenes."""
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--synsets", "--boxes", "--scenes", "--exclude"):
        parser.add_argument(flag, type=expanded, required=True)
    parser.add_argument("--output", type=expanded, default=tags.BANK)
    chosen = parser.parse_args()
    excluded = {photo_key(name) for name in chosen.exclude.read_text().split()}
    photos = _labelled(chosen.synsets, chosen.boxes, chosen.scenes)
    kept = [(label, item) for label, item in photos if photo_key(item.name) not in excluded]
    build_bank(sos_tf.load(), kept, chosen.output)


if __name__ == "__main__":
    main()
