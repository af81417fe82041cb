import numpy as np
import pytest
from PIL import Image

from sos_tf.images import Photo, encode
from sos_tf.jobs.pictures import KINDS
from sos_tf.saving.encoding import as_file
from tests.images.test_colour import ADOBE_PROFILE
from tests.support import CAT, decoded, difference


def saved(prediction, kind):
    return decoded(as_file(KINDS[kind][0](prediction)[0], prediction.photo).content)


def cat_with_alpha(level):
    """Its alpha is `level`, but for a hole in the face."""
    pixels = np.array(Image.open(CAT).convert("RGBA"))
    height, width, _ = pixels.shape
    pixels[..., 3] = level
    pixels[height // 2 : height // 2 + 9, width // 2 : width // 2 + 9, 3] = 0
    return pixels


@pytest.mark.parametrize("format", ["PNG", "WEBP"])
def test_what_was_transparent_stays_so(glance, format):
    pixels = cat_with_alpha(200)
    prediction = glance.predict(encode(Image.fromarray(pixels), format, lossless=True, exact=True))
    cutout, hole = np.asarray(saved(prediction, "cutout")), pixels[..., 3] == 0
    assert cutout[..., 3].max() == 200
    assert not cutout[hole].any() and not prediction.mask[hole].any()
    np.testing.assert_array_equal(cutout[prediction.mask, :3], pixels[prediction.mask, :3])
    assert saved(prediction, "crops").getextrema()[3] == (0, 200)


def test_a_translucent_subject_has_a_mask(glance):
    prediction = glance.predict(cat_with_alpha(120))
    assert prediction.count and prediction.mask.mean() > 0.2


def test_an_alpha_that_hides_nothing_is_dropped():
    photo = Photo(Image.open(CAT).convert("RGBA"))
    assert photo.opacity() is None and photo.pixels().mode == "RGB"


def test_every_picture_has_the_resolution_and_the_right_profile(glance):
    content = encode(Image.open(CAT), "JPEG", dpi=(300, 300), icc_profile=ADOBE_PROFILE)
    prediction = glance.predict(content)
    for kind in KINDS:
        image = saved(prediction, kind)
        assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        carried = ADOBE_PROFILE if kind in ("cutout", "crops") else None
        assert image.info.get("icc_profile") == carried
    shown = prediction.photo.rgb().crop(prediction.boxes[0][:4])
    assert difference(Photo(saved(prediction, "crops")).rgb(), shown) < 2
