import numpy as np
import pytest
from PIL import Image

from sos_tf.core.errors import ImageError
from sos_tf.core.files import replacing, walk_photos
from sos_tf.images import Photo, encode
from tests.support import COFFEE, difference, modes, oriented, png_claiming, write_photo

PICTURE = Image.open(COFFEE).resize((120, 80))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "HEIF"])
def test_formats_are_read_by_content(format, tmp_path):
    (tmp_path / "wrong.TXT").write_bytes(encode(PICTURE, format))
    assert difference(Photo(tmp_path / "wrong.TXT").rgb(), PICTURE) < 9


@pytest.mark.parametrize("format", ["GIF", "TIFF", "WEBP", "PNG"])
def test_first_frame(format):
    content = encode(PICTURE, format, save_all=True, append_images=[PICTURE.rotate(180)])
    assert difference(Photo(content).rgb(), PICTURE) < 9


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(orientation, format):
    photo = Photo(oriented(PICTURE, orientation, format))
    assert photo.size == PICTURE.size
    assert difference(photo.rgb(), PICTURE) < 6
    assert difference(photo.rgb((30, 20)), PICTURE.resize((30, 20))) < 8


@pytest.mark.parametrize("name", modes(PICTURE))
def test_modes(name):
    content, expected = modes(PICTURE)[name]
    assert difference(Photo(content).rgb(), expected) < 2


def test_sources_in_memory_are_copied():
    array = np.array(PICTURE)
    photo = Photo(array)
    array[:] = 0
    assert difference(photo.rgb(), PICTURE) == 0


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (b"", "empty file"),
        (b"hello", "not a JPEG"),
        (COFFEE.read_bytes()[:20000], "truncated"),
        (encode(PICTURE, "PNG")[:3000], "truncated"),
        (png_claiming(17000, 17000), "over the limit"),
        (png_claiming(90000, 90000), "over the limit"),
        ("missing.jpg", "No such file"),
        (np.zeros((4, 4, 3)), "uint8"),
        (np.zeros((0, 4, 3), np.uint8), "no pixels"),
        (7, "expected a path"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bad_input_names_its_cause(source, cause):
    with pytest.raises(ImageError, match=cause):
        Photo(source).rgb((50, 50))


@pytest.mark.filterwarnings("error")
def test_limit_admits_a_200_megapixel_photo_and_is_adjustable():
    assert Photo(png_claiming(16320, 12240)).size == (16320, 12240)
    with pytest.raises(ImageError, match="limit of 1,000 pixels"):
        Photo(COFFEE, max_pixels=1000)


def test_walk_is_sorted_and_passes_over_what_is_no_photo(tmp_path):
    for name in ["b/2.JPG", "a.png", "b/1.jpg", ".hidden/x.jpg", "._a.png"]:
        write_photo(tmp_path / name)
    (tmp_path / "a.xmp").touch()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    found = [path.relative_to(tmp_path) for path in walk_photos(tmp_path)]
    assert list(map(str, found)) == ["a.png", "b/1.jpg", "b/2.JPG"]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(RuntimeError), replacing(tmp_path / "file") as temporary:
        temporary.write_text("half")
        raise RuntimeError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
