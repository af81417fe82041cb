import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sos_tf.core.geometry import area, shared_area
from sos_tf.cutout.crops import best_crop
from sos_tf.cutout.heads import head_boxes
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


def with_heads(masks, heads, count=None):
    """A prediction whose head map shows these boxes, in pixels."""
    p = predicted(np.zeros(masks[0].shape, np.uint8), masks, count)
    p.outputs["head_map"] = np.zeros(masks[0].shape, np.float32)
    for left, top, right, bottom in heads:
        p.outputs["head_map"][top:bottom, left:right] = 0.9
    return p


def held(heads, window):
    return shared_area(np.array(heads), np.array([window]))[:, 0] / area(np.array(heads))


@given(st.integers(0, 10**6), st.sampled_from([16 / 9, 3]), st.booleans())
def test_a_head_is_kept_whole_or_left_out_where_that_can_be(seed, aspect, is_merged):
    tops = np.random.default_rng(seed).integers(0, 150, 3)
    people = [figure(70 * n, top, 140) for n, top in enumerate(tops)]
    heads = [(70 * n + 20, top, 70 * n + 40, top + 24) for n, top in enumerate(tops)]
    window = with_heads([np.any(people, 0)] if is_merged else people, heads).crop_box(aspect)
    height = window[3] - window[1]
    roomy = np.add(heads, (0, -4, 0, 4))
    others = np.arange(300 - height)[:, None] * (0, 1, 0, 1) + (0, 0, 200, height)
    others = shared_area(others, roomy) / area(roomy)
    assert held(heads, window).max() == 1
    if (np.isin(others, (0, 1)).all(axis=1) & others.any(axis=1)).any():
        assert set(held(heads, window)) <= {0, 1}


def test_a_head_that_is_seen_counts_and_not_the_top():
    handstand, head = figure(70, 20, 260)[::-1], (90, 256, 110, 280)
    assert held([head], with_heads([handstand], [head]).crop_box(3)) == 1
    assert with_heads([handstand], []).crop_box(3) == window_on([handstand], 3)


def test_a_bystanders_head_is_not_cut_and_the_subject_stays_whole():
    person, heads = figure(70, 120, 80), [(90, 120, 110, 144), (10, 55, 18, 65)]
    assert 0 < held(heads, window_on([person], 1))[1] < 1
    window = with_heads([person], heads).crop_box(1)
    assert held(heads, window)[1] in (0, 1) and window[1] <= 120 and window[3] >= 200


def test_a_head_that_is_larger_than_the_window_keeps_its_face():
    _, top, _, bottom = with_heads([figure(70, 20, 270)], [(20, 20, 180, 220)]).crop_box(3)
    assert top < 110 and bottom > 150


def test_heads_are_the_sure_blobs_of_the_map():
    head_map = np.zeros((10, 20), np.float32)
    head_map[:3, :4], head_map[1:9, 6:8], head_map[5:7, :4] = 0.9, 0.8, 0.5
    assert head_boxes(head_map).pixel_boxes((20, 10)).tolist() == [[0, 0, 4, 3], [6, 1, 8, 9]]


def test_the_focus_is_on_the_heads_or_else_the_object_or_the_middle():
    person = figure(20, 30, 240)
    assert with_heads([person], [(40, 150, 60, 180)]).focus == pytest.approx((0.25, 0.55))
    pair = [(20, 30, 40, 60), (60, 30, 80, 60)]
    assert with_heads([np.ones_like(person)], pair).focus == pytest.approx((0.25, 0.15))
    assert with_heads([person], []).focus == pytest.approx((0.25, 0.55), abs=0.02)
    assert with_heads([person], [], count=0).focus == (0.5, 0.5)
    top = predicted(np.zeros(person.shape, np.uint8), [person]).focus
    assert top == pytest.approx((0.25, 0.18), abs=0.02)


def test_heads_that_touch_side_by_side_are_told_apart():
    rows, columns = np.indices((40, 40))
    discs = [np.hypot(columns - x, rows - y) < 8 for x, y in ((10, 10), (24, 11))]
    boxes = head_boxes(np.float32(np.any(discs, axis=0))).pixel_boxes((40, 40))
    np.testing.assert_allclose(boxes, [[3, 3, 18, 18], [17, 4, 32, 19]], atol=2)
