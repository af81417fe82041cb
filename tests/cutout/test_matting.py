import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from sos_tf.core.locations import EXAMPLE_PHOTOS
from sos_tf.core.restoring import restored
from sos_tf.core.selection import Selection
from sos_tf.cutout import matting
from sos_tf.cutout.foreground import estimate_foreground
from sos_tf.images import Photo


def refine(small, photo, threads=1):
    return matting.refine(Selection(small), photo, threads)


def test_refining_moves_a_coarse_edge_onto_the_photos():
    truth = Image.new("L", (1600, 1200))
    ImageDraw.Draw(truth).regular_polygon((800, 600, 450), 5, fill=255)
    photo = Photo(
        np.where(np.asarray(truth)[..., None], [200, 60, 40], [40, 90, 50]).astype(np.uint8)
    )
    small = ndimage.gaussian_filter(np.roll(np.float32(truth.resize((224, 224))) / 255, 1, 1), 1)
    plain = np.asarray(Image.fromarray(small).resize(truth.size)) > 0.5
    errors = [
        np.sum(mask != (np.asarray(truth) > 0)) for mask in (refine(small, photo) > 127, plain)
    ]
    assert errors[0] < errors[1] / 2


def coarse(truth):
    """The smooth map that a network would give."""
    return ndimage.gaussian_filter(np.float32(truth.resize((224, 224))) / 255, 1.5)


def test_fur_finer_than_the_map_is_recovered():
    truth = Image.new("L", (1600, 1200))
    draw = ImageDraw.Draw(truth)
    draw.rectangle((0, 600, 1600, 1200), fill=255)
    for x in range(0, 1600, 8):
        draw.rectangle((x, 590, x + 3, 600), fill=255)
    on_fur = np.asarray(truth) > 0
    photo = Photo(np.where(on_fur[..., None], [120, 80, 40], [200, 210, 230]).astype(np.uint8))
    assert np.mean((refine(coarse(truth), photo) > 127)[590:600] == on_fur[590:600]) > 0.95


@pytest.mark.parametrize("size", [(400, 300), (1300, 900)])
@pytest.mark.parametrize("spread", [1, 32, 256])
def test_where_colour_says_nothing_the_edge_is_the_maps(size, spread):
    truth = Image.new("L", size)
    ImageDraw.Draw(truth).circle((size[0] / 2, size[1] / 2), size[1] / 3, fill=255)
    pixels = np.random.default_rng(0).integers(0, spread, (*size[::-1], 3), np.uint8)
    alpha, plain = refine(coarse(truth), Photo(pixels)), restored(coarse(truth), size)
    shift = np.sum((alpha > 127) != (plain > 0.5)) / (2 * np.pi * size[1] / 3)
    assert shift < max(size) / 224  # On average, the edge stays within a pixel of the map.
    side = max(size) // 20
    assert alpha[ndimage.maximum_filter(plain, side) < 0.5].max() <= 2
    assert alpha[ndimage.minimum_filter(plain, side) > 0.5].min() >= 253


@pytest.mark.parametrize("size", [(513, 513), (700, 65), (30, 1500), (2405, 131), (100, 70)])
def test_tiles_cover_any_shape_in_place_and_on_any_threads(size, monkeypatch):
    """With networks that return the red channel, the result is that channel exactly."""
    monkeypatch.setattr(matting, "_run", lambda _, images: images[..., 0].copy())
    levels = np.random.default_rng(0).integers(100, 156, size[::-1], np.uint8)
    photo, small = Photo(np.dstack([levels] * 3)), np.ones((224, 224), np.float32)
    alpha = refine(small, photo, threads=2)
    assert np.abs(alpha - np.int16(levels)).mean() < (1e-9 if max(size) > 512 else 10)


def test_tiles_that_disagree_leave_no_seam(monkeypatch):
    def each_its_own_grey(_, images):
        greys = np.random.default_rng(0).integers(100, 200, (len(images), 1, 1), np.uint8)
        return greys + np.zeros(images.shape[:3], np.uint8)

    monkeypatch.setattr(matting, "_run", each_its_own_grey)
    photo = Photo(np.zeros((530, 700, 3), np.uint8))
    alpha = np.int16(refine(np.ones((224, 224), np.float32), photo))
    assert np.ptp(alpha) > 70
    assert max(np.abs(np.diff(alpha, axis=axis)).max() for axis in (0, 1)) < 25


def test_a_faint_patch_of_the_map_leaves_no_ghost():
    truth = Image.new("L", (900, 600))
    ImageDraw.Draw(truth).circle((250, 300), 150, fill=255)
    ImageDraw.Draw(truth).rectangle((650, 100, 680, 500), fill=50)
    pixels = np.where(np.asarray(truth)[..., None], [200, 60, 40], [40, 90, 150]).astype(np.uint8)
    assert refine(coarse(truth), Photo(pixels))[:, 500:].mean() < 0.5


def test_a_line_behind_a_subject_leaves_no_streak_and_one_on_it_no_hole():
    truth = Image.new("L", (1600, 1200))
    ImageDraw.Draw(truth).circle((800, 600), 350, fill=255)
    photo = Image.new("RGB", truth.size, (40, 60, 50))
    ImageDraw.Draw(photo).line((0, 100, 1600, 500), (230, 220, 200), 5)
    photo.paste((230, 220, 200), mask=truth)
    ImageDraw.Draw(photo).line((800, 600, 800, 1200), (40, 60, 50), 5)
    outline = Selection(np.float32(truth.resize((512, 512), Image.Resampling.BOX)) / 255, quality=1)
    alpha, inside = matting.refine(outline, Photo(photo)), np.asarray(truth) > 0
    assert alpha[~ndimage.maximum_filter(inside, 41)].max() == 0
    assert alpha[ndimage.minimum_filter(inside, 41)].min() == 255


def test_a_subject_on_a_green_screen_has_no_green_rim(glance):
    found = glance.predict(EXAMPLE_PHOTOS / "photographer.jpg")
    mask = Image.fromarray(found.mask).convert("L")
    screen = Image.new("RGB", mask.size, (0, 200, 0))
    screen.paste(found.photo.rgb(), mask=mask.filter(ImageFilter.GaussianBlur(1)))
    edge = np.count_nonzero(mask.filter(ImageFilter.FIND_EDGES))

    def green_share(prediction):
        cutout = np.float32(prediction.cutout())
        return np.sum((cutout[..., 1] - cutout[..., 0]) * cutout[..., 3] / 255 > 30) / edge

    keyed = glance.predict(screen)
    right = Selection(np.float32(mask.resize((224, 224), Image.Resampling.BOX)) / 255)
    assert green_share(keyed.with_selection(right)) < 0.1
    assert green_share(keyed) < 0.2  # Its own map also fills a small gap by the tripod.


def test_a_speck_of_a_subject_is_not_lost():
    small = np.zeros((224, 224), np.float32)
    small[100, 100] = 1
    assert refine(small, Photo(np.zeros((90, 120, 3), np.uint8))).max() > 127


@pytest.mark.parametrize("error", [1, 1.2])
def test_a_soft_edge_loses_the_old_backgrounds_colour(error):
    truth = Image.new("L", (200, 300))
    ImageDraw.Draw(truth).circle((100, 200), 70, fill=255)
    truth = truth.filter(ImageFilter.GaussianBlur(2))
    photo = Image.new("RGB", truth.size, (0, 200, 0))
    photo.paste((150, 150, 150), mask=truth)
    alpha = (255 * (np.asarray(truth) / 255) ** (1 / error)).astype(np.uint8)
    cutout = np.asarray(estimate_foreground(photo, alpha), int)
    assert ((cutout[..., 1] - cutout[..., 0]) * alpha / 255).max() < 15
    np.testing.assert_array_equal(cutout[..., 3], alpha)
    np.testing.assert_array_equal(cutout[alpha == 255, :3], np.asarray(photo)[alpha == 255])
    assert not cutout[alpha == 0].any()
