import itertools
import types
import weakref
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from sos_tf import ImageError, UsageError
from sos_tf.images import Photo
from sos_tf.images.clips import Frame
from sos_tf.model import Model
from sos_tf.selecting.outline import Outliner
from sos_tf.selecting.tracking.steps import steps_of
from tests.scenes import BLUE, RED, SIZE, Discs, disc, disc_model, overlap, scene
from tests.support import PERSON


def steps(frames, interval=0):
    timed = (Frame(Photo(x), Fraction(n, 10), Fraction(1, 10)) for n, x in enumerate(frames))
    return list(steps_of(timed, interval))


def masks(predictions):
    return [p.selection.mask(SIZE) > 0.5 for p in predictions]


@pytest.mark.parametrize("pan", [2, 40])
def test_the_flow_finds_a_pan_whatever_the_exposure(pan):
    _, step = steps([scene([]), scene([], pan=pan) // 4 * 3])
    assert np.median(step.back.flow, axis=(1, 2)) == pytest.approx([0, pan * 0.8], abs=0.2)


def test_thinned_steps_add_up_their_flows_and_have_both_sides_of_a_cut():
    found = steps([scene([], seed=n // 6, pan=2 * n) for n in range(9)], interval=0.29)
    assert [(x.number, bool(x.back)) for x in found] == [(0, 0), (3, 1), (5, 1), (6, 0), (8, 1)]
    assert np.median(found[1].forth.flow[1]) == pytest.approx(-6 * 0.8, abs=0.3)


def test_nothing_flickers_in_or_out_and_a_cut_starts_afresh():
    def fickle(number, found):
        return found if number in (0, 6) else [] if number == 4 else found[:1]

    places = [(30 + 3 * n, 48) for n in range(12)] + [(130, 70)] * 3
    frames = [scene([(*x, RED), (130, 20, BLUE)], seed=n // 12) for n, x in enumerate(places)]
    predictions = list(disc_model(fickle).predict_video(iter(frames), rate=10))
    assert [p.count for p in predictions] == [1] * 15
    assert min(overlap(x, disc(*y)) for x, y in zip(masks(predictions), places, strict=True)) > 0.75
    assert np.array_equal(predictions[7].photo.rgb(), frames[7])


@pytest.mark.parametrize(("popping", "calls"), [(99, 4), (8, 7)])
def test_a_cut_out_skips_the_frames_that_the_flow_foresees(popping, calls):
    shown = [
        [(80 - 3 * n, 60, RED)] + [(160 - 3 * n, 25, BLUE)] * (n >= popping) for n in range(19)
    ]
    tick = Fraction(1, 30)
    frames = [Frame(Photo(scene(x, pan=3 * n)), n * tick, tick) for n, x in enumerate(shown)]
    clip, network = types.SimpleNamespace(size=SIZE, frames=lambda *_: iter(frames)), Discs()
    found = masks(p for _, p in Model([network], threads=1).tracker().for_masks(clip))
    assert network.calls == calls
    wanted = [np.any([disc(x, y) for x, y, _ in discs], axis=0) for discs in shown]
    assert min(map(overlap, found, wanted, strict=True)) > 0.8


def test_objects_keep_their_order_when_the_network_swaps_them():
    frames = [scene([(30 + 8 * n, 25, RED), (130 - 8 * n, 70, BLUE)]) for n in range(12)]
    model = disc_model(lambda number, found: found[:: (-1) ** number])
    tops = [[box.ymin < 30 for box in p.boxes] for p in model.predict_video(frames, rate=10)]
    assert tops == [[True, False]] * 12


def test_objects_are_known_again_after_one_has_hidden_the_other():
    frames = [scene([(80, 48, BLUE), (30 + 10 * n, 48, RED)]) for n in range(11)]
    first, *_, last = disc_model().predict_video(frames, rate=10)
    assert [[box.xmin // 50 for box in p.boxes] for p in (first, last)] == [[0, 1], [2, 1]]


@pytest.mark.parametrize(("others", "kept"), [(1, 2), (3, 1)])
def test_only_in_a_crowd_is_whoever_moves_preferred(others, kept):
    standing = [(30 + 50 * n, 20, BLUE) for n in range(others)]
    frames = [scene([(30 + 4 * n, 70, RED), *standing]) for n in range(8)]
    *_, last = disc_model().predict_video(frames, rate=10)
    assert last.count == kept
    assert masks([last])[0][70, 58]


def test_an_empty_clip_has_no_subject_and_frames_may_change_size():
    frames = [np.zeros((1, 1, 3), np.uint8), scene([]), scene([]), Image.new("L", (300, 2))]
    found = [(p.count, p.mask.any(), p.width) for p in disc_model().predict_video(frames)]
    assert found == [(0, False, width) for width in (1, 160, 160, 300)]


@pytest.mark.parametrize(("look_ahead", "most"), [(0, 3), (0.4, 12)])
def test_an_endless_stream_is_read_lazily_and_let_go(look_ahead, most):
    read, frame = itertools.count(), scene([(80, 48, RED)])
    stream = disc_model().predict_video((frame for _ in read), rate=10, look_ahead=look_ahead)
    photos = [weakref.ref(p.photo) for p in itertools.islice(stream, 12)]
    assert next(read) - 12 < most
    assert not any(photo() for photo in photos[:6])


@pytest.mark.parametrize("speed", [6, 22])
def test_a_picked_thing_is_followed_lost_and_found_again_by_its_colours(speed, monkeypatch):
    def draw(outliner, prompt, mask=None):
        """The coloured pixels in the box."""
        pixels = np.asarray(outliner._photo.rgb((512, 512)), int)
        left, top, right, bottom = np.int_(np.multiply(prompt.box, 512))
        logits = np.full((512, 512), -9, np.float32)
        logits[top:bottom, left:right] = np.ptp(pixels, axis=2)[top:bottom, left:right] / 10 - 8
        return logits, 0.95

    monkeypatch.setattr(Outliner, "draw", draw)
    frames = [scene([(30, 25, RED), (120 - speed * n, 70, BLUE)]) for n in range(4)]
    frames += [scene([(100, 70, RED)], seed=1)] * 2 + [scene([(30, 70, RED), (130, 25, BLUE)], 2)]
    found = masks(disc_model().predict_video(frames, box=(100, 50, 140, 90)))
    wanted = [disc(120 - speed * n, 70) for n in range(4)] + [disc(130, 25)]
    assert min(map(overlap, found[:4] + found[6:], wanted, strict=True)) > 0.8
    assert not np.any(found[4:6])


def test_the_outline_model_follows_a_box(glance):
    photo = Image.open(PERSON).resize((256, 256))
    frames = [photo.crop((left, 0, left + 240, 256)) for left in (0, 12)]
    first, second = glance.predict_video(frames, box=glance.predict(frames[0]).boxes[0])
    assert overlap(first.mask[:, 12:], second.mask[:, :-12]) > 0.85


def test_a_wrong_call_fails_at_once(tmp_path):
    model = disc_model()
    for clip, options in [(scene([]), {}), (3, {}), ([], {"rate": 0}), ([], {"look_ahead": -1})]:
        with pytest.raises(UsageError):
            model.predict_video(clip, **options)
    with pytest.raises(ImageError, match=r"missing\.mp4"):
        model.predict_video(tmp_path / "missing.mp4")
    assert list(model.predict_video([])) == list(model.predict_video([], keep=[(0, 0)])) == []
