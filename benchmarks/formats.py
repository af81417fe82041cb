"""Size, latency, accuracy and agreement of a model's exports.

python -m benchmarks.formats KERAS_MODEL EXPORT... --dataset=FOLDER... [--photos=200]
"""

import argparse
import collections
import tempfile
from pathlib import Path

import numpy as np

import sos_tf
from benchmarks.material import SIZES, camera_jpeg
from benchmarks.timing import medians
from sos_tf.evaluation.counts import mean_ap
from sos_tf.evaluation.maps import MapMetrics
from sos_tf.labels.folders import list_folder
from sos_tf.labels.items import Item


def _figures(
    items: list[Item], own: list[sos_tf.Prediction], source: list[sos_tf.Prediction]
) -> str:
    maps, counted, gaps = MapMetrics(), [], collections.defaultdict(list)
    for item, p, expected in zip(items, own, source, strict=True):
        if item.mask and p.saliency is not None:
            maps.add(p.saliency, item.read_mask(p.photo.size))
        if item.count is not None and p.scores is not None:
            counted.append((p.scores, item.count))
        for name in p.outputs.keys() & {"scores", "saliency"}:
            gap = np.abs(p.outputs[name] - expected.outputs[name])
            gaps[name].append((gap.mean(), gap.max()))
    parts = [f"max F {maps.result()['max_f']:.4f}"] if maps.photos else []
    if counted:
        scores, counts = map(np.array, zip(*counted, strict=True))
        same = np.mean([p.count == q.count for p, q in zip(own, source, strict=True)])
        parts += [f"mAP {100 * mean_ap(scores, counts):.1f}", f"same count {same:.1%}"]
    for name, pairs in sorted(gaps.items()):
        parts.append(f"{name} gap {np.mean(pairs, 0)[0]:.1e} mean, {np.max(pairs):.1e} most")
    return ", ".join(parts)


def main() -> None:
    """Scores the first photos of each folder's test split, or of the whole if it has none."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--dataset", action="append", type=Path, required=True)
    parser.add_argument("--photos", type=int, default=200)
    chosen = parser.parse_args()
    items: list[Item] = []
    for listed in map(list_folder, chosen.dataset):
        items += ([item for item in listed if item.split == "test"] or listed)[: chosen.photos]
    source: list[sos_tf.Prediction] = []
    with tempfile.TemporaryDirectory() as folder:
        photos = [Path(folder) / f"{number}.jpg" for number in range(len(items[:10]))]
        for photo, item in zip(photos, items, strict=False):
            photo.write_bytes(camera_jpeg(Path(str(item.image)), SIZES["400 px"]))
        for path in chosen.models:
            model = sos_tf.load(path, threads=2)
            own = list(model.predict_many(item.image for item in items))
            source = source or own
            ms = medians({"": model.predict}, photos)[""]
            size = sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
            print(
                f"{path}: {size / 1e6:.1f} MB, {ms:.1f} ms, {_figures(items, own, source)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
