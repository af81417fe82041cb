import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from matplotlib.path import Path
from pycocotools import mask as coco_masks

from sos_tf.jobs.polygons import joined, trace
from sos_tf.labels.segments import Polygons, Rle, area


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)), st.sampled_from([1, 3, 41]))
def test_rle_is_that_of_pycocotools(small, scale):
    mask = np.kron(small, np.ones((scale, scale), bool))
    theirs = coco_masks.encode(np.asfortranarray(mask, np.uint8))
    rle = Rle.from_coco(theirs | {"counts": theirs["counts"].decode()})
    np.testing.assert_array_equal(rle.draw(mask.shape[::-1]), mask)
    np.testing.assert_array_equal(rle.draw(small.shape[::-1]), small)
    assert coco_masks.frPyObjects(Rle.of(mask).to_coco(), *mask.shape) == theirs
    x, y, width, height = coco_masks.toBbox(theirs)
    assert np.multiply(rle.box, rle.size * 2) == pytest.approx([x, y, x + width, y + height])


@pytest.mark.parametrize("counts", [[1, 2], [13, -1], "1 2", "o" * 20])
def test_runs_that_do_not_fill_the_picture_are_refused(counts):
    with pytest.raises(ValueError, match="its RLE"):
        Rle.from_coco({"size": [3, 4], "counts": counts})


@given(st.integers(0, 10**6), st.integers(3, 9))
def test_a_polygon_holds_the_pixels_whose_centres_are_in_it(seed, corners):
    points = np.random.default_rng(seed).uniform(-0.2, 1.2, (corners, 2))
    centres = (np.argwhere(np.ones((20, 30)))[:, ::-1] + 0.5) / (30, 20)
    expected = Path(points).contains_points(centres).reshape(20, 30)
    np.testing.assert_array_equal(Polygons([points]).draw((30, 20)), expected)


@given(arrays(bool, (4, 5)))
def test_traced_polygons_give_their_mask_back_with_its_parts_and_holes(cells):
    mask = np.kron(cells, np.ones((20, 20), bool))
    parts = trace(mask)
    assert sum(map(area, parts)) == pytest.approx(mask.sum(), rel=0.1)
    for polygons in (parts, [joined(parts)] if parts else []):
        drawn = Polygons([part / (100, 80) for part in polygons]).draw((100, 80))
        assert (drawn != mask).sum() <= 0.05 * mask.sum()
        np.testing.assert_array_equal(drawn[10::20, 10::20], cells)


def test_a_single_pixel_has_a_polygon():
    (part,) = trace(np.eye(1, 3, 1, bool))
    assert Polygons([part / (3, 1)]).draw((3, 1)).tolist() == [[False, True, False]]
