"""How well each object's mask matches COCO's polygons.

python -m benchmarks.object_masks INSTANCES.json PHOTO_FOLDER [--model=M ...] [--half=0|1]

It takes the photos in which the prominence rule sees two to four salient objects. Each true object
is paired with one predicted mask at most, and scores an IoU of 0 if it has none.
"""

import argparse
import collections
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import optimize

import sos_tf
from benchmarks.timing import row, table
from sos_tf.core.locations import bundled_models
from sos_tf.core.objects import Objects
from sos_tf.data import prominence

_VOC_NAMES = {"couch": "sofa", "tv": "tvmonitor"}
Photos = list[tuple[Path, Objects]]


def _mask(polygons: list[list[float]], size: tuple[int, int]) -> np.ndarray:
    image = Image.new("1", size)
    for polygon in polygons:
        ImageDraw.Draw(image).polygon(polygon, fill=1)
    return np.asarray(image)


def salient_objects(file: Path, folder: Path) -> Iterator[tuple[Path, Objects]]:
    """Each photo of a COCO file that has two to four salient objects, with their masks."""
    coco = json.loads(file.read_text())
    annotations: dict[int, list[dict]] = collections.defaultdict(list)
    names = {c["id"]: _VOC_NAMES.get(c["name"], c["name"]) for c in coco["categories"]}
    for annotation in coco["annotations"]:
        annotations[annotation["image_id"]] += [annotation] * (not annotation["iscrowd"])
    for image in sorted(coco["images"], key=lambda image: image["id"]):
        if not (own := annotations[image["id"]]):
            continue
        size = image["width"], image["height"]
        corners = [(x, y, x + w, y + h) for x, y, w, h in (a["bbox"] for a in own)]
        ranked = prominence.ranked(
            Objects(
                Objects.from_pixels(corners, size).boxes,
                masks=np.stack([_mask(a["segmentation"], size) for a in own]),
                categories=tuple(names[a["category_id"]].replace(" ", "") for a in own),
            )
        )
        if 2 <= len(salient := ranked[np.asarray(ranked.scores) > 0.5]) <= 4:
            yield folder / image["file_name"], salient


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
