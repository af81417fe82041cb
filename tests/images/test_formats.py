import pickle
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageSequence

from sos_tf.core.errors import ImageError
from sos_tf.images import Photo, encode
from tests.images.files import PICTURE, TURNED, exif_block, jpeg_with, png_with, tiff
from tests.support import decoded, difference

pytestmark = pytest.mark.filterwarnings("error")

GREY = PICTURE.convert("L")
SIDEWAYS = exif_block({274: 6})
XMP = b"<rdf:Description tiff:Orientation='6'/>"
BEYOND_THE_END = (2, 900, b"\0\xff\0\0")


def avif(image, **options):
    return encode(image, "AVIF", quality=95, speed=10, max_threads=1, **options)


def damaged(content, old, new):
    assert old in content
    return content.replace(old, new, 1)


def assert_shows(source, expected=PICTURE):
    photo = Photo(source)
    assert photo.size == expected.size
    assert difference(photo.rgb(), expected.convert("RGB")) < 5


BAD_METADATA = {
    "png, large text": lambda: png_with(PICTURE, (b"zTXt", b"a\0\0" + zlib.compress(bytes(2**22)))),
    "png, large late text": lambda: png_with(
        PICTURE, (b"zTXt", b"XML:com.adobe.xmp\0\0" + zlib.compress(bytes(2**22))), last=True
    ),
    "png, checksum": lambda: damaged(png_with(PICTURE, (b"tEXt", b"a\0note")), b"note", b"nope"),
    "png, empty chunks": lambda: png_with(
        PICTURE, *((name, b"") for name in b"iCCP gAMA pHYs cHRM cICP eXIf acTL iTXt".split())
    ),
    "png, bad hex": lambda: png_with(PICTURE, (b"tEXt", b"Raw profile type exif\0\nexif\n1\nzz")),
    "png, cut in a late chunk": lambda: png_with(PICTURE, (b"tEXt", bytes(99)), last=True)[:-60],
    "jpeg, exif": lambda: jpeg_with(PICTURE, 0xE1, b"Exif\0\0junk"),
    "jpeg, short exif": lambda: jpeg_with(PICTURE, 0xE1, b"Exif\0\0" + SIDEWAYS[:14]),
    "jpeg, short jfif": lambda: jpeg_with(PICTURE, 0xE0, b"JFIF\0"),
    "jpeg, short profile": lambda: jpeg_with(PICTURE, 0xE2, b"ICC_PROFILE\0"),
    "jpeg, photoshop": lambda: jpeg_with(PICTURE, 0xED, b"Photoshop 3.0\x008BIM\4\4"),
    "jpeg, index of frames": lambda: jpeg_with(PICTURE, 0xE2, b"MPF\0junk"),
    "jpeg, orientation 9": lambda: jpeg_with(PICTURE, 0xE1, b"Exif\0\0" + exif_block({274: 9})),
    "webp, exif": lambda: encode(PICTURE, "WEBP", quality=95, exif=b"junk"),
    "webp, cut in xmp": lambda: encode(PICTURE, "WEBP", quality=95, xmp=bytes(99))[:-50],
    "tiff, stray tag": lambda: tiff((PICTURE, {270: BEYOND_THE_END, 700: 7, 34665: 2**30})),
    "avif, exif": lambda: damaged(avif(PICTURE, exif=exif_block({256: 1})), b"MM\0*", b"junk"),
    "heif, exif": lambda: damaged(
        encode(PICTURE, "HEIF", quality=95, exif=exif_block({256: 1})), b"MM\0*", b"junk"
    ),
}


@pytest.mark.parametrize("name", BAD_METADATA)
def test_large_or_broken_metadata_costs_no_pixels(name):
    assert_shows(BAD_METADATA[name]())


ORIENTED = {
    "png, after the pixels": lambda: png_with(TURNED, (b"eXIf", SIDEWAYS), last=True),
    "png, ImageMagick's": lambda: png_with(
        TURNED,
        (b"tEXt", b"Raw profile type APP1\0\nexif\n  26\n" + SIDEWAYS.hex("\n", 9).encode()),
        last=True,
    ),
    "png, at the end of large xmp": lambda: png_with(
        TURNED, (b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(b" " * 2**21 + XMP))
    ),
    "jpeg, after a bad tag": lambda: jpeg_with(
        TURNED, 0xE1, b"Exif\0\0" + exif_block({271: BEYOND_THE_END, 274: 6})
    ),
    "jpeg, xmp": lambda: encode(TURNED, "JPEG", quality=95, xmp=XMP),
    "webp, xmp": lambda: encode(TURNED, "WEBP", quality=95, xmp=XMP),
    "tiff, after a bad tag": lambda: tiff((TURNED, {270: BEYOND_THE_END, 274: 6})),
    "bigtiff": lambda: encode(TURNED, "TIFF", big_tiff=True, tiffinfo={274: 6}),
    "tiff, compressed": lambda: encode(TURNED, "TIFF", compression="tiff_lzw", tiffinfo={274: 6}),
}


@pytest.mark.parametrize("name", ORIENTED)
def test_orientation_counts_wherever_it_is(name):
    assert_shows(ORIENTED[name]())


def test_an_avif_is_cut_to_its_clean_aperture():
    # A profile of this length makes a box as long as the aperture's, to put in its place.
    content = avif(PICTURE, icc_profile=b"?" * 28)
    aperture = b"clap" + struct.pack(">8i", 60, 1, 40, 1, -10, 1, 0, 1)
    content = bytearray(damaged(content, b"colrprof" + b"?" * 28, aperture))
    content[content.index(b"ipma") + 18] |= 128  # The fourth property is now essential.
    assert_shows(bytes(content), PICTURE.crop((20, 20, 80, 60)))


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"optimize": True}], ids=str
)
def test_a_jpeg_needs_every_pixel_but_no_end_marker(options):
    small = PICTURE.resize((48, 32))
    content = encode(small, "JPEG", quality=60, **options)
    assert Photo(content[:-2]).plain_jpeg == content
    assert difference(Photo(content[:-1]).rgb(), decoded(content)) == 0
    for length in range(3, len(content) - 4):
        with pytest.raises(ImageError, match="truncated"):
            Photo(content[:length]).rgb()


@pytest.mark.parametrize("link", ["next", "sub"])
def test_a_tiff_is_not_its_thumbnail(link):
    assert_shows(tiff((PICTURE.resize((12, 8)), {254: 1}), (PICTURE, {}), link=link))


def test_what_cannot_be_read_is_named():
    thumbnail, sensor = PICTURE.resize((12, 8)), np.uint16(GREY)
    nef = tiff((thumbnail, {254: 1}), (sensor, {262: 32803}), link="sub")
    dng = tiff((thumbnail, {50706: (1, 4, b"\1\4\0\0")}))
    cr2 = b"II*\0\x10\0\0\0CR\2\0" + bytes(20)
    cr3 = b"\0\0\0\x18ftypcrx \0\0\0\1crx isom"
    for source in (nef, dng, cr2, cr3, b"FUJIFILMCCD-RAW 0201", decoded(nef), decoded(dng)):
        with pytest.raises(ImageError, match="camera RAW"):
            Photo(source)
    with pytest.raises(ImageError, match="JPEG XL"):
        Photo(b"\xff\x0a\xfa\x7f")


def test_deep_grey_has_its_range():
    levels = np.asarray(GREY)
    for source in (
        GREY.convert("I"),
        encode(GREY.convert("I"), "TIFF"),
        Image.fromarray(np.int32(levels) * 257),
        tiff((np.uint16(levels) * 257, {})),
    ):
        assert difference(Photo(source).rgb(), GREY.convert("RGB")) == 0
    white_is_zero = encode(Image.fromarray(np.uint16(~levels) * 257), "TIFF", tiffinfo={262: 0})
    assert_shows(white_is_zero, GREY)
    dark = encode(Image.fromarray(np.uint16(levels) // 2), "PNG")
    assert Photo(dark).rgb().getextrema() == ((0, 0),) * 3


@pytest.mark.parametrize("mode", ["1", "P", "PA", "La", "RGBa", "RGBX", "YCbCr", "HSV", "CMYK"])
def test_pil_images_of_every_mode(mode):
    start = {"La": GREY.convert("LA"), "RGBa": PICTURE.convert("RGBA")}.get(mode, PICTURE)
    image = start.convert(mode)
    assert_shows(image, start if mode.endswith("a") else image)


def test_a_transparent_level_in_16_bits():
    content = encode(Image.fromarray(np.uint16([[300, 301, 40000]])), "PNG", transparency=300)
    assert Photo(content).opacity().tolist() == [[0, 255, 255]]


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "BMP"])
def test_resolution(format):
    assert Photo(encode(PICTURE, format, dpi=(300, 150))).dpi == pytest.approx((300, 150), abs=0.1)


def test_resolution_in_exif_turns_with_the_photo_and_is_never_made_up():
    exif = exif_block({274: 6, 282: 100, 283: 50, 296: 3})
    assert Photo(encode(TURNED, "WEBP", exif=exif)).dpi == (127, 254)
    assert Photo(encode(TURNED, "JPEG", exif=b"Exif\0\0" + SIDEWAYS)).dpi is None


def test_a_photo_owns_its_pixels_and_pickles():
    pages = decoded(encode(PICTURE, "TIFF", save_all=True, append_images=[TURNED.copy()]))
    photos = [Photo(page) for page in ImageSequence.Iterator(pages)]
    pages.close()
    array = np.array(PICTURE.convert("RGBA"))  # Pillow shares the memory of such an array.
    photos.append(Photo(array))
    array[:] = 0
    photos[0].pixels().paste(0, (0, 0, 99, 99))
    for photo, expected in zip(photos, (PICTURE, TURNED, PICTURE), strict=True):
        assert difference(pickle.loads(pickle.dumps(photo)).rgb(), expected) == 0
    palette = Image.fromarray(np.uint8([[(9, 9, 9, 0), (200, 0, 0, 255)]])).quantize()
    assert pickle.loads(pickle.dumps(Photo(palette))).opacity().tolist() == [[0, 255]]
