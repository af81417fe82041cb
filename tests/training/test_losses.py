import numpy as np
import pytest

from sos_tf.models.boxes import cell_centres
from sos_tf.training.tasks import calibration, losses

SCORES = np.float32([[[0.5, 2.0], [0.0, -0.2]]])
ALL = np.ones((1, 2, 2), np.float32)


def test_weighted_smooth_l1_by_hand():
    # Errors .5, 2, 0, .2 cost .125, 1.5, 0, .02. One pixel of four is salient, so N-/N+ is 3.
    loss = losses.weighted_smooth_l1(SCORES, np.float32([[[1, 0], [0, 0]]]), ALL, beta=2)
    assert loss.numpy() == pytest.approx((1.645 + 2 * 3 * 0.125) / 4)


def test_an_empty_or_full_mask_has_no_extra_term():
    assert losses.weighted_smooth_l1(SCORES, 0 * ALL, ALL, 2).numpy() == pytest.approx(1.645 / 4)
    assert losses.weighted_smooth_l1(SCORES, ALL, ALL, 2).numpy() == pytest.approx(1.825 / 4)


@pytest.mark.parametrize("kind", ["smooth_l1", "euclidean", "cross_entropy", "cross_entropy_iou"])
def test_padding_changes_no_map_loss(kind):
    mask, margins = np.float32([[[1, 0], [1, 0]]]), [(0, 0), (0, 1), (0, 3)]
    padded = np.pad(SCORES, margins, constant_values=9), np.pad(mask, margins), np.pad(ALL, margins)
    assert losses.map_loss(kind, *padded, 1).numpy() == pytest.approx(
        losses.map_loss(kind, SCORES, mask, ALL, 1).numpy()
    )


def test_count_loss_accepts_any_allowed_count():
    allowed = np.float32([[0, 0, 1, 0, 0], [0, 1, 1, 1, 1], [1, 1, 1, 1, 1]])
    loss = losses.count_loss(np.zeros((3, 5), np.float32), allowed)
    np.testing.assert_allclose(loss, -np.log([0.2, 0.8, 1]), atol=1e-6)


def test_box_loss_prefers_each_cells_own_box():
    boxes = np.float32([[[0, 0, 0.5, 1], [0.5, 0, 1, 1], [0, 0, 0, 0]]])
    side, logits = (cell_centres(16)[:, 0] > 0.5).astype(int), np.zeros((1, 16, 1), np.float32)
    right, swapped = (
        float(losses.box_loss(boxes[:, s], logits, boxes, 1)[0]) for s in (side, 1 - side)
    )
    assert swapped - right == pytest.approx(2, abs=1e-3)  # No overlap, and two sides 0.5 off.


def test_object_loss_weighs_each_object_alike_and_skips_unknown_pixels():
    boxes = np.float32([[[0, 0, 1, 1], [0, 0, 1, 1], [0, 0, 0, 0]]])
    ids = np.zeros((1, 100, 100), np.uint8)
    ids[:, :10], ids[:, 20:] = 1, 2
    logits = np.zeros((1, 100, 100, 3), np.float32)
    logits[..., 2] = 50  # Padding takes no pixel.
    assert float(losses.object_loss(logits, boxes, ids)[0]) == pytest.approx(np.log(2), rel=0.01)
    logits[..., 1] = 20  # Right on the large object, and wrong on the small one.
    assert float(losses.object_loss(logits, boxes, ids)[0]) == pytest.approx(10, rel=0.02)
    assert float(losses.object_loss(logits, boxes, 0 * ids)[0]) == 0


def test_calibration_recovers_an_ignored_count():
    rng = np.random.default_rng(0)
    counts = np.repeat(np.arange(5), [50, 200, 50, 15, 15])
    logits = 3 * np.eye(5)[counts] + rng.normal(size=(len(counts), 5)) - [0, 0, 0, 5, 0]
    scale, biases = calibration.fit(logits, np.eye(5)[counts])
    assert np.mean(logits[counts == 3].argmax(axis=1) == 3) < 0.1
    assert np.mean((scale * logits + biases)[counts == 3].argmax(axis=1) == 3) > 0.8


def test_boxes_want_a_dark_map_outside_and_something_on_each_line_inside():
    boxes = np.float32([[[0.25, 0, 0.75, 0.5], [0, 0, 0, 0]]])  # Rows 0 to 3, columns 2 to 5.
    filled = np.full((1, 8, 8), -20, np.float32)
    filled[:, :4, 2:6] = 20

    def loss(rows, columns, logit):
        logits = filled.copy()
        logits[:, rows, columns] = logit
        return float(losses.map_within_boxes(logits, boxes)[0])

    assert loss(1, 3, -20) == pytest.approx(0, abs=1e-6)  # A hole costs nothing.
    assert loss(6, 3, 20) == pytest.approx(20 / 64)  # One of 64 pixels, outside.
    assert loss(2, slice(None), -20) == pytest.approx(0.25 * 20 / 8)  # One of eight rows.
    assert loss(slice(None), slice(2, 4), -20) == pytest.approx(0.25 * 2 * 20 / 8)
