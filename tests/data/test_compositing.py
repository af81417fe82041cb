import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sos_tf.core.geometry import blobs
from sos_tf.data import compositing
from sos_tf.data.layouts import STYLES, draw_layouts, likely_layouts

BLACK = np.zeros((20, 30, 3), np.uint8)


def pasted(cutouts, seed, style="paper", size=(256, 256)):
    return compositing.composite(BLACK, cutouts, np.random.default_rng(seed), STYLES[style], size)


def white(height, width):
    return np.full((height, width, 4), 255, np.uint8)


@given(st.integers(1, 4), st.integers(20, 600), st.integers(20, 90), st.integers(0, 10**6))
def test_labels_describe_the_picture(count, height, width, seed):
    image, mask, ids = pasted([white(height, width)] * count, seed, size=(256, 230))
    boxes = compositing.visible_boxes(ids, count)
    assert image.shape == (230, 256, 3)
    np.testing.assert_array_equal(image[..., 0], mask)
    assert np.mean((ids > 0) != (mask > 127)) < 0.002
    outer = np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])
    found = blobs(mask > 127, min_share=0)
    np.testing.assert_allclose(outer, [*found[:, :2].min(0), *found[:, 2:].max(0)], atol=0.01)
    # Each copy shows at least half of the smallest area that it can have.
    smallest = (0.4 * 0.85) ** 2 * min(height, width) / max(height, width)
    assert all(np.mean(ids == number + 1) >= 0.49 * smallest for number in range(count))


@given(st.integers(0, 10**6))
def test_a_copy_lies_where_its_layout_says_and_hidden_colours_stay_hidden(seed):
    cutout = white(60, 80)
    cutout[:, :40] = (255, 0, 0, 0)
    cutout[:30] = (255, 0, 0, 0)
    image, mask, _ = pasted([cutout], seed)
    layouts = likely_layouts([cutout], np.random.default_rng(seed), STYLES["paper"])
    rows, columns = np.nonzero(mask > 127)
    np.testing.assert_array_equal(image[..., 0], image[..., 1])
    if not (mask[[0, -1]].any() or mask[:, [0, -1]].any()):
        size, centre, turn = next(layouts)
        found = complex(columns.mean() + 0.5, rows.mean() + 0.5)
        assert abs(found - 256 * (centre + turn * size / 4)[0]) < 0.5


def test_layouts_span_the_papers_ranges():
    layout = draw_layouts(np.full(2, 1 + 1j), np.random.default_rng(0), STYLES["paper"], 20000)
    widths, heights = layout.size.real, layout.size.imag
    np.testing.assert_allclose([heights.min(), heights.max()], [0.4 * 0.85, 0.8 * 1.15], atol=0.01)
    assert (heights[:, 0] / heights[:, 1]).max() == pytest.approx(1.15 / 0.85, abs=0.01)
    assert np.abs(np.angle(layout.turn, deg=True)).max() == pytest.approx(10, abs=0.01)
    assert (widths < 0).mean() == pytest.approx(0.5, abs=0.02)
    np.testing.assert_array_equal(np.abs(widths), heights)


@given(st.integers(2, 4), st.integers(0, 10**6))
def test_a_huddle_is_one_blob_of_several_objects(count, seed):
    style, rng = dataclasses.replace(STYLES["varied"], huddles=1), np.random.default_rng(seed)
    _, mask, ids = compositing.composite(BLACK, [white(60, 40)] * count, rng, style, (96, 96))
    assert len(blobs(mask > 127)) == 1
    assert len(np.unique(ids[ids > 0])) == count


@pytest.mark.parametrize("style", STYLES)
def test_the_seed_decides_the_picture(style):
    first, again, other = (pasted([white(40, 60)] * 2, seed, style).image for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert np.any(first != other)


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2)])
def test_any_cutout_can_be_pasted(shape):
    assert pasted([white(*shape)] * 4, 0, "varied", (32, 32)).image.shape == (32, 32, 3)
