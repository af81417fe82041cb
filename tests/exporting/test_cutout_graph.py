"""The graph's cut-out against Python's, from the same outputs and with the same simple matte."""

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from sos_tf import Prediction
from sos_tf.core.errors import NoSubjectError
from sos_tf.core.outputs import MAX_BOXES, kept_boxes
from sos_tf.cutout import matting
from sos_tf.exporting.cutout import signature
from sos_tf.exporting.cutout.signature import Cutouts, with_subject
from sos_tf.exporting.headers import read_header
from sos_tf.images import Photo, encode, profiles
from tests.support import COFFEE, decoded, difference, oriented

SIDE = 48


def matte(images):
    """It hardens the alpha and moves it by the colour, so a misplaced tile shows. Blue is lost."""
    levels = tf.cast(images, tf.int32)
    moved = (levels[..., 3] - 128) * 3 + levels[..., 0] // 2 + 64
    is_blue = tf.reduce_all(levels[..., :3] == (0, 0, 255), -1)
    return tf.cast(tf.where(is_blue, 0, tf.clip_by_value(moved, 0, 255)), tf.uint8)


@pytest.fixture(autouse=True)
def same_matte(monkeypatch):
    monkeypatch.setattr(matting, "_run", lambda _, images: matte(images).numpy())
    monkeypatch.setattr(signature, "bundled_matte", lambda _: matte)


@tf.function(autograph=False)
def graph(content, outputs):
    found = with_subject(outputs)
    return found | Cutouts(None)(content, read_header(content), found)


def network_outputs(discs, scores):
    """For discs of x, y, radius and height in the map. Those past the count are strays."""
    y, x = (np.indices((SIDE, SIDE)) + 0.5) / SIDE
    depths = [(r - np.hypot(x - cx, y - cy)) * SIDE for cx, cy, r, _ in discs]
    saliency = np.max(
        [d.clip(0, 2) / 2 * disc[3] for d, disc in zip(depths, discs, strict=True)], 0
    )
    proposals, logits = np.zeros((MAX_BOXES, 5)), np.full((SIDE, SIDE, MAX_BOXES), -99.0)
    for number, (cx, cy, r, _) in enumerate(discs):
        proposals[number] = np.clip([cx - r, cy - r, cx + r, cy + r, 0.9 - number / 10], 0, 1)
        logits[..., number] = depths[number]
    outputs = {"saliency": saliency, "scores": scores, "proposals": proposals}
    return {k: np.float32(x) for k, x in (outputs | {"object_logits": logits}).items()}


def served(content, outputs):
    count, proposals = np.int32(outputs["scores"].argmax()), outputs["proposals"]
    kept = proposals * kept_boxes(count, np.arange(MAX_BOXES), proposals[:, 4])[:, None]
    derived = {"count": count, "boxes": kept[:, :4], "box_scores": kept[:, 4]}
    given = {k: tf.constant(x) for k, x in (outputs | derived).items()}
    return {k: x.numpy() for k, x in graph(tf.constant(content), given).items()}


def photo(*size):
    return Image.open(COFFEE).resize(size)


def blue_from(left):
    image = photo(360, 240)
    image.paste("blue", (left, 0, 360, 240))
    return encode(image, "PNG")


def translucent():
    image = photo(200, 150)
    image.putalpha(Image.linear_gradient("L").resize(image.size).point(lambda x: 3 * x - 200))
    return image


PAIR = [(0.3, 0.5, 0.25, 1), (0.7, 0.4, 0.2, 0.6), (0.9, 0.9, 0.08, 1)]
TWO, NONE = np.eye(5)[2], [0.6, 0.1, 0.3, 0, 0]
CASES = {
    "a pair and a stray": (oriented(photo(400, 300), 6), PAIR, TWO),
    "tiles": (encode(photo(1451, 333), "JPEG"), PAIR, TWO),
    "a thin panorama": (encode(photo(4302, 6), "PNG"), PAIR, TWO),
    "one pixel": (encode(photo(1, 1), "PNG"), [(0.5, 0.5, 0.7, 1)], TWO),
    "counted as empty": (encode(photo(90, 120), "WEBP"), PAIR, NONE),
    "a crowd": (encode(photo(120, 90), "BMP"), PAIR, np.eye(5)[4]),
    "one object lost": (blue_from(180), PAIR, TWO),
    "all lost": (blue_from(0), PAIR, TWO),
    "translucent": (encode(translucent(), "PNG"), PAIR, TWO),
}


@pytest.mark.parametrize("case", CASES)
def test_the_graph_cuts_out_as_python_does(case):
    content, discs, scores = CASES[case]
    outputs = network_outputs(discs, scores)
    expected = Prediction(None, (Photo(content), outputs)).with_subject()
    reply = served(content, outputs)
    assert (reply["ok"], reply["count"]) == (True, expected.count)
    np.testing.assert_allclose(reply["subject"], expected.subject, atol=1e-5)
    assert np.count_nonzero(reply["box_scores"]) == len(expected.boxes)
    assert difference(decoded(reply["cutout_png_bytes"]), expected.cutout()) < 0.3
    assert np.mean(expected.object_ids != np.array(decoded(reply["object_ids_png_bytes"]))) < 0.002


@pytest.mark.parametrize(
    ("disc", "scores"), [((0.5, 0.5, 0.3, 0.1), NONE), ((0.5, 0.5, 0.05, 1), np.eye(5)[0])]
)
def test_a_faint_map_or_a_ruled_out_speck_is_no_subject(disc, scores):
    content, outputs = encode(photo(40, 30), "PNG"), network_outputs([disc], scores)
    with pytest.raises(NoSubjectError):
        Prediction(None, (Photo(content), outputs)).cutout()
    reply = served(content, outputs)
    assert (reply["ok"], reply["count"], reply["cutout_png_bytes"]) == (False, 0, b"")


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_a_cutout_keeps_an_rgb_profile_of_any_usual_size(format):
    outputs, wide = network_outputs(PAIR, TWO), profiles.matrix_profile(profiles.ADOBE_RGB, 2.2)
    large = [
        size.to_bytes(4) + wide[4:] + np.random.default_rng(0).bytes(size - len(wide))
        for size in (9000, 65535, 65536, 600_000)
    ]
    cases = [("RGB", profile, profile) for profile in (wide, *large)]
    cases += [("L", wide.replace(b"RGB ", b"GRAY"), None), ("RGB", b"", None)]
    for mode, profile, expected in cases:
        content = encode(photo(40, 30).convert(mode), format, icc_profile=profile)
        result = decoded(served(content, outputs)["cutout_png_bytes"])
        assert result.info.get("icc_profile") == expected  # Pillow checks both checksums.


def test_a_cutout_does_not_take_the_profile_of_a_second_picture():
    picture, wide = photo(40, 30), profiles.matrix_profile(profiles.ADOBE_RGB, 2.2)
    content = encode(picture, "JPEG") + encode(picture, "JPEG", icc_profile=wide)
    result = decoded(served(content, network_outputs(PAIR, TWO))["cutout_png_bytes"])
    assert "icc_profile" not in result.info
