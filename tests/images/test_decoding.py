"""A photo is decoded once for all its outputs, and its pixels do not pile up."""

import gc
import pickle

import pytest
from PIL import Image

from sos_tf.images import Photo, encode
from sos_tf.images.stored import Stored
from tests.support import CAT, COFFEE


@pytest.fixture
def decodings(monkeypatch):
    sizes, upright = [], Stored._upright

    def counted(self, image):
        sizes.append(image.size)
        return upright(self, image)

    monkeypatch.setattr(Stored, "_upright", counted)
    return sizes


def test_every_output_shares_one_decoding(cli, tmp_path, decodings):
    Image.open(CAT).save(tmp_path / "a.png")
    Image.open(COFFEE).resize((1200, 800)).save(tmp_path / "b.jpg")
    flags = ["--save=map,mask,overlay,cutout,crops,objects", f"--report={tmp_path / 'a.html'}"]
    flags += ["--model=glance_mobile", f"--output_dir={tmp_path / 'out'}"]
    assert cli("predict", tmp_path, *flags)[0] == 0
    assert (decodings.count((451, 300)), decodings.count((1200, 800))) == (1, 1)


def test_callers_cannot_change_the_shared_pixels():
    photo = Photo(CAT)
    before = photo.rgb().tobytes()
    for image in (photo.rgb(), photo.pixels()):
        image.paste(0, (0, 0, 99, 99))
    assert photo.rgb().tobytes() == photo.pixels().tobytes() == before


def test_a_list_of_photos_holds_the_pixels_of_one_and_a_pickle_none():
    content = encode(Image.new("RGB", (333, 222)), "PNG")
    photos = [Photo(content) for _ in range(5)]
    for photo in photos:
        photo.rgb()
    assert sum(map(_is_decoded, gc.get_objects())) == 1
    assert len(pickle.dumps(photos[-1])) < 5000


def _is_decoded(thing):
    return issubclass(type(thing), Image.Image) and thing.size == (333, 222)
