import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from sos_tf.core.errors import DataError
from sos_tf.models import layers
from sos_tf.models.backbones import googlenet
from sos_tf.models.boxes import Proposals, cell_centres
from sos_tf.models.networks import Architecture
from sos_tf.models.object_masks import object_logits
from tests.support import CAT

RNG = np.random.default_rng(0)
sides = st.integers(1, 40)


@given(sides, sides, sides, sides)
def test_bicubic_matches_pillow(rows, columns, height, width):
    small = RNG.random((rows, columns), np.float32)
    expected = Image.fromarray(small).resize((width, height), Image.Resampling.BICUBIC)
    np.testing.assert_allclose(
        layers.resize_bicubic(small[None], height, width)[0], expected, atol=1e-4
    )


def test_bicubic_matches_tensorflow():
    small = RNG.random((2, 38, 50), np.float32)
    expected = tf.image.resize(small[..., None], (300, 400), "bicubic")[..., 0]
    np.testing.assert_allclose(layers.resize_bicubic(small, 300, 400), expected, atol=2e-3)


def test_local_response_norm_matches_tensorflow():
    x = RNG.random((1, 3, 3, 16), np.float32) * 500
    expected = tf.nn.local_response_normalization(x, 2, 1, 2e-5, 0.75)
    np.testing.assert_allclose(layers.LocalResponseNorm()(x), expected, rtol=1e-4)


def test_pixel_shuffle_matches_tensorflow():
    x = RNG.random((2, 3, 5, 32), np.float32)
    np.testing.assert_array_equal(layers.PixelShuffle(4)(x), tf.nn.depth_to_space(x, 4))


def test_proposals_merge_twins_and_keep_neighbours():
    boxes = np.float32([[[0, 0, 0.5, 1], [0.02, 0, 0.5, 1], [0.45, 0, 1, 1], [0, 0, 0, 0]]])
    proposals = Proposals()(boxes, np.float32([[[0.9], [0.8], [0.7], [0]]])).numpy()[0]
    np.testing.assert_allclose(
        proposals[:2], [[0.01, 0, 0.5, 1, 0.9], [0.45, 0, 1, 1, 0.7]], atol=0.01
    )
    assert proposals[2:, 4].max() == 0


def test_a_kernel_overrules_the_box_rule_where_boxes_overlap():
    boxes = np.float32([[[0, 0, 0.75, 1], [0.25, 0, 1, 1]]])
    side = (cell_centres(16)[:, 0] > 0.5).astype(int)
    features = np.zeros((1, 8, 8, 16), np.float32)
    features[:, :4, :, 0] = features[:, 4:, :, 1] = 1
    parts = {
        "cell_boxes": boxes[:, side],
        "cell_logits": np.zeros((1, 16, 1), np.float32),
        "pixel_features": features,
    }

    def owners(strength):
        kernels = strength * np.eye(16, dtype=np.float32)[None, side]
        return object_logits(boxes, parts | {"cell_kernels": kernels}).numpy()[0].argmax(axis=-1)

    assert owners(0).tolist() == [[0] * 4 + [1] * 4] * 8
    assert owners(6).tolist() == [[0] * 7 + [1]] * 4 + [[0] + [1] * 7] * 4


def test_vgg16_fcn_has_the_papers_size():
    network = Architecture.of("vgg16_fcn").build()
    assert round(network.count_params() * 4 / 1e6, 1) == 81.9
    image = np.zeros((1, 37, 50, 3), np.float32)
    assert network.get_layer("backbone")(image)["features"].shape == (1, 5, 7, 512)
    assert network(image)["saliency"].shape == (1, 37, 50)


def test_googlenet_names_a_cat(real_data):
    file = real_data / "weights" / "bvlc_googlenet.npz"
    architecture = Architecture.of("inception_v1")
    network = architecture.build()
    architecture.load_pretrained(network, file)
    pooled = network.get_layer("backbone")(np.float32(Image.open(CAT).resize((224, 224)))[None])
    with np.load(file) as stored:
        logits = pooled["pooled"].numpy() @ stored["loss3/classifier/kernel"].reshape(1024, -1)
    assert logits.argmax() in range(281, 286)  # ImageNet's house cats.


def test_googlenet_reads_the_model_zoos_graph(tmp_path):
    """The onnx package ships the zoo's graph without its weights; these are numbered by layer."""
    import onnx

    folder = onnx.__path__[0] + "/backend/test/data/light"
    model = onnx.load(f"{folder}/light_inception_v1.onnx")
    shapes = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "ConstantOfShape":
            array = np.zeros(shapes[node.input[0]], np.float32)
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, node.output[0]))
    onnx.save(model, tmp_path / "googlenet.onnx")
    weights = googlenet.pretrained(tmp_path / "googlenet.onnx")
    image = keras.Input((224, 224, 3))
    for layer in keras.Model(image, googlenet.build(image)).layers:
        assert [w.shape for w in layer.weights] == [w.shape for w in weights.get(layer.name, [])]


@pytest.mark.parametrize(
    ("backbone", "where"), [("googlenet", "onnxmodelzoo"), ("vgg16", "timm/vgg16")]
)
def test_missing_weights_say_where_to_get_them(backbone, where, tmp_path):
    architecture = Architecture.of("inception_v1", backbone, 32)
    with pytest.raises(DataError, match=where):
        architecture.load_pretrained(architecture.build(), tmp_path / "missing")
