"""Clicks to an IoU of .90, and the IoU from a box, beside the published SAM 2.1-tiny at 512 px.

python -m benchmarks.clicks PHOTO_FOLDER MASK_FOLDER [--every=N]

Each click goes to the deepest point of the largest error, up to 20. Ours start from the automatic
mask of glance_fine, and the published model's from nothing. That model gives its single-mask
output, takes its last logits as the mask prompt, and has int8 weights like ours. A level of 128 in
a true mask is ignored.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage, stats

import sos_tf
from benchmarks.timing import row, table
from sos_tf.core.locations import OUTLINE
from sos_tf.core.prompts import DROP, KEEP, PRIOR_SIDE, Prompt
from sos_tf.core.restoring import resized
from sos_tf.runtimes.litert import Interpreters
from sos_tf.selecting.outline import Outliner

_GOAL, _MOST = 0.9, 20


def _published(cache: Path) -> Interpreters:
    """The outline model before training, with the stages that it adds turned off."""
    if not cache.exists():
        from sos_tf.exporting.bundle import outline_tflite
        from sos_tf.models.networks import Architecture

        network = (architecture := Architecture.of(OUTLINE)).build()
        architecture.load_pretrained(network)
        heads = network.get_layer("heads")
        heads.get_layer("blend").set_weights([np.array([[1], [0]], "f")])
        for layer in map(heads.get_layer, ("middle_change", "fine_change")):
            layer.set_weights([0 * array for array in layer.get_weights()])
        cache.write_bytes(outline_tflite(network))
    return Interpreters(cache.read_bytes())


def _iou(mask: np.ndarray, truth: np.ndarray) -> float:
    return float((mask & (truth == 255)).sum() / ((mask & (truth == 0)) | (truth == 255)).sum())


def _clicks(
    mask: np.ndarray, truth: np.ndarray, click: Callable[[int, int, int], np.ndarray]
) -> int:
    for number in range(_MOST):
        if _iou(mask, truth) >= _GOAL:
            return number
        errors = np.pad([mask & (truth == 0), ~mask & (truth == 255)], [(0, 0), (1, 1), (1, 1)])
        depths = np.stack([ndimage.distance_transform_edt(x)[1:-1, 1:-1] for x in errors])
        is_missing, y, x = map(int, np.unravel_index(depths.argmax(), depths.shape))
        mask = click(x, y, KEEP if is_missing else DROP)
    return _MOST


def _ours(p: sos_tf.Prediction, truth: np.ndarray, box: np.ndarray) -> tuple[float, ...]:
    def mask(of: sos_tf.Prediction) -> np.ndarray:
        assert of.selection is not None
        return of.selection.mask(p.photo.size) > 0.5

    def click(x: int, y: int, label: int) -> np.ndarray:
        nonlocal p
        p = p.select(keep=[(x, y)]) if label == KEEP else p.select(drop=[(x, y)])
        return mask(p)

    boxed = p.select(box=box.tolist())
    return _clicks(mask(p), truth, click), _iou(mask(boxed), truth), boxed.quality or 0


def _theirs(
    network: Interpreters, p: sos_tf.Prediction, truth: np.ndarray, box: np.ndarray
) -> tuple[float, ...]:
    encoding, size = Outliner(p.photo).encoding, p.photo.size
    prompt, prior = Prompt(), np.zeros((PRIOR_SIDE, PRIOR_SIDE), "f")

    def logits(prompt: Prompt, prior: np.ndarray) -> np.ndarray:
        inputs = encoding | {"points": prompt.points()[None], "prior": prior[None]}
        return np.asarray(network.run(inputs, 1, "decode")["logits"][0])

    def click(x: int, y: int, label: int) -> np.ndarray:
        nonlocal prompt, prior
        prompt = Prompt(None, (*prompt.clicks, ((x + 0.5) / size[0], (y + 0.5) / size[1], label)))
        drawn = logits(prompt, prior)
        prior = resized(drawn, prior.shape)
        return resized(drawn, size) > 0

    boxed = resized(logits(Prompt(tuple(box / np.tile(size, 2))), prior), size) > 0
    return _clicks(np.zeros_like(boxed), truth, click), _iou(boxed, truth)


def main() -> None:
    """Prints the means, and how well `quality` ranks the masks from a box."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("masks", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take every Nth photo")
    parser.add_argument("--published", type=Path, default=Path("published.tflite"), help="a cache")
    chosen = parser.parse_args()
    model, published = sos_tf.load("glance_fine", threads=1), _published(chosen.published)
    results = []
    for photo in sorted(chosen.photos.iterdir())[:: chosen.every]:
        levels = np.asarray(Image.open(next(chosen.masks.glob(f"{photo.stem}.*"))).convert("L"))
        truth = np.where(levels == 128, 128, 255 * (levels > 0))
        p, box = model.predict(photo), np.array(Image.fromarray(truth == 255).getbbox())
        results.append((*_theirs(published, p, truth, box), *_ours(p, truth, box)))
    their_clicks, their_iou, clicks, iou, quality = np.transpose(results)
    table(f"{len(results)} objects", "Model", "Clicks to .90", "IoU from a box")
    row("SAM 2.1-tiny", f"{their_clicks.mean():.2f}", f"{their_iou.mean():.3f}")
    row("Ours", f"{clicks.mean():.2f}", f"{iou.mean():.3f}")
    print(f"\nSpearman's rho of quality and IoU: {stats.spearmanr(quality, iou).statistic:.2f}")


if __name__ == "__main__":
    main()
