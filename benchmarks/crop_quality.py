"""What a crop keeps of true masks and of heads, beside a centre crop and smartcrop.py.

pip install smartcrop
python -m benchmarks.crop_quality masks FOLDER_WITH_IMAGES_AND_MASKS [--every=N]
python -m benchmarks.crop_quality heads VOC2007_FOLDER [--model=M]

Heads are the `head` parts in VOC 2007's annotations, on the third of its photos that no head map
learns from. A head is cut if a window holds over 5% and under 95% of its box. A photo counts for a
shape if some window holds one of its heads and cuts none. All the methods take the largest window,
so only its place differs.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import smartcrop

import sos_tf
from benchmarks.timing import row, table
from sos_tf.core.geometry import area, shared_area
from sos_tf.cutout.crops import best_crop
from sos_tf.images import Window
from sos_tf.labels.folders import list_folder
from sos_tf.labels.voc import is_crop_test

_ASPECTS = {"1:1": 1, "16:9": 16 / 9, "3:1": 3, "9:16": 9 / 16}
_SLACK = 0.05  # Of a head's box, whose corners hold little of the head.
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


def _by_tops(p: sos_tf.Prediction, aspect: float) -> Window:
    outputs = {name: x for name, x in p.outputs.items() if name != "head_map"}
    return _own(sos_tf.Prediction(p.path, (p.photo, outputs)), aspect)


def _own(p: sos_tf.Prediction, aspect: float) -> Window:
    return p.crop_box(aspect) or _centre(p, aspect)


def _on_focus(p: sos_tf.Prediction, aspect: float) -> Window:
    """As a CDN crops."""
    lengths = np.diff(np.reshape(_centre(p, aspect), (2, 2)), axis=0)[0]
    middle = np.multiply(p.focus or 0.5, p.photo.size)
    left, top = np.clip(middle - lengths / 2, 0, p.photo.size - lengths).astype(int)
    return left, top, left + lengths[0], top + lengths[1]


_METHODS: dict[str, _Method] = {
    "`sos-tf crop`": _own,
    "Without a head map": _by_tops,
    "Centred on `focus`": _on_focus,
    "Centre crop": _centre,
    "smartcrop.py": _smartcrop,
}


def _heads_held(p: sos_tf.Prediction, heads: np.ndarray, aspect: float) -> np.ndarray:
    """[heads, methods]: the share of each that is kept; no rows if a cut cannot be avoided."""
    windows = np.array([method(p, aspect) for method in _METHODS.values()])
    lengths = windows[0, 2:] - windows[0, :2]
    corners = np.argwhere(np.ones(p.photo.size - lengths + 1))
    possible, held = (
        shared_area(heads, x) / area(heads)[:, None]
        for x in (np.hstack([corners, corners + lengths]), windows)
    )
    is_avoidable = ((possible == 1).any(axis=0) & np.isin(possible, (0, 1)).all(axis=0)).any()
    return held[: len(held) * is_avoidable]


def _mask_kept(p: sos_tf.Prediction, mask: np.ndarray, aspect: float) -> np.ndarray:
    """[1, methods]; no row for an empty mask."""
    windows = [method(p, aspect) for method in _METHODS.values()]
    kept = [mask[top:bottom, left:right].sum() for left, top, right, bottom in windows]
    return np.array([kept])[: int(mask.any())] / max(mask.sum(), 1)


_OF_HEADS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Heads cut through": lambda held: (held > _SLACK) & (held < 1 - _SLACK),
    "Heads kept whole": lambda held: held >= 1 - _SLACK,
}
_OF_MASKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Mean share of the true mask kept": np.asarray
}


def main() -> None:
    """Prints a row for each shape."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("masks", "heads"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="glance")
    parser.add_argument("--every", type=int, default=1, help="take every Nth photo")
    chosen = parser.parse_args()
    model = sos_tf.load(chosen.model)
    items, is_heads = list_folder(chosen.folder), chosen.measure == "heads"
    items = [x for x in items if not is_heads or (x.heads and is_crop_test(x.name))]
    measure: Callable[[sos_tf.Prediction, np.ndarray, float], np.ndarray]
    results = []
    for item in items[:: chosen.every]:
        p = model.predict(item.image)
        if is_heads and item.heads:
            measure, truth = _heads_held, item.heads.pixel_boxes(p.photo.size)
        else:
            measure, truth = _mask_kept, item.read_mask(p.photo.size)
        results.append([measure(p, truth, aspect) for aspect in _ASPECTS.values()])
    for title, figure in (_OF_HEADS if is_heads else _OF_MASKS).items():
        table(title, "Shape", "Heads" if is_heads else "Photos", *_METHODS)
        for name, parts in zip(_ASPECTS, zip(*results, strict=True), strict=True):
            rows = figure(np.concatenate(parts))
            row(name, len(rows), *(f"{share:.1%}" for share in rows.mean(axis=0)))


if __name__ == "__main__":
    main()
