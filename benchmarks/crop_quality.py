"""What a crop keeps of true masks and of heads, beside a centre crop and smartcrop.py.

pip install smartcrop
python -m benchmarks.crop_quality masks FOLDER_WITH_IMAGES_AND_MASKS [--every=N]
python -m benchmarks.crop_quality heads VOC2007_FOLDER [--half=0]

Heads are the `head` parts in VOC 2007's annotations. Of the photos that have any, the rule was
chosen on half 0, and half 1 is the test. A shape counts only for the photos in which some window
holds all their heads. All three methods take the largest window, so only its place differs.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import smartcrop

import sos_tf
from benchmarks.timing import row, table
from sos_tf.cutout.crops import best_crop
from sos_tf.images import Window
from sos_tf.labels.folders import list_folder

_ASPECTS = {"1:1": 1, "16:9": 16 / 9, "9:16": 9 / 16}
_Method = Callable[[sos_tf.Prediction, float], Window]


def _centre(p: sos_tf.Prediction, aspect: float) -> Window:
    return best_crop(np.zeros((1, 1)), p.photo.size, aspect)


def _smartcrop(p: sos_tf.Prediction, aspect: float) -> Window:
    left, top, right, bottom = _centre(p, aspect)
    width, height = right - left, bottom - top
    scale = 100 / min(width, height)  # As in its own command, which crops to 100 px.
    size = round(width * scale), round(height * scale)
    found = smartcrop.SmartCrop().crop(p.photo.rgb(), *size, min_scale=1)["top_crop"]
    return found["x"], found["y"], found["x"] + width, found["y"] + height


_METHODS: dict[str, _Method] = {
    "`sos-tf crop`": lambda p, aspect: p.crop_box(aspect) or _centre(p, aspect),
    "Centre crop": _centre,
    "smartcrop.py": _smartcrop,
}


def voc_heads(folder: Path) -> Iterator[tuple[Path, np.ndarray]]:
    """Each photo that has `head` parts, with their [n, 4] boxes in pixels."""
    for file in sorted((folder / "Annotations").glob("[0-9]" * 6 + ".xml")):
        parts = ElementTree.parse(file).iter("part") if "head" in file.read_text() else ()
        boxes = [
            [float(part.findtext(f"bndbox/{x}", "")) for x in ("xmin", "ymin", "xmax", "ymax")]
            for part in parts
            if part.findtext("name") == "head"
        ]
        if boxes and (photo := folder / "JPEGImages" / f"{file.stem}.jpg").exists():
            yield photo, np.array(boxes) - (1, 1, 0, 0)


def _heads_whole(p: sos_tf.Prediction, heads: np.ndarray, aspect: float) -> np.ndarray:
    """[heads, methods]; no rows if the shape cannot hold them all."""
    windows = np.array([method(p, aspect) for method in _METHODS.values()])
    extent = heads[:, 2:].max(axis=0) - heads[:, :2].min(axis=0)
    boxes = heads[: len(heads) * (extent <= windows[0, 2:] - windows[0, :2]).all(), None]
    return ((boxes[..., :2] >= windows[:, :2]) & (boxes[..., 2:] <= windows[:, 2:])).min(axis=-1)


def _mask_kept(p: sos_tf.Prediction, mask: np.ndarray, aspect: float) -> np.ndarray:
    """[1, methods]; no row for an empty mask."""
    windows = [method(p, aspect) for method in _METHODS.values()]
    kept = [mask[top:bottom, left:right].sum() for left, top, right, bottom in windows]
    return np.array([kept])[: int(mask.any())] / max(mask.sum(), 1)


def main() -> None:
    """Prints a row for each shape."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("masks", "heads"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="glance")
    parser.add_argument("--half", type=int, choices=(0, 1), default=1, help="of the heads' photos")
    parser.add_argument("--every", type=int, default=1, help="take every Nth photo with a mask")
    chosen = parser.parse_args()
    model = sos_tf.load(chosen.model)
    measure: Callable[[sos_tf.Prediction, np.ndarray, float], np.ndarray]
    if chosen.measure == "heads":
        photos = list(voc_heads(chosen.folder))[chosen.half :: 2]
        cases = ((model.predict(photo), heads) for photo, heads in photos)
        measure, title, unit = _heads_whole, "Heads kept whole", "Heads"
    else:
        items = list_folder(chosen.folder)[:: chosen.every]
        pairs = zip(model.predict_many(item.image for item in items), items, strict=True)
        cases = ((p, item.read_mask(p.photo.size)) for p, item in pairs)
        measure, title, unit = _mask_kept, "Mean share of the true mask kept", "Photos"
    results = [[measure(p, truth, aspect) for aspect in _ASPECTS.values()] for p, truth in cases]
    table(title, "Shape", unit, *_METHODS)
    for name, parts in zip(_ASPECTS, zip(*results, strict=True), strict=True):
        rows = np.concatenate(parts)
        row(name, len(rows), *(f"{share:.1%}" for share in rows.mean(axis=0)))


if __name__ == "__main__":
    main()
