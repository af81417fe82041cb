"""How well each object's mask matches COCO's polygons.

python -m benchmarks.object_masks INSTANCES.json PHOTO_FOLDER [--model=M ...] [--half=0|1]

It takes the photos in which the prominence rule sees two to four salient objects. Each that has
a mask is paired with one predicted mask at most, and scores an IoU of 0 if it has none.
"""

import argparse
import collections
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import optimize

import sos_tf
from benchmarks.timing import row, table
from sos_tf.core.locations import bundled_models
from sos_tf.core.objects import Objects
from sos_tf.data import prominence
from sos_tf.labels.coco.shapes import annotation_of

Photos = list[tuple[Path, Objects]]


def salient_objects(file: Path, folder: Path) -> Iterator[tuple[Path, Objects]]:
    """Each photo of a COCO file that has two to four salient objects, and those that have masks."""
    coco = json.loads(file.read_text())
    entries: dict[int, list[dict]] = collections.defaultdict(list)
    names = {str(each["id"]): each["name"] for each in coco["categories"]}
    for entry in coco["annotations"]:
        entries[entry["image_id"]] += [entry] * (not entry["iscrowd"])
    for image in sorted(coco["images"], key=lambda image: image["id"]):
        size = image["width"], image["height"]
        if not (own := [annotation_of(entry, size, names) for entry in entries[image["id"]]]):
            continue
        empty = np.zeros(size[::-1], bool)
        ranked = prominence.ranked(
            Objects(
                np.clip([each.box for each in own], 0, 1),
                masks=np.stack([x.segment.draw(size) if x.segment else empty for x in own]),
                categories=tuple(each.category for each in own),
            )
        )
        salient = ranked[np.asarray(ranked.scores) > 0.5]
        masked = salient[np.asarray(salient.masks).any(axis=(1, 2))]
        if 2 <= len(salient) <= 4 and masked:
            yield folder / image["file_name"], masked


def mask_ious(model: sos_tf.Model, photos: Photos) -> list[np.ndarray]:
    """For each photo, the IoU of each true object."""
    results = []
    for (_, truth), found in zip(photos, model.predict_many(p for p, _ in photos), strict=True):
        masks = [x.mask for x in found.objects or ()]
        ious = np.zeros((len(truth), len(truth) + len(masks)))
        for i, true in enumerate(np.asarray(truth.masks)):
            ious[i, : len(masks)] = [(true & mask).sum() / (true | mask).sum() for mask in masks]
        results.append(ious[optimize.linear_sum_assignment(-ious)])
    return results


def main() -> None:
    """Prints each model's mean IoU, with a 95% bootstrap interval over photos."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--model", action="append", help="default: every bundled one")
    parser.add_argument("--half", type=int, choices=(0, 1), help="take every other photo")
    chosen = parser.parse_args()
    photos = list(salient_objects(chosen.instances, chosen.photos))
    photos = photos if chosen.half is None else photos[chosen.half :: 2]
    sizes = np.array([len(truth) for _, truth in photos])
    draws = np.random.default_rng(0).integers(len(photos), size=(1000, len(photos)))
    title = f"Mean IoU of {sizes.sum()} objects in {len(photos)} photos"
    table(title, "Model", "`p.objects`", "95% interval")
    for name in chosen.model or bundled_models():
        sums = np.array([ious.sum() for ious in mask_ious(sos_tf.load(name), photos)])
        low, high = np.percentile(sums[draws].sum(axis=1) / sizes[draws].sum(axis=1), [2.5, 97.5])
        row(f"`{name}`", f"{sums.sum() / sizes.sum():.3f}", f"{low:.3f} to {high:.3f}")


if __name__ == "__main__":
    main()
