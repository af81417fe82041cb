"""Mean alpha error in a band round the true edge, beside the plain map and closed-form matting.

python -m benchmarks.edge_quality FOLDER_WITH_IMAGES_AND_MASKS [--model=M] [--closed_form]

The masks' levels are the true alpha. Only the public API is used, so another release can be
measured from its own folder:
PYTHONPATH=RELEASE:THIS_REPOSITORY/benchmarks python -P -m edge_quality FOLDER
"""

import argparse
import collections
import time
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

import sos_tf

_BAND = 0.0125  # On each side of the edge, over the photo's longer side: 5 px at 400.
_TRIMAP = 0.0075  # The same for closed-form matting's unknown pixels.


def band_of(alpha: np.ndarray, reach: float = _BAND) -> np.ndarray:
    """The pixels near the edge of a uint8 alpha."""
    side, mask = 2 * round(reach * max(alpha.shape)) + 1, alpha > 127
    return np.asarray(ndimage.maximum_filter(mask, side) & ~ndimage.minimum_filter(mask, side))


def _closed_form(p: sos_tf.Prediction) -> np.ndarray:
    from benchmarks.closed_form import closed_form

    reach = round(_TRIMAP * max(p.photo.size))
    return closed_form(np.asarray(p.photo.rgb()), _plain(p) > 0.5, reach)


def _plain(p: sos_tf.Prediction) -> np.ndarray:
    small = Image.fromarray(np.asarray(p.subject))
    return np.asarray(small.resize(p.photo.size, Image.Resampling.BICUBIC)).clip(0, 1)


def main() -> None:
    """Prints each method's errors, and its processor time from the network's map to the alpha."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="glance")
    parser.add_argument("--every", type=int, default=1, help="take every Nth photo")
    parser.add_argument("--closed_form", action="store_true", help="takes seconds a large photo")
    chosen = parser.parse_args()
    model, results = sos_tf.load(chosen.model, threads=1), collections.defaultdict(list)
    methods = {"`alpha`": lambda p: p.alpha / np.float32(255), "The map, enlarged": _plain}
    methods |= {"Closed-form matting": _closed_form} if chosen.closed_form else {}
    for photo in sorted((chosen.folder / "images").iterdir())[:: chosen.every]:
        truth = np.asarray(Image.open(chosen.folder / "masks" / f"{photo.stem}.png").convert("L"))
        band, p = band_of(truth), model.predict(photo)
        for name, method in methods.items() if band.any() else ():
            start = time.process_time()
            alpha = method(p)
            milliseconds = 1000 * (time.process_time() - start)
            errors = np.abs(alpha - truth / np.float32(255))
            results[name].append((errors[band].mean(), errors.mean(), milliseconds))
    print(
        "| Method | Photos | Error in the band | Error all over | Median ms |\n" + "|---" * 5 + "|"
    )
    for name, rows in results.items():
        in_band, all_over, times = np.transpose(rows)
        figures = f"{in_band.mean():.4f} | {all_over.mean():.4f} | {np.median(times):.1f}"
        print(f"| {name} | {len(rows)} | {figures} |")


if __name__ == "__main__":
    main()
