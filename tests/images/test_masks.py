import numpy as np
import pytest
from PIL import Image

from sos_tf.core.errors import ImageError
from sos_tf.images import encode, read_map, read_mask
from tests.images.files import PICTURE, exif_block, png_with

IDS = np.zeros((80, 120), np.uint8)
IDS[8:40, 8:48], IDS[48:72, 64:112] = 1, 2
MASK = IDS > 0
WHITE = np.uint8(MASK) * 255


def painted(*colours):
    return np.uint8(colours)[IDS]


def palette(ids, colours):
    image = Image.fromarray(ids)
    image.putpalette(colours)
    return image


def with_pixel(array, value):
    array = array.copy()
    array[0, 0] = value
    return array


OPAQUE = painted((0, 0, 0, 255), (255,) * 4, (255,) * 4)
VOC_COLOURS = [0, 0, 0, 64, 0, 0, 192, 128, 0, *bytes(252 * 3), 224, 224, 192]
FORMS = {
    "1-bit": MASK,
    "0/1": np.uint8(MASK),
    "0/100": np.uint8(MASK) * 100,
    "0/255": WHITE,
    "0/1 in RGB": np.dstack([np.uint8(MASK)] * 3),
    "0/255 in RGB": np.dstack([WHITE] * 3),
    "16-bit": np.uint16(MASK) * 65535,
    "ids": IDS,
    "ids with void": with_pixel(IDS, 255),
    "ids in 16 bits": np.uint16(IDS) * 1000,
    "a speck": with_pixel(WHITE, 1),
    "graded": with_pixel(painted(0, 128, 255), 106),
    "dark colours": painted((0, 0, 0), (64, 0, 0), (0, 0, 255)),
    "palette with void": palette(with_pixel(IDS, 255), VOC_COLOURS),
    "matplotlib's": painted((68, 1, 84), (253, 231, 36), (253, 231, 36)),
    "black on transparency": painted((0,) * 4, (0, 0, 0, 255), (0, 0, 0, 255)),
    "a tint on transparency": painted((0,) * 4, (255, 0, 0, 90), (0, 255, 0, 90)),
    "a cut-out": np.dstack([PICTURE, WHITE]),
    "one pixel nearly opaque": with_pixel(OPAQUE, (0, 0, 0, 254)),
    "one pixel transparent": with_pixel(OPAQUE, (255, 255, 255, 0)),
}


def as_png(form):
    return encode(form if isinstance(form, Image.Image) else Image.fromarray(form), "PNG")


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_mask(name):
    np.testing.assert_array_equal(read_mask(as_png(FORMS[name])), MASK)


def test_other_formats():
    for array, format in [
        (WHITE, "JPEG"),
        (WHITE // 3, "JPEG"),
        (np.float32(MASK), "TIFF"),
        (np.int32(IDS), "TIFF"),
        (painted((0, 0, 0), (128, 0, 0), (128, 0, 0)), "JPEG"),
    ]:
        mask = read_mask(encode(Image.fromarray(array), format))
        assert (mask != MASK).mean() < 0.001


def test_empty_and_full():
    few_chose_it = painted(0, 21, 106)  # As five masks of PASCAL-S are.
    for empty in (IDS * 0, np.zeros((4, 4, 4), np.uint8), few_chose_it):
        assert not read_mask(as_png(empty)).any()
    for full in (IDS * 0 + 1, IDS * 0 + 255):
        assert read_mask(as_png(full)).all()


@pytest.mark.parametrize("form", [IDS + 1, painted((255,) * 3, (255, 0, 0), (0, 0, 255))])
def test_a_mask_with_no_known_background_is_refused(form):
    with pytest.raises(ImageError, match="background"):
        read_mask(as_png(form))


def test_levels_are_turned_but_not_colour_managed():
    chunks = (b"gAMA", (100000).to_bytes(4)), (b"eXIf", exif_block({274: 3}))
    content = png_with(Image.fromarray(np.uint8([[0, 102, 255]])), *chunks, last=True)
    assert read_mask(content).tolist() == [[True, False, False]]
    np.testing.assert_allclose(read_map(content, (3, 1)), [[1, 0.4, 0]])
