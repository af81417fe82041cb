import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from export.clients import tflite_client
from sos_tf.core.locations import BUNDLED
from tests.support import PERSON, difference, oriented


@pytest.mark.parametrize(("size", "orientation"), [((400, 300), 1), ((900, 1500), 6)])
def test_the_client_agrees_with_python(size, orientation, glance, capsys, tmp_path):
    photo, saved = tmp_path / "photo.jpg", tmp_path / "map.png"
    photo.write_bytes(oriented(Image.open(PERSON).resize(size), orientation))
    tflite_client.main(str(BUNDLED / "glance.tflite"), str(photo), str(saved))
    answer, expected = json.loads(capsys.readouterr().out), glance.predict(photo)
    assert (answer["count"], answer["boxes"]) == (1, [list(expected.boxes[0][:4])])
    assert difference(np.asarray(Image.open(saved)) / 255, expected.saliency) < 0.002


@given(st.tuples(st.integers(1, 200), st.integers(1, 200)))
def test_the_full_size_map_is_pillows_bicubic(size):
    small = np.random.default_rng(0).random((24, 31), np.float32)
    expected = 255 * np.clip(Image.fromarray(small).resize(size, Image.Resampling.BICUBIC), 0, 1)
    np.testing.assert_allclose(tflite_client.full_size(small, size), expected, atol=0.51)
