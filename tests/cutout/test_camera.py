import numpy as np
import pytest
from hypothesis import given, settings, strategies

from sos_tf.core.objects import Objects
from sos_tf.core.selection import Selection
from sos_tf.cutout import camera_path
from sos_tf.cutout.camera import Moment, camera_windows, window_size

SIZE = 1120, 560
NOISE = np.random.default_rng(0).normal(size=1000)


def moments(boxes, cuts=()):
    """For every fifth frame. Each has a list of boxes in pixels."""
    found = []
    for number, own in enumerate(boxes):
        objects, subject = Objects.from_pixels(own, SIZE), np.zeros((112, 112), np.float32)
        for left, top, right, bottom in objects.pixel_boxes((112, 112)):
            subject[top:bottom, left:right] = 1
        first = 5 * number - 4 * (number in cuts)
        found.append(Moment.of(first, number in (0, *cuts), Selection(subject, objects)))
    return found


def corners(boxes, cuts=(), window=(315, 560), size=SIZE):
    found = moments(boxes, cuts)
    return camera_windows(found, np.arange(found[-1].number + 1) / 25, size, window)[:, :2]


def person(x):
    return x - 60, 100, x + 60, 500


def test_it_holds_still_while_the_subject_sways_or_is_missed():
    boxes = [[person(300 + 15 * x)] if n % 7 else [] for n, x in enumerate(NOISE[:30])]
    assert np.ptp(corners(boxes), axis=0).tolist() == [0, 0]


def test_it_pans_smoothly_and_sets_off_before_the_subject_would_leave(monkeypatch):
    monkeypatch.setattr(camera_path, "_CHUNK", 24)  # The pan spans two programs.
    places = np.interp(np.arange(40), [10, 25], [200, 900])
    lefts = corners([[person(x)] for x in places])[:, 0]
    assert (np.abs(lefts[::5] + 157 - places) < 157 - 55).all()
    assert np.abs(np.diff(lefts, 2)).max() <= 2
    assert np.ptp(lefts[:15]) == np.ptp(lefts[-15:]) == 0 <= np.diff(lefts).min()


def test_it_jumps_only_at_a_cut_and_centres_an_empty_shot():
    lefts = corners([[person(200)]] * 5 + [[person(900)]] * 5 + [[]] * 3, cuts=(5, 10))[:, 0]
    assert np.flatnonzero(np.diff(lefts)).tolist() == [20, 45]
    assert lefts[[0, 21, -1]] == pytest.approx([42, 742, 402], abs=6)


def test_it_stays_with_one_of_two_people():
    boxes = [[(100, 100 + 20 * x, 220, 500), (900, 100 - 20 * x, 1020, 500)] for x in NOISE[:30]]
    (left,) = set(corners(boxes)[:, 0].tolist())
    assert left <= 100 or 1020 - 315 <= left <= 900


def test_it_keeps_a_head_rather_than_more_of_the_body():
    tops = corners([[(400, 60, 700, 560)]] * 4, window=(1120, 200))[:, 1]
    assert 30 <= tops.min() <= tops.max() <= 60


def test_one_window_suits_the_whole_clip():
    found = moments([[(500, 200, 600, 300)], [], [(100, 200, 900, 400)]])
    assert window_size(found, SIZE, 1, None, False) == (560, 560)
    assert window_size(found[:2], SIZE, 1, 0.5, False) == (200, 200)
    assert min(window_size(found, SIZE, 1, None, True)) >= 800


@settings(max_examples=15)
@given(
    strategies.lists(
        strategies.tuples(strategies.integers(0, 1120), strategies.floats(1e-3, 1e6)),
        min_size=1,
        max_size=5,
    ),
    strategies.tuples(strategies.integers(1, 1120), strategies.integers(1, 560)),
)
def test_windows_lie_in_the_frame_whatever_the_clock(frames, window):
    places, gaps = zip(*frames, strict=True)
    found = [x._replace(number=n) for n, x in enumerate(moments([[person(x)] for x in places]))]
    windows = camera_windows(found, np.cumsum(gaps), SIZE, window)
    assert (windows[:, 2:] - windows[:, :2] == window).all()
    assert (windows >= 0).all() and (windows[:, 2:] <= SIZE).all()


def test_it_stays_with_a_head_that_is_seen_low_on_the_subject():
    head_map = np.zeros((56, 56), np.float32)
    head_map[45:50, 26:30] = 1
    subject = Selection((moments([[person(560)]])[0].ids > 0).astype(np.float32))
    found = [Moment.of(n, not n, subject, head_map) for n in range(3)]
    _, top, _, bottom = camera_windows(found, np.arange(3) / 25, SIZE, (1120, 200))[0]
    assert top <= 450 and bottom >= 500
