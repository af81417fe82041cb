import numpy as np
import pytest
from PIL import Image, ImageDraw

from sos_tf.cutout.matting import refine
from sos_tf.images import Photo


def middle_of_body(fill="peachpuff", line="black", width=4, grain=0):
    """The alpha inside a ring, under a head, when the map has only what is not white."""
    image = Image.new("RGB", (300, 400), "white")
    draw = ImageDraw.Draw(image)
    draw.ellipse((80, 170, 220, 370), outline=line, width=width)
    draw.ellipse((100, 60, 200, 180), fill=fill, outline=line, width=width)
    pixels = np.array(image)
    drawn = pixels.min(axis=-1) < 255
    pixels[drawn] += np.random.default_rng(0).integers(0, grain + 1, (drawn.sum(), 3), np.uint8)
    small = np.asarray(Image.fromarray(np.float32(drawn)).resize((224, 224))).clip(0, 1)
    return refine(small, Photo(pixels))[270, 150]


def test_a_cartoon_keeps_its_white_insides():
    assert middle_of_body() == 255


@pytest.mark.parametrize(
    "other",
    [{"fill": None}, {"width": 25}, {"line": "teal"}, {"fill": "tan", "grain": 9}],
    ids=["handwriting", "a thick letter", "a coloured logo", "a photographed ring"],
)
def test_other_holes_stay(other):
    assert middle_of_body(**other) == 0


@pytest.mark.parametrize(("grain", "is_whole"), [(0, True), (30, False)])
def test_a_logo_is_kept_whole_where_a_photo_with_transparency_is_cut(grain, is_whole):
    pixels = 255 - np.random.default_rng(0).integers(0, grain + 1, (90, 120, 4), np.uint8)
    pixels[..., 3] = np.pad(np.full((50, 80), 255), 20)
    small = np.zeros((90, 120), np.float32)
    small[20:70, 20:50] = 1
    assert np.array_equal(refine(small, Photo(pixels)), pixels[..., 3]) == is_whole
