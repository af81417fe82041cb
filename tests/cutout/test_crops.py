import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sos_tf.cutout.crops import best_crop
from tests.support import predicted

cells, lengths = st.integers(0, 15), st.integers(1, 3000)


@given(lengths, lengths, st.floats(0.01, 100), cells, cells, st.none() | st.floats(0, 2))
def test_a_crop_is_inside_the_photo_and_has_its_shape(width, height, aspect, row, column, margin):
    subject = np.zeros((16, 16), np.float32)
    subject[row : row + 3, column : column + 5] = 1
    left, top, right, bottom = best_crop(subject, (width, height), aspect, margin)
    assert 0 <= left < right <= width
    assert 0 <= top < bottom <= height
    assert abs((right - left) - aspect * (bottom - top)) <= 1 + aspect


def test_a_crop_keeps_the_objects_or_else_the_centre():
    subject = np.zeros((10, 30), np.float32)
    assert best_crop(subject, (300, 100), 1, margin=0.1) == (100, 0, 200, 100)
    subject[4:6, 20:22] = subject[4:6, 26:28] = 1
    assert best_crop(subject, (300, 100), 1) == (190, 0, 290, 100)
    assert best_crop(subject, (300, 100), 2, margin=0.125) == (190, 25, 290, 75)


def figure(left, top, height, shape=(300, 200)):
    """A standing person with a head of 20 by 24 pixels, who is widest at the hips."""
    mask = np.zeros(shape, bool)
    mask[top : top + 24, left + 20 : left + 40] = True
    mask[top + 24 : top + height, left + 10 : left + 50] = True
    mask[top + height // 2 : top + height, left : left + 60] = True
    return mask


def window_on(masks, aspect, **options):
    return predicted(np.zeros(masks[0].shape, np.uint8), masks).crop_box(aspect, **options)


@pytest.mark.parametrize("aspect", [1, 16 / 9, 3])
def test_a_person_who_does_not_fit_loses_the_feet_and_has_headroom(aspect):
    assert 30 <= window_on([figure(70, 40, 250)], aspect)[1] < 40


def test_the_heads_of_a_tall_and_a_short_person_both_stay():
    _, top, _, bottom = window_on([figure(20, 20, 270), figure(120, 90, 200)], 16 / 9)
    assert top <= 20 and bottom >= 90 + 24


def test_a_riders_head_counts_for_more_than_the_larger_horse():
    horse = np.zeros((300, 200), bool)
    horse[150:290, 10:190] = True
    assert window_on([horse, figure(70, 20, 130)], 16 / 9)[1] < 20


def test_a_ball_has_no_head_and_is_centred():
    rows, columns = np.indices((200, 200))
    assert window_on([np.hypot(rows - 99.5, columns - 99.5) < 90], 2) == (0, 50, 200, 150)


def test_a_lying_animal_keeps_its_raised_head():
    animal = np.zeros((100, 300), bool)
    animal[50:95, 20:230] = animal[15:70, 230:270] = True
    left, _, right, _ = window_on([animal], 1)
    assert left <= 230 and right >= 270


@given(lengths, lengths, st.floats(0.05, 20), cells, cells, st.none() | st.floats(0, 2))
def test_a_padded_crop_holds_the_whole_subject(width, height, aspect, row, column, margin):
    subject = np.zeros((16, 16), np.float32)
    subject[row : row + 9, column : column + 5] = 1
    left, top, right, bottom = best_crop(subject, (width, height), aspect, margin, pad=True)
    assert left - 1 <= column / 16 * width and min(column + 5, 16) / 16 * width <= right + 1
    assert top - 1 <= row / 16 * height and min(row + 9, 16) / 16 * height <= bottom + 1
    assert abs((right - left) - aspect * (bottom - top)) <= 1 + aspect


def test_a_subject_that_fits_is_not_padded():
    person = [figure(70, 40, 100)]
    assert window_on(person, 1, pad=True) == window_on(person, 1)
