"""Cut-outs in Python, from made-up predictions so that every pixel is known."""

import numpy as np
import pytest
from PIL import Image

import sos_tf
from sos_tf.cutout.composing import colour_of
from sos_tf.images import Photo, encode
from tests.images.test_colour import ADOBE_PROFILE
from tests.support import predicted

RED, BLUE, GREEN = (200, 30, 30), (30, 30, 200), (40, 160, 40)
MASKS = np.zeros((2, 80, 120), bool)
MASKS[0, 20:60, 20:50] = MASKS[1, 30:50, 70:100] = True
PIXELS = np.select(MASKS[..., None], [RED, BLUE], GREEN).astype(np.uint8)
ON_RED, ON_BLUE, OUTSIDE = (35, 40), (85, 40), (5, 5)


@pytest.fixture
def pair():
    return predicted(PIXELS, MASKS)


def colours(image):
    return [image.getpixel(point) for point in (ON_RED, ON_BLUE, OUTSIDE)]


def test_a_cutout_has_the_predictions_alpha_and_hides_nothing_under_it(pair):
    assert colours(pair.cutout()) == [(*RED, 255), (*BLUE, 255), (0, 0, 0, 0)]
    np.testing.assert_array_equal(pair.cutout().getchannel("A"), pair.alpha)


def test_each_object_comes_alone(pair):
    first, second = pair.objects
    assert colours(first.cutout("white")) == [RED, (255,) * 3, (255,) * 3]
    assert colours(second.cutout()) == [(0,) * 4, (*BLUE, 255), (0,) * 4]


@pytest.mark.parametrize(
    ("background", "expected"),
    [
        ("#ff8000", (255, 128, 0)),
        ((1, 2, 3), (1, 2, 3)),
        ("#ff800080", (255, 128, 0, 128)),
        ("transparent", (0, 0, 0, 0)),
        ("rgba(255,0,0,1)", (255, 0, 0)),
        (Image.new("RGB", (7, 90), "navy"), (0, 0, 128)),
    ],
)
def test_backgrounds(pair, background, expected):
    on_red, _, outside = colours(pair.cutout(background))
    assert (on_red[:3], outside) == (RED, expected)


@pytest.mark.parametrize(
    "options", [{"background": "whiet"}, {"background": (1, 2)}, {"trim": -1}, {"trim": np.nan}]
)
def test_wrong_arguments(pair, options):
    with pytest.raises(sos_tf.UsageError):
        pair.cutout(**options)


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        ((255, 0, 0, 255), ["Red", " #F00 ", "rgba(255,0,0,1)", "rgba(255, 0, 0, 1.0)"]),
        ((255, 0, 0, 255), ["rgb(255 0 0)", "RGB(100%, 0%, 0%)", "rgba(255,0,0,255)"]),
        ((255, 0, 0, 255), ["hwb(0 none 0%)", "hsl(1turn 100% 50%)", "color(display-p3 1 0 0)"]),
        ((255, 0, 0, 128), ["rgba(255,0,0,.5)", "rgb(255 0 0 / 50%)", "hsla(0, 100%, 50%, 0.5)"]),
        ((0, 128, 0, 255), ["hsl(120deg 100% 25%)", "oklch(51.975% 0.17686 142.495)"]),
        ((0, 0, 0, 0), ["Transparent", "rgba(0,0,0,0)", "#0000"]),
        (None, ["", "red.png", "fff", "rgb(1,2)", "rgb(1e999 0 0)", "lab(50 1e300 1)"]),
    ],
)
def test_colours_are_read_as_css(expected, texts):
    assert [colour_of(text) for text in texts] == [expected] * len(texts)


@pytest.mark.parametrize("text", ["rgba(255,0,0,128)", "rgb(255 0 0 / 50)", "rgb(300, 0, 0)"])
def test_a_colour_out_of_range_is_refused(text):
    with pytest.raises(sos_tf.UsageError, match="from 0 to"):
        colour_of(text)


def test_the_subject_does_not_glow_in_a_blurred_background(pair):
    blurred = np.asarray(pair.cutout("blur"), int)
    assert np.abs(blurred - PIXELS)[pair.alpha == 0].max() <= 2


def test_blur_smooths_the_background_alone_and_keeps_transparency():
    pixels = np.dstack([PIXELS, np.full((80, 120), 255, np.uint8)])
    pixels[:, ::2, 1] += 40
    pixels[:4, :4, 3] = 0
    blurred = np.asarray(predicted(pixels, MASKS).cutout("blur"), int)
    assert np.ptp(blurred[70, 10:110, 1]) < 4
    np.testing.assert_array_equal(blurred[30:50, 25:45], pixels[30:50, 25:45])
    np.testing.assert_array_equal(blurred[..., 3], pixels[..., 3])


def test_trimming_leaves_a_margin_within_the_photo(pair):
    exact = pair.select(mask=MASKS[0])
    sizes = [exact.cutout(trim=trim).size for trim in (0, 0.25, 9)]
    assert sizes == [(30, 40), (50, 60), (120, 80)]
    # A refined edge may be a pixel soft on each side.
    np.testing.assert_allclose(pair.objects[0].cutout(trim=0).size, (30, 40), atol=2)
    assert pair.cutout("blur", trim=0).size == pair.cutout(trim=0).size


def test_a_colour_and_a_wide_gamut_subject_both_look_right():
    prediction = predicted(encode(Image.fromarray(PIXELS), "PNG", icc_profile=ADOBE_PROFILE), MASKS)
    shown = Photo(prediction.cutout("#20c040")).rgb()
    assert shown.getpixel(OUTSIDE) == (0x20, 0xC0, 0x40)
    assert shown.getpixel(ON_RED) == prediction.photo.rgb().getpixel(ON_RED) != RED
    assert prediction.cutout("white").info["icc_profile"] == ADOBE_PROFILE


def test_a_count_of_0_still_gives_what_the_map_offers():
    doubtful = predicted(PIXELS, MASKS[:1], count=0, strength=0.4)
    assert colours(doubtful.cutout()) == [(*RED, 255), (0,) * 4, (0,) * 4]
    assert (doubtful.count, doubtful.objects, doubtful.mask.any()) == (0, [], False)


def test_a_faint_map_or_a_speck_is_no_subject():
    speck = np.pad([[[True]]], [(0, 0), (9, 9), (9, 9)])
    for masks, strength in ((MASKS, 0.01), (speck, 1)):
        with pytest.raises(sos_tf.NoSubjectError):
            predicted(PIXELS, masks, count=0, strength=strength).cutout()


@pytest.mark.parametrize(("colour", "behind"), [("white", 48), ("black", 255), ("yellow", 255)])
def test_a_shape_on_transparency_is_seen_whatever_its_colour(colour, behind):
    logo = Image.new("RGB", (120, 80), colour)
    logo.putalpha(Image.fromarray(MASKS[0]).convert("L"))
    assert Photo(logo).rgb().getpixel(OUTSIDE) == (behind,) * 3


def test_a_speck_of_haze_does_not_widen_the_trim(pair):
    size = pair.cutout(trim=0).size
    pair.alpha[0, 0] = 5
    assert pair.cutout(trim=0).size == size
