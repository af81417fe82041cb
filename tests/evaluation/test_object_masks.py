import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from sos_tf.evaluation.object_masks import MaskAp

SIDE = 12


def rectangle(corners):
    mask = np.zeros((SIDE, SIDE), bool)
    left, top, width, height = np.clip(corners, (0, 0, 1, 1), SIDE - 1)
    mask[top : top + height, left : left + width] = True
    return mask


def as_coco(photos, entries):
    coco = COCO()
    coco.dataset = {"images": [{"id": n} for n in range(photos)], "categories": [{"id": 1}]}
    coco.dataset["annotations"] = [
        {"id": number, "image_id": photo, "category_id": 1, "area": mask.sum(), **more}
        | {"segmentation": coco_masks.encode(np.asfortranarray(mask, np.uint8))}
        for number, (photo, mask, more) in enumerate(entries, 1)
    ]
    for image in coco.dataset["images"]:
        image.update(width=SIDE, height=SIDE)
    coco.createIndex()
    return coco


@given(st.integers(0, 10**6), st.integers(1, 6))
def test_mask_ap_is_that_of_pycocotools(seed, photos):
    """True objects overlap, found ones are a little off, scores tie, and some photos are empty."""
    rng, metric, truths, found = np.random.default_rng(seed), MaskAp(), [], []
    for photo in range(photos):
        places = rng.integers((0, 0, 2, 2), 8, (rng.integers(photo == 0, 5), 4))
        is_crowd = (rng.random(len(places)) < 0.25) & (np.arange(len(places)) > 0)
        guesses = [*places, *rng.integers(8, size=(rng.integers(3), 4))][rng.integers(2) :]
        ids = np.zeros((SIDE, SIDE), int)
        for number in rng.permutation(len(guesses)):
            ids[rectangle(guesses[number] + rng.choice([-1, 0, 0, 0, 1], 4))] = number + 1
        scores = np.sort(rng.integers(1, 6, len(guesses)) / 5)[::-1]
        masks = np.reshape([rectangle(place) for place in places], (-1, SIDE, SIDE)).astype(bool)
        metric.add(ids, scores, masks[~is_crowd], masks[is_crowd])
        truths += [(photo, x, {"iscrowd": int(c)}) for x, c in zip(masks, is_crowd, strict=True)]
        found += [(photo, ids == n, {"score": score}) for n, score in enumerate(scores, 1)]
    theirs = COCOeval(as_coco(photos, truths), as_coco(photos, found), "segm")
    theirs.params.iouThrs = np.array([0.5, 0.75])
    theirs.evaluate()
    theirs.accumulate()
    expected = theirs.eval["precision"][:, :, 0, 0, -1].mean(axis=1)
    assert [metric.result()[name] for name in ("ap50", "ap75")] == pytest.approx(expected)
