import keras
import numpy as np
import pytest
from PIL import Image

import sos_tf
from sos_tf.core.errors import UsageError
from sos_tf.data.catalog import prepare
from sos_tf.data.head_examples import HeadExamples, headless
from sos_tf.data.records import list_records
from sos_tf.models.networks import Architecture
from sos_tf.models.weights import load_weights, save_weights, stored_names
from sos_tf.training.recipe import Recipe
from sos_tf.training.start import starting_network
from sos_tf.training.tasks import task_of

BOX = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"


def photo(x, y):
    """A blue body with a red head of 24 pixels, on grey."""
    image = Image.new("RGB", (96, 96), "grey")
    image.paste("blue", (x - 6, y, x + 30, y + 50))
    image.paste("red", (x, y, x + 24, y + 24))
    return image


@pytest.fixture(scope="module")
def voc(tmp_path_factory):
    """Every other head is labelled."""
    folder = tmp_path_factory.mktemp("voc")
    for name in ("JPEGImages", "Annotations"):
        (folder / name).mkdir()
    for n, (x, y) in enumerate(np.random.default_rng(0).integers(6, 46, (24, 2)).tolist()):
        photo(x, y).save(folder / "JPEGImages" / f"{n:06}.png")
        part = f"<part><name>head</name>{BOX.format(x + 1, y + 1, x + 24, y + 24)}</part>"
        body = f"<name>person</name>{BOX.format(x - 5, y + 1, x + 30, y + 50)}{part * (n % 2)}"
        (folder / "Annotations" / f"{n:06}.xml").write_text(f"<a><object>{body}</object></a>")
    return folder


def redness(image):
    return np.float32(np.asarray(image)[..., 0] > 190)


@pytest.mark.parametrize("finder", [None, redness])
def test_a_head_without_a_box_is_unknown_unless_a_model_finds_it(voc, finder):
    make = HeadExamples(list_records(prepare(str(voc))), 128, finder)
    examples = list(map(make, range(20)))
    image, heads, known = (np.stack([x[name] for x in examples]) for name in examples[0])
    red, heads, known = redness(image) > 0, heads > 127, known > 127
    assert red[heads].mean() > 0.85
    assert red[known & ~heads].mean() < 0.002
    assert (known[red].mean() > 0.99) == bool(finder)


def test_the_crop_benchmarks_photos_teach_nothing(voc):
    held_out = [x for x in list_records(prepare(str(voc))) if int(x.name[:6]) % 3 == 0]
    with pytest.raises(sos_tf.SosError, match="needs photos"):
        HeadExamples(held_out, 32, None)


def test_a_head_in_two_bodies_is_that_of_the_one_whose_top_it_is():
    adult, child = [0.1, 0.1, 0.7, 1], [0.4, 0.5, 0.7, 1]
    lacking = headless(np.array([adult, child]), np.array([[0.5, 0.5, 0.6, 0.6]]))
    assert lacking.tolist() == [adult]


def test_the_stage_adds_a_head_map_and_changes_nothing_else(cli, voc, tmp_path):
    start, run = tmp_path / "start.keras", tmp_path / "run"
    architecture = Architecture.of("glance", "tiny", 64)
    keras.utils.set_random_seed(0)
    architecture.build().save(start)
    flags = ["--model=glance", "--backbone=tiny", "--input_size=64", "--head_map", "--steps=60"]
    flags += [f"--init={start}", "--freeze=backbone", f"--dataset={voc}", "--batch_size=8"]
    flags += ["--learning_rate=0.002", "--validation_size=8", f"--workdir={run}"]
    status, _, log = cli("train", *flags)
    assert status == 0, log
    before, after = (sos_tf.load(x).predict(photo(40, 20)) for x in (start, run))
    np.testing.assert_array_equal(after.embedding, before.embedding)
    np.testing.assert_array_equal(after.outputs["proposals"], before.outputs["proposals"])
    head_map = after.outputs["head_map"]  # A cell is three pixels.
    y, x = np.unravel_index(head_map.argmax(), head_map.shape)
    assert 40 <= 3 * x < 64 and 20 <= 3 * y < 44
    assert head_map[y, x] > 4 * np.median(head_map)

    tuning = Recipe(model="glance", init=str(run))
    network = starting_network(tuning, architecture).network
    task_of(tuning).prepare(network)
    save_weights(network.get_layer("heads"), file := tmp_path / "heads.weights.h5")
    assert "head_map" in stored_names(file)
    assert not load_weights(network.get_layer("heads"), file)
    assert not network.get_layer("heads").get_layer("head_map").trainable


@pytest.mark.parametrize("flags", [{"model": "vgg16_fcn"}, {"init": ""}, {"freeze": ""}])
def test_the_stage_needs_a_trained_glance_model_that_stays_as_it_is(flags):
    fields = {"model": "glance", "init": "glance", "freeze": "backbone"} | flags
    with pytest.raises(UsageError, match="--head_map"):
        task_of(Recipe(head_map=True, **fields))
