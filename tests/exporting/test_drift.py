import numpy as np
import pytest

from sos_tf.exporting.drift import QUANTIZED_LIMIT, DriftError, Reference

PROPOSALS = np.float32([[0, 0, 0.5, 1, 0.9], [0.5, 0, 1, 1, 0.89], [0, 0, 0, 0, 0]])
LOGITS = np.float32([[[1, 0, -9], [0, 1, -9]]] * 2)
SOURCE = {
    "scores": np.float32([0, 0, 1, 0, 0]),
    "saliency": np.ones((8, 8), np.float32),
    "proposals": PROPOSALS,
    "object_logits": LOGITS,
    "embedding": np.float32([0.6, 0.8]),
}
DERIVED = {"count": np.array(2), "boxes": PROPOSALS[:, :4], "box_scores": PROPOSALS[:, 4]}


def check(outputs):
    reference = Reference(lambda *_: SOURCE, [None])
    return reference.check("it", lambda *_: SOURCE | outputs, QUANTIZED_LIMIT)


@pytest.mark.parametrize("name", SOURCE | DERIVED)
@pytest.mark.parametrize("value", [0, np.nan])
def test_an_output_of_zeros_or_nans_is_refused(name, value):
    with pytest.raises(DriftError):
        check(DERIVED | {name: np.full((SOURCE | DERIVED)[name].shape, value)})


def test_the_same_objects_pass_in_either_order():
    assert check(DERIVED) >= 0
    assert check({"proposals": PROPOSALS[[1, 0, 2]], "object_logits": LOGITS[..., [1, 0, 2]]}) >= 0
    with pytest.raises(DriftError, match=r"object masks by 1\.0"):
        check({"proposals": PROPOSALS[[1, 0, 2]]})
