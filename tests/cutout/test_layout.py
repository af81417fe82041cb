"""Canvases and shadows, on shapes whose every pixel is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sos_tf import UsageError
from sos_tf.cutout.composing import Background, composed, own_alpha
from sos_tf.cutout.layout import Layout
from sos_tf.images import Photo

RED, GREEN = (200, 30, 30), (40, 160, 40)
sides = st.integers(1, 90)


def block(box=(20, 30, 60, 110), size=(200, 150)):
    image = Image.new("RGBA", size)
    image.paste(RED, box)
    return image


def laid_out(cutout, background=None, **layout):
    photo = Photo(Image.alpha_composite(Image.new("RGBA", cutout.size, GREEN), cutout))
    return composed(cutout, photo, Background(background), Layout(**layout))


@given(sides, sides, sides, sides, st.floats(0.05, 1), st.sampled_from([None, "blur"]))
def test_a_subject_is_centred_and_spans_its_share(width, height, across, down, fill, background):
    cutout, size = block((7, 3, 7 + width, 3 + height)), (5 * across, 5 * down)
    result = laid_out(cutout, background, size=size, fill=fill)
    is_subject = (np.asarray(result)[..., :3] == RED).all(axis=-1)
    assert result.size == size and is_subject.any()
    if background is None:
        low, high = np.reshape(result.getbbox(), (2, 2))
        scale = fill * min(size[0] / width, size[1] / height)
        np.testing.assert_allclose(low, size - high, atol=1)
        np.testing.assert_allclose(high - low, (width * scale, height * scale), atol=1)


def test_the_default_share_is_85_percent_and_the_canvas_is_pure_white():
    result = np.asarray(laid_out(block(), "white", size=(200, 200)))
    expected = np.full((200, 200, 3), 255)
    expected[15:185, 57:142] = RED
    np.testing.assert_array_equal(result, expected)


def test_scaling_brings_no_dark_rim():
    cutout = block()
    cutout.paste(0, (30, 50, 50, 90))
    result = np.asarray(laid_out(cutout, size=(333, 333)), int)
    assert np.abs(result[result[..., 3] > 32][:, :3] - RED).max() < 8


def test_a_blurred_background_covers_a_canvas_that_is_larger_than_the_photo():
    result = np.asarray(laid_out(block(), "blur", size=(400, 200), fill=0.3), int)
    assert np.abs(result[[0, 0, -1, -1], [0, -1, 0, -1]] - GREEN).max() <= 2


def test_a_blurred_border_is_not_drawn_out_into_streaks():
    photo, cutout = Image.new("RGB", (200, 150), "white"), block((80, 30, 120, 110))
    photo.paste("black", (0, 70, 200, 80))
    layout = Layout(size=(600, 150), fill=80 / 150)
    result = composed(cutout, Photo(photo), Background("blur"), layout)
    steps = np.abs(np.diff(np.asarray(result, int)[..., 0], axis=0)).max(axis=0)
    assert steps[50] < 5 and steps[250] > 20


@pytest.mark.parametrize("layout", [{"size": (300, 300)}, {"trim": 0}, {}])
def test_a_shadow_lies_below_fades_out_within_the_picture_and_leaves_the_subject(layout):
    result = np.asarray(laid_out(block(), shadow=True, **layout), int)
    alpha, rows = result[..., 3], np.flatnonzero((result[..., 3] == 255).any(axis=1))
    assert (result[alpha == 255][:, :3] == RED).all() and not result[alpha < 255][:, :3].any()
    column = alpha[:, round(np.flatnonzero(alpha[rows[0]] == 255).mean())]
    above, below = column[: rows[0]], column[rows[-1] + 1 :]
    assert 60 < below[0] < 128 and below.sum() > 5 * above.sum()
    assert (np.diff(below) <= 0).all()
    assert max(alpha[[0, -1]].max(), alpha[:, [0, -1]].max()) <= 2


@pytest.mark.parametrize(
    "options",
    [
        {"fill": 0.5},
        {"size": (9, 9), "trim": 0},
        *({"size": (9, 9), "fill": fill} for fill in (0, 85, np.nan)),
        *({"size": size} for size in (9, "99", (9, 0), (9.5, 9), (9, 9, 9), (10**5, 10**5))),
    ],
)
def test_a_wrong_layout(options):
    with pytest.raises(UsageError):
        Layout(**options)


def test_bars_and_round_corners_make_no_cutout():
    rounded = block((0, 0, 200, 150))
    rounded.paste(0, (0, 0, 9, 9))
    framed = [block((0, 30, 200, 110)), rounded, block((0, 0, 200, 150)), Image.new("RGBA", (9, 9))]
    trimmed = block((0, 0, 200, 150))
    trimmed.paste(0, (0, 0, 60, 60))
    can = block((60, 0, 140, 150)).rotate(1)  # It reaches both ends, and fills its box.
    are_cutouts = [own_alpha(Photo(x)) is not None for x in (*framed, block(), trimmed, can)]
    assert are_cutouts == [False] * 4 + [True] * 3
