import functools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from sos_tf.data import compositing
from sos_tf.data.compositing import STYLES
from sos_tf.geometry import blobs

CUTOUT = tf.TensorSpec((None, None, 4), tf.uint8)


@functools.cache
def traced(count, style):
    def make(cutout, seed):
        black = tf.zeros((20, 30, 3), tf.uint8)
        return compositing.composite(black, [cutout], count, seed, STYLES[style])

    return tf.function(
        make, input_signature=[CUTOUT, tf.TensorSpec([2], tf.int32)], autograph=False
    )


def white(height, width):
    return np.full((height, width, 4), 255, np.uint8)


@given(st.integers(1, 4), st.integers(20, 90), st.integers(20, 90), st.integers(0, 10**6))
def test_labels_describe_the_picture(count, height, width, seed):
    made = traced(count, "paper")(white(height, width), [seed, 0])
    image, mask, boxes = made.image.numpy(), made.mask.numpy(), made.boxes.numpy()
    assert image.shape == (256, 256, 3)
    assert boxes.shape == (count, 4)
    assert made.visible.numpy().min() >= 0.5
    assert np.abs(image[..., 0] / 255 - mask).mean() < 0.01
    outer = np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])
    found = blobs(mask > 0.5, min_share=0)
    np.testing.assert_allclose(outer, [*found[:, :2].min(0), *found[:, 2:].max(0)], atol=0.01)
    # Each copy shows at least half of the smallest area that it can have.
    assert mask.mean() >= count * 0.5 * (0.4 * 0.85) ** 2 * min(height, width) / max(height, width)


def test_layouts_span_the_papers_ranges():
    layout = compositing.draw_layouts(tf.ones((2, 2)), tf.constant([1, 2]), STYLES["paper"], 20000)
    widths, heights = layout.size[..., 0].numpy(), layout.size[..., 1].numpy()
    np.testing.assert_allclose([heights.min(), heights.max()], [0.4 * 0.85, 0.8 * 1.15], atol=0.01)
    assert (heights[:, 0] / heights[:, 1]).max() == pytest.approx(1.15 / 0.85, abs=0.01)
    assert np.degrees(np.abs(layout.angle)).max() == pytest.approx(10, abs=0.01)
    assert (widths < 0).mean() == pytest.approx(0.5, abs=0.02)
    np.testing.assert_array_equal(np.abs(widths), heights)


@pytest.mark.parametrize("style", STYLES)
def test_the_seed_decides_the_picture(style):
    first, again, other = (traced(2, style)(white(40, 60), [s, 0]).image for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert np.any(first != other)
