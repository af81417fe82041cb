import struct

import numpy as np
import pytest
from PIL import Image, ImageCms

from sos_tf.images import Photo, encode
from tests.images import files
from tests.images.files import PICTURE, png_with
from tests.support import decoded, difference

LEVELS = np.asarray(PICTURE) / 255
LIGHT = np.where(LEVELS > 0.04045, ((LEVELS + 0.055) / 1.055) ** 2.4, LEVELS / 12.92)
# From linear sRGB.
TO_P3 = [(0.8225, 0.1775, 0), (0.0332, 0.9668, 0), (0.0171, 0.0724, 0.9105)]
TO_2020 = [(0.6274, 0.3293, 0.0433), (0.0691, 0.9195, 0.0114), (0.0164, 0.088, 0.8956)]
TO_ADOBE = [(0.7152, 0.2848, 0), (0, 1, 0), (0, 0.0412, 0.9588)]
ADOBE_XYZ = [(0.60974, 0.31111, 0.01947), (0.20528, 0.62567, 0.06087), (0.14919, 0.06322, 0.74457)]
ADOBE_PROFILE = files.rgb_profile(ADOBE_XYZ, 2.2)


def picture(signal):
    return Image.fromarray(np.rint(signal * 255).astype(np.uint8))


def srgb_curve(light):
    return np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, light * 12.92)


def pq_curve(nits):
    power = (nits / 10000) ** (2610 / 16384)
    return ((3424 + 77216 * power) / (4096 + 76544 * power)) ** (2523 / 32)


def hlg_curve(nits):
    scene = (nits / 1000) ** (1 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene > 1 / 12, upper, np.sqrt(3 * scene))


ADOBE = picture((LIGHT @ np.transpose(TO_ADOBE)) ** (1 / 2.2))
CODED = {
    (12, 13): picture(srgb_curve(LIGHT @ np.transpose(TO_P3))),
    (9, 16): picture(pq_curve(203 * LIGHT @ np.transpose(TO_2020))),
    (9, 18): picture(hlg_curve(203 * LIGHT @ np.transpose(TO_2020))),
    (1, 13): PICTURE,
    (2, 2): PICTURE,
}


def with_code_points(format, primaries, transfer):
    image = CODED[primaries, transfer]
    if format == "PNG":
        return png_with(image, (b"cICP", bytes([primaries, transfer, 0, 1])))
    if format == "HEIF":
        codes = {"color_primaries": primaries, "transfer_characteristics": transfer}
        return encode(image, format, quality=-1, chroma=444, **codes)
    content = encode(image, format, quality=100, subsampling="4:4:4", speed=10, max_threads=1)
    before, _, after = content.partition(b"nclx")
    return before + b"nclx" + struct.pack(">HH", primaries, transfer) + after[4:]


@pytest.mark.parametrize("format", ["PNG", "AVIF", "HEIF"])
@pytest.mark.parametrize("codes", CODED, ids=str)
def test_code_points_are_applied(codes, format):
    photo = Photo(with_code_points(format, *codes))
    assert difference(photo.rgb(), PICTURE) < 3
    assert difference(photo.rgb((30, 20)), Photo(PICTURE).rgb((30, 20))) < 4
    assert difference(photo.pixels(), PICTURE) < 3 and not photo.pixels().info


def test_hdr_highlights_stay_apart():
    steps = picture(pq_curve(np.array([[100, 203, 400, 1000]]))).convert("RGB")
    shown = np.asarray(Photo(png_with(steps, (b"cICP", b"\x09\x10\0\1"))).rgb())[0, :, 1]
    assert shown.tolist() == pytest.approx([186, 240, 251, 254], abs=2)


def test_a_profile_that_declares_hdr_is_tone_mapped():
    profile = files.rgb_profile(ADOBE_XYZ, 1, cicp=b"cicp\0\0\0\0\x09\x10\0\1")
    image = Photo(encode(CODED[9, 16], "TIFF", icc_profile=profile)).pixels()
    assert difference(image, PICTURE) < 2 and not image.info


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_an_rgb_profile_is_applied_for_the_model_and_carried_for_outputs(format):
    quality = {} if format == "TIFF" else {"quality": 98}
    content = encode(ADOBE, format, icc_profile=ADOBE_PROFILE, **quality)
    for photo in (Photo(content), Photo(decoded(content))):
        assert difference(photo.rgb(), PICTURE) < 4 < difference(ADOBE, PICTURE)
        assert not photo.rgb().info and photo.plain_jpeg is None
        assert difference(photo.pixels(), decoded(content)) == 0
        assert photo.pixels().info == {"icc_profile": ADOBE_PROFILE}


def test_a_profile_in_a_bmp():
    content = encode(ADOBE, "BMP")
    header = (124).to_bytes(4, "little") + content[18:54] + bytes(16) + b"DEBM" + bytes(52)
    header += struct.pack("<II4x", len(content) + 84 - 14, len(ADOBE_PROFILE))
    content = content[:10] + (138).to_bytes(4, "little") + header + content[54:] + ADOBE_PROFILE
    assert difference(Photo(content).rgb(), PICTURE) < 1


def test_a_camera_set_to_adobe_rgb():
    exif = files.exif_block({0x8769: 26}) + files.directory({0xA001: 0xFFFF, 0xA005: 56})
    exif += files.directory({1: (2, 4, b"R03\0")})
    assert difference(Photo(png_with(ADOBE, (b"eXIf", exif))).rgb(), PICTURE) < 1


def test_png_gamma_and_chromaticities():
    def gamma(value):
        return b"gAMA", round(value * 1e5).to_bytes(4)

    corners = (31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)
    wide = picture((LIGHT @ np.transpose(TO_ADOBE)) ** (1 / 1.8))
    for content, limit in [
        (png_with(picture(LIGHT), gamma(1)), 2),
        (png_with(wide, gamma(1 / 1.8), (b"cHRM", struct.pack(">8I", *corners))), 1),
        (png_with(PICTURE, gamma(1 / 2.2)), 0),
        (png_with(PICTURE, gamma(1), (b"sRGB", b"\0")), 0),
        (png_with(PICTURE, gamma(0), (b"cHRM", bytes(32))), 0),
    ]:
        for source in (content, decoded(content)):
            assert difference(Photo(source).pixels(), PICTURE) <= limit


@pytest.mark.parametrize("mode", ["L", "LA", "I;16"])
def test_a_grey_profile_is_applied(mode):
    grey = Image.new(mode, (4, 4), {"L": 128, "LA": (128, 255), "I;16": 128 * 257}[mode])
    linear = files.profile(b"GRAY", {b"kTRC": files.gamma_curve(1)})
    image = Photo(encode(grey, "PNG", icc_profile=linear)).pixels()
    assert image.getpixel((0, 0)) == (188, 188, 188) and not image.info


def test_a_cmyk_profile_is_applied():
    # A press whose coloured inks have run dry. Half black has a lightness of 50.
    ramp, grid = bytes(range(256)), bytes([255, 128, 128, 0, 128, 128] * 8)
    matrix = (np.eye(3) * 65536).astype(">i4").tobytes()
    table = b"mft1\0\0\0\0\4\3\2\0" + matrix + ramp * 4 + grid + ramp * 3
    profile = files.profile(b"CMYK", {b"A2B0": table})
    content = encode(Image.new("CMYK", (8, 8), (200, 0, 0, 128)), "JPEG", icc_profile=profile)
    for image in (Photo(content).pixels(), Photo(content).rgb((2, 2))):
        assert image.getpixel((0, 0)) == pytest.approx((119, 119, 119), abs=2) and not image.info


def test_lab():
    profiles = map(ImageCms.createProfile, ("sRGB", "LAB"))
    lab = ImageCms.profileToProfile(PICTURE, *profiles, outputMode="LAB")
    image = Photo(encode(lab, "TIFF")).pixels()
    assert difference(image, PICTURE) < 2 and not image.info


@pytest.mark.parametrize(
    "profile",
    [b"junk", ADOBE_PROFILE[:200], files.profile(b"GRAY", {b"kTRC": files.gamma_curve(1)})],
    ids=["junk", "cut short", "for grey"],
)
def test_a_useless_profile_is_neither_applied_nor_carried(profile):
    image = Photo(encode(PICTURE, "PNG", icc_profile=profile)).pixels()
    assert difference(image, PICTURE) == 0 and not image.info


def test_a_huge_profile_is_applied():
    image = Photo(encode(ADOBE, "PNG", icc_profile=ADOBE_PROFILE + bytes(2**21))).pixels()
    assert difference(image, PICTURE) < 1 and not image.info
