import pickle

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import sos_tf
from sos_tf.core.prompts import DROP, KEEP, MAX_POINTS, Prompt
from sos_tf.selecting.outline import Outliner
from sos_tf.selecting.subject import mask_of
from tests.support import GRASS, HENS, JAGUARS


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


def middle(mask):
    depth = ndimage.distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
    return np.unravel_index(depth.argmax(), depth.shape)[::-1]


@pytest.fixture(scope="module")
def jaguars(glance):
    return glance.predict(JAGUARS)


@pytest.fixture
def encodings(monkeypatch):
    seen, encoded = [], Outliner._encoded
    monkeypatch.setattr(Outliner, "_encoded", lambda *x: seen.append(1) or encoded(*x))
    return seen


def test_a_box_picks_the_thing_in_it(jaguars):
    for each in jaguars.objects:
        picked = jaguars.select(box=each.box)
        assert (picked.count, len(picked.objects), picked.quality > 0.7) == (1, 1, True)
        assert iou(picked.mask, each.mask) > 0.75
    assert (jaguars.count, jaguars.quality) == (2, None)


def test_a_click_drops_an_object_and_another_brings_it_back(jaguars):
    first, second = jaguars.objects
    spot = middle(second.mask)
    without = jaguars.select(drop=[spot])
    assert without.mask[second.mask].mean() < 0.2 < 0.85 < without.mask[first.mask].mean()
    assert iou(without.select(keep=[spot]).mask, jaguars.mask) > 0.85


def test_calls_chain_on_one_encoding_and_survive_pickling(glance, encodings):
    p = glance.predict(HENS)
    keep, drop = (middle(each.mask) for each in p.objects[:2])
    assert p.cutout().mode == "RGBA"
    assert not encodings
    chained = pickle.loads(pickle.dumps(p.select(keep=[keep]))).select(drop=[drop])
    np.testing.assert_array_equal(chained.alpha, p.select(keep=[keep], drop=[drop]).alpha)
    np.testing.assert_array_equal(sum(each.mask for each in chained.objects), chained.mask)
    assert len(encodings) == 1


def test_the_fine_model_draws_outlines_only_for_its_masks(encodings):
    p = sos_tf.load("glance_fine").predict(JAGUARS)
    assert (p.count, len(p.boxes), p.saliency.max() > 0.5, len(p.crop_box(1))) == (2, 2, True, 4)
    assert not encodings
    assert p.mask.any()
    assert (0.8 < p.quality <= 1, len(encodings)) == (True, 1)


def test_a_photo_counted_as_empty_takes_prompts():
    photo = Image.open(GRASS).convert("RGB")
    photo.paste("red", (40, 50, 70, 80))
    model = sos_tf.load("glance_mobile")
    p = sos_tf.Prediction(None, (model.predict(photo).photo, model.predict(GRASS).outputs))
    assert (p.count, p.select(drop=[(5, 5)]).count) == (0, 0)
    for picked in (p.select(keep=[(55, 65)]), p.select(box=(35, 45, 75, 85))):
        assert picked.count == 1
        assert iou(picked.mask, (np.asarray(photo) == (255, 0, 0)).all(axis=-1)) > 0.85


def test_a_mask_of_ones_own_is_the_alpha(jaguars):
    alpha = np.zeros_like(jaguars.alpha)
    alpha[20:60, 30:90], alpha[60, 30:90] = 255, 100
    own = jaguars.select(mask=alpha)
    np.testing.assert_array_equal(own.cutout().getchannel("A"), alpha)
    assert (own.count, own.boxes[0][:4], own.quality) == (1, (30, 20, 90, 60), None)


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [
        ({"keep": (3, 4)}, "a list of"),
        ({"keep": [(1, float("nan"))]}, "two numbers"),
        ({"drop": [(5000, 4)]}, "outside"),
        ({"box": (9, 9, 9, 30)}, "holds nothing"),
        ({"box": (1, 2, 3)}, "A box is"),
        ({"mask": np.zeros((3, 3), bool)}, "height and width"),
    ],
)
def test_a_wrong_prompt_is_named(jaguars, prompt, cause):
    with pytest.raises(sos_tf.UsageError, match=cause):
        jaguars.select(**prompt)


@pytest.mark.parametrize("sureness", [0.3, 5])
def test_doubt_does_not_show_as_translucency(sureness):
    depth = 20.3 - np.hypot(*(np.indices((64, 64), np.float32) - 32))
    mask = mask_of(np, sureness * depth.clip(-3, 3))
    np.testing.assert_array_equal(mask[np.abs(depth) > 1], depth[np.abs(depth) > 1] > 0)
    assert mask.sum() == pytest.approx(np.pi * 20.3**2, rel=0.005)


def test_a_later_click_overrules_what_it_contradicts():
    prompt = Prompt((0, 0, 0.5, 0.5)).with_click((0.2, 0.2, KEEP)).with_click((0.2, 0.2, DROP))
    assert prompt == Prompt((0, 0, 0.5, 0.5), ((0.2, 0.2, DROP),))
    assert prompt.with_click((0.9, 0.2, KEEP)).box is None
    for x in np.linspace(0, 0.5, 30):
        prompt = prompt.with_click((x, 0.4, DROP))
    assert prompt.points()[[1, MAX_POINTS - 1], 0].tolist() == [0.5, 0.5]
