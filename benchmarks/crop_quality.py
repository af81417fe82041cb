"""How much of the true mask a crop keeps, beside a centre crop and smartcrop.py.

pip install smartcrop; python -m benchmarks.crop_quality FOLDER_WITH_IMAGES_AND_MASKS
"""

import collections
import sys
from pathlib import Path

import numpy as np
import smartcrop

import sos_tf
from sos_tf.data.folders import list_folder
from sos_tf.inference.crops import best_crop

_ASPECTS = {"1:1": (1, 1), "16:9": (16, 9), "9:16": (9, 16)}


def main(folder: str) -> None:
    """All three take the largest window of each shape, so only its place differs."""
    items, kept = list_folder(Path(folder)), collections.defaultdict(list)
    for item, p in zip(items, sos_tf.load().predict_many(i.image for i in items), strict=True):
        mask, image = item.read_mask(p.photo.size), p.photo.rgb()
        for name, (across, down) in _ASPECTS.items() if mask.any() else ():
            centre = best_crop(np.zeros((1, 1)), image.size, across / down)
            width, height = centre[2] - centre[0], centre[3] - centre[1]
            scale = 100 / min(width, height)  # As in its own command, which crops to 100 px.
            found = smartcrop.SmartCrop().crop(
                image, round(width * scale), round(height * scale), min_scale=1
            )
            x, y = found["top_crop"]["x"], found["top_crop"]["y"]
            windows = {
                "sos-tf": p.crop_box(across / down) or centre,
                "centre": centre,
                "smartcrop.py": (x, y, x + width, y + height),
            }
            for method, (left, top, right, bottom) in windows.items():
                kept[name, method].append(mask[top:bottom, left:right].sum() / mask.sum())
    for (name, method), shares in kept.items():
        print(f"{name:>5}  {method:<13} {np.mean(shares):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
