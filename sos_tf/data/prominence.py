"""Which of a photo's annotated objects people would count, judged from the boxes alone.

A logistic model gives each object its chance of being salient. Taken as independent, the chances
give a distribution of the count, so the model is fitted to people's counts with no other label.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from sos_tf.core.geometry import shared_area
from sos_tf.core.objects import Objects
from sos_tf.core.outputs import MANY

_CONSIDERED = 12  # The largest objects of a photo.
_ALIVE = "person bird cat cow dog horse sheep elephant bear zebra giraffe"
_FURNITURE = (
    "chair diningtable pottedplant sofa couch tvmonitor tv bench bed oven sink refrigerator"
)
# From `fit`, on the VOC photos of the SOS subset's training split, less the first fold in five.
WEIGHTS = {
    "constant": 3.14,
    "log_area": 0.35,
    "log_share_of_largest": 1.64,
    "off_centre_x": -2.62,
    "off_centre_y": -7.3,
    "cut_by_one_side": -0.19,
    "covered": -1.38,
    "person": -0.35,
    "alive": 4.28,
    "furniture": -3.83,
    "log_objects": -0.77,
}


def _cues(objects: Objects) -> np.ndarray:
    """[objects, weights], in the order of WEIGHTS."""
    boxes, areas = objects.boxes, objects.areas + 1e-4
    names = [name.replace(" ", "") for name in objects.categories] or [""] * len(objects)
    furniture = np.isin(names, _FURNITURE.split())
    largest = np.max(areas / np.where(furniture, 4, 1))
    may_cover = (areas > areas[:, None]) & ~furniture
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    cues = {
        "constant": 1,
        "log_area": np.log(areas),
        "log_share_of_largest": np.log(np.minimum(areas / largest, 1)),
        "off_centre_x": np.abs(centres[:, 0] - 0.5),
        "off_centre_y": np.abs(centres[:, 1] - 0.5),
        "cut_by_one_side": (boxes[:, 0] < 0.01) != (boxes[:, 2] > 0.99),
        "covered": np.max(shared_area(boxes, boxes) * may_cover, axis=1) / areas,
        "person": np.isin(names, "person"),
        "alive": np.isin(names, _ALIVE.split()),
        "furniture": furniture,
        "log_objects": np.log(len(objects)),
    }
    return np.column_stack([np.broadcast_to(cues[name], len(objects)) for name in WEIGHTS])


def ranked(objects: Objects) -> Objects:
    """One or more objects, likeliest first, each scored with its chance of being salient."""
    objects = objects.largest_first()[:_CONSIDERED]
    chances = special.expit(_cues(objects) @ list(WEIGHTS.values()))
    return dataclasses.replace(objects, scores=chances)[np.argsort(-chances, kind="stable")]


def count_scores(chances: np.ndarray) -> np.ndarray:
    """[..., 5] probabilities of 0, 1, 2, 3 and 4 or more, from [..., objects] chances.

    >>> count_scores(np.array([0.5, 1.0])).tolist()
    [0.0, 0.5, 0.5, 0.0, 0.0]
    """
    one_more = np.eye(MANY + 1)[np.minimum(np.arange(MANY + 1) + 1, MANY)]
    scores = np.eye(MANY + 1)[0]
    for chance in np.moveaxis(chances, -1, 0)[..., None]:
        scores = (1 - chance) * scores + chance * (scores @ one_more)
    return scores


def fit(photos: Sequence[Objects], counts: Sequence[int]) -> dict[str, float]:
    """The weights under which people's counts are likeliest, allowing for a few slips."""
    cues = np.zeros((len(photos), _CONSIDERED, len(WEIGHTS)))
    for row, objects in zip(cues, photos, strict=True):
        row[: len(objects)] = _cues(objects.largest_first()[:_CONSIDERED])

    def cost(weights: np.ndarray) -> float:
        scores = count_scores(special.expit(cues @ weights) * cues[..., 0])  # 0 for padding.
        likelihoods = scores[np.arange(len(photos)), counts]
        return float(0.05 * weights @ weights - np.log(likelihoods + 0.005).sum())

    best = optimize.minimize(cost, np.zeros(len(WEIGHTS))).x
    return dict(zip(WEIGHTS, best.round(2).tolist(), strict=True))
