import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import sos_tf
from sos_tf.core.geometry import iou
from sos_tf.core.locations import bundled_models
from sos_tf.core.objects import COLOURS
from sos_tf.selecting.salient import salient
from tests.support import GRASS, HENS, JAGUARS, predicted


@pytest.fixture(scope="module", params=bundled_models())
def model(request):
    return sos_tf.load(request.param)


@pytest.mark.parametrize(("photo", "count"), [(GRASS, 0), (JAGUARS, 2), (HENS, 3)])
def test_each_object_has_its_own_mask_within_its_box(model, photo, count, request):
    p = model.predict(photo)
    assert p.count == len(p.objects)
    assert [each.box for each in p.objects] == p.boxes
    assert [each.score for each in p.objects] == sorted((b.score for b in p.boxes), reverse=True)
    np.testing.assert_array_equal(sum(each.alpha.astype(int) for each in p.objects), p.alpha)
    for number, each in enumerate(p.objects, 1):
        np.testing.assert_array_equal(each.mask, p.object_ids == number)
        extent = Image.fromarray(each.mask).getbbox()
        assert iou(np.array([extent]), np.array([each.box[:4]])) > 0.6
    if (model.name, photo) == ("glance_mobile", HENS):
        reason = "It takes two overlapping hens for one, as its model card says."
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))
    assert p.count == count


def test_count_objects_and_mask_agree_on_real_photos(model, real_counts):
    several = [path for path, count in real_counts.items() if count > 1][::12]
    for p in model.predict_many(several):
        masks = [each.mask for each in p.objects]
        assert all(mask.any() for mask in masks)
        np.testing.assert_array_equal(sum(masks), p.mask)
        assert min(len(masks), 4) == p.count


def test_the_command_saves_ids_and_colours(cli, glance, tmp_path):
    assert cli("predict", HENS, "--save=objects,overlay", f"--output_dir={tmp_path}")[0] == 0
    ids = np.asarray(Image.open(tmp_path / "hens_objects.png"))
    np.testing.assert_array_equal(ids, glance.predict(HENS).object_ids)
    photo, shown = (np.asarray(Image.open(p), float) for p in (HENS, tmp_path / "hens_overlay.jpg"))
    for number in range(3):
        tint = (2 * shown - photo)[ids == number + 1].mean(axis=0)
        assert np.linalg.norm(COLOURS - tint, axis=1).argmin() == number


def selected(saliency, boxes, count=None):
    proposals = np.float32([(*box, 0.9) for box in boxes])
    scores = np.eye(5)[len(boxes) if count is None else count]
    return salient({"saliency": saliency, "scores": scores, "proposals": proposals})


@given(st.integers(0, 10**6), st.sampled_from([1, 2, 4]))
def test_a_faint_object_is_brightened_and_boxes_own_their_pixels(seed, number):
    rng = np.random.default_rng(seed)
    strengths = np.float32(10 ** rng.uniform(-3, 0, number))
    saliency = rng.random((112, 112), np.float32) * np.repeat(strengths, 112 // number)
    found = selected(saliency, [[i / number, 0, (i + 1) / number, 1] for i in range(number)])
    owners = found.owners((112, 112))
    for i, (left, _, right, _) in enumerate(found.objects.pixel_boxes((112, 112))):
        assert (owners[:, left + 1 : right - 1] == i).all()
        assert found.subject[owners == i].max() == pytest.approx(1)


@pytest.mark.parametrize(("count", "has_strays"), [(1, False), (4, True)])
def test_a_blob_that_no_box_holds_is_dropped_and_an_overhang_is_not(count, has_strays):
    saliency = np.zeros((56, 56), np.float32)
    saliency[5:40, 2:24] = saliency[14:28, 42:52] = 1
    kept = selected(saliency, [[0, 0.4, 0.5, 1]], count).subject
    np.testing.assert_array_equal(kept[:, :28], saliency[:, :28])
    assert kept[:, 28:].any() == has_strays


def test_a_speck_is_no_cutout_unless_it_is_asked_for():
    speck = np.zeros((300, 400), bool)
    speck[100:104, 200:206] = True
    pixels = np.where(speck[..., None], (250, 20, 20), (90, 120, 90)).astype(np.uint8)
    p = predicted(pixels, [speck])
    with pytest.raises(sos_tf.NoSubjectError):
        p.cutout()
    assert np.count_nonzero(p.select(mask=speck).cutout().getchannel("A")) == 24
