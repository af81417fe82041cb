"""The share of product photos whose alpha has no speck, streak or hole.

python -m benchmarks.clean_cutouts PHOTO... [--model=M] [--save=FOLDER]

It needs no true masks, so give it solid things with no fur: a real thread counts as a streak, and a
real pinhole as a hole. It does not see a missing part or an extra prop. Only the public API is
used, so another release can be measured as in benchmarks.edge_quality.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import sos_tf

_SIDE = 1000  # Faults are judged with the subject's box at this size.
_SEEN = 48  # Levels of alpha, from clear or from solid.
_LEAST, _MOST = 6, 0.003  # A fault's pixels, and its share of the subject.
_THIN, _REACH = 9, 12  # A streak is thinner than this, and reaches further than this.


def faults(alpha: np.ndarray) -> dict[str, bool]:
    """Which kinds of fault a uint8 alpha has."""
    image = Image.fromarray(alpha)
    image = image.crop(image.getbbox())
    size = np.maximum(np.multiply(image.size, _SIDE / max(image.size)), 1).astype(int).tolist()
    levels = np.pad(np.asarray(image.resize(size, Image.Resampling.BOX)), 1)
    seen, solid = levels > _SEEN, levels > 255 - _SEEN

    def has_small(mask: np.ndarray) -> bool:
        areas = np.bincount(ndimage.label(mask, np.ones((3, 3)))[0].ravel())[1:]
        return bool(((areas >= _LEAST) & (areas < _MOST * seen.sum())).any())

    body = ndimage.maximum_filter(ndimage.minimum_filter(levels > 127, _THIN), _THIN + 2 * _REACH)
    streak = bool((seen & ~body).sum() >= _LEAST)
    return {"speck": has_small(seen), "streak": streak, "hole": has_small(~solid)}


def main() -> None:
    """Prints each photo's faults, and the share that has none."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--model", default="glance_fine")
    parser.add_argument("--save", type=Path, help="a folder for the alphas")
    chosen = parser.parse_args()
    model, clean = sos_tf.load(chosen.model, threads=1), 0
    for photo in chosen.photos:
        alpha = np.asarray(model.predict(photo).with_subject().alpha)
        found = [kind for kind, has in faults(alpha).items() if has]
        clean += not found
        print(f"{photo.parent.name}/{photo.name}", *found)
        if chosen.save:
            Image.fromarray(alpha).save(chosen.save / f"{photo.parent.name}_{photo.stem}.png")
    print(f"{clean} of {len(chosen.photos)} are clean")


if __name__ == "__main__":
    main()
