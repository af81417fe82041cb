import json

import numpy as np
import pytest
from PIL import Image

from sos_tf.core.locations import MATTING_NETWORKS
from sos_tf.cutout import matting
from sos_tf.exporting.bundle import matting_tflite
from sos_tf.models.saved import load_network
from sos_tf.runtimes.litert import Interpreters
from sos_tf.training.recipe import Recipe
from sos_tf.training.tasks import task_of


def test_overshooting_is_free_only_where_the_truth_is_at_its_end():
    task, truth = task_of(Recipe(model="matting_base")), np.uint8([255, 0, 128, 255])
    alphas = np.float32([1.5, -0.5, 1.5, 0.5])[:, None, None] * np.ones((4, 2, 2), np.float32)
    losses = task.losses({"unclipped": alphas}, {"alpha": truth[:, None, None]})
    np.testing.assert_allclose(losses["alpha"], [0, 0, 1.5, 0.625], atol=0.01)


def test_the_recipe_trains_a_network_that_converts_and_is_no_model_of_photos(cli, tmp_path):
    (tmp_path / "art").mkdir()
    Image.radial_gradient("L").convert("LA").save(tmp_path / "art" / "ring.png")
    run = tmp_path / "run"
    flags = ["--masks=shapes", f"--artwork={tmp_path / 'art'}", "--precision=float32", "--steps=3"]
    flags += ["--batch_size=2", "--cached_examples=4", "--validation_size=4", f"--workdir={run}"]
    assert cli("train", "--flagfile=matting_refiner", *flags)[0] == 0
    assert 0 < json.loads((run / "validation.json").read_text())["alpha_error"] < 0.3
    network = load_network(str(run))
    assert network.get_layer("heads").get_layer("change").get_weights()[0].any()
    image = np.random.default_rng(0).integers(0, 256, (32, 48, 4), np.uint8)
    converted = Interpreters(matting_tflite(network), 1).run({"image": image[None]}, 1)["alpha"]
    assert np.abs(converted - 255 * network(np.float32(image[None]))["alpha"].numpy()).mean() < 2
    status, _, errors = cli("predict", tmp_path / "art", f"--model={run}")
    assert (status, "gives no count or map" in errors) == (2, True)


@pytest.mark.parametrize("name", MATTING_NETWORKS)
def test_the_bundled_keras_weights_are_those_of_the_tflite_file(name):
    ramp = np.asarray(Image.radial_gradient("L").resize((96, 96)))
    image = np.dstack([np.where(ramp[..., None] > 110, (200, 60, 40), (40, 90, 50)), ramp])[None]
    expected = 255 * load_network(name)(np.float32(image))["alpha"].numpy()
    assert np.abs(expected - ramp).mean() > 10
    assert np.abs(matting._run(name, np.uint8(image)) - expected).mean() < 5


def test_artwork_may_lie_under_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Image.new("RGBA", (8, 6)).save(tmp_path / "ring.png")
    (read,) = task_of(Recipe(model="matting_base", artwork="~")).artwork()
    assert read().size == (8, 6)
