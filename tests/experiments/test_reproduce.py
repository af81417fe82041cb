import re

import pytest
from absl import flags
from PIL import Image

from sos_tf.cli.recipes import parse_recipe
from sos_tf.data.shapes import shape_items
from sos_tf.training.recipe import Recipe
from sos_tf.training.sources import Sources
from tests.support import ROOT

EXPERIMENTS = sorted(file.stem for file in (ROOT / "configs" / "experiments").glob("*.flags"))
SMALL = [
    *("--dataset=shapes", "--masks=shapes", "--backgrounds=shapes", "--filter_model="),
    *("--backbone=tiny", "--freeze=", "--steps=2", "--batch_size=2", "--seeds=1"),
]
CATEGORIES = ("dog", "person", "bus")


@pytest.fixture(scope="module")
def voc(tmp_path_factory):
    """The shapes' photos, each with the category CATEGORIES[number % 3]. train_1 is not in it."""
    folder = tmp_path_factory.mktemp("voc")
    for part in ("JPEGImages", "Annotations"):
        (folder / part).mkdir()
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    for item in (item for item in shape_items() if item.name != "train_1.png"):
        name = f"<name>{CATEGORIES[number(item.name) % 3]}</name>"
        (folder / "JPEGImages" / item.name).write_bytes(item.image)
        file = folder / "Annotations" / item.name.replace("png", "xml")
        file.write_text(f"<annotation><object>{name}{box}</object></annotation>")
    return folder


def number(name):
    return int(re.search(r"\d+", name)[0])


def trained_on(**fields):
    return {number(s.record.name) for s in Sources(Recipe(**fields)).samples("dataset")}


def cells(text, label):
    return re.search(rf"^\| {re.escape(label)} \| (.*) \|$", text, re.MULTILINE)[1].split(" | ")


def recipe(name):
    return parse_recipe([f"--flagfile=experiments/{name}"], "", flags.FlagValues())


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_experiments_are_valid_and_start_from_others(name):
    assert recipe(name).init.removeprefix("runs/") in ("", *EXPERIMENTS)


@pytest.mark.parametrize(
    ("name", "flag"), [("cm_a", "input_size"), ("cm_b", "map_loss"), ("cm_c", "map_loss")]
)
def test_controlled_models_differ_in_one_flag(name, flag):
    own, base = recipe(name).deciding(), recipe("fcn_short").deciding()
    assert [key for key in own if own[key] != base[key]] == [flag]


def test_shares_of_the_photos_are_nested_and_follow_the_seed():
    quarter, half, whole = (trained_on(dataset_share=share) for share in (0.25, 0.5, 1.0))
    assert quarter < half < whole
    assert (len(quarter), len(half)) == (len(whole) / 4, len(whole) / 2)
    assert trained_on(dataset_share=0.25, seed=1) != quarter


def test_a_left_out_category_stays_only_in_empty_photos(voc):
    expected = {n for n in trained_on() if n % 5 == 0 or (n % 3 != 0 and n != 1)}
    assert trained_on(boxes=str(voc), leave_out="animal") == expected


def test_the_subitizing_tables_are_printed_and_resumed(cli, counted, voc, tiny_run, tmp_path):
    groups = ["table3", "table6", "table8", "figure8", "figure10"]
    places = [f"--workdir={tmp_path}", f"--boxes={voc}", f"--map_model={tiny_run('vgg16_fcn')}"]
    places.append(f"--dataset={counted}")
    status, out, log = cli("reproduce", *groups, *SMALL, *places, "--input_size=32")
    assert status == 0
    assert log.count("Running cnn_syn with") == 1
    # Fifty photos are too few for the other baselines, which test_baselines.py holds to account.
    assert float(cells(out, "SalPyr")[5]) > float(cells(out, "Chance")[5])
    assert float(cells(out, "Counting")[5]) > 50
    assert cells(out, "animal (13)")[0] == "Chance"
    assert all(Image.open(tmp_path / f"figure{n}.png").width > 1000 for n in (8, 10))

    status, again, log = cli("reproduce", "table3", *SMALL, *places, "--input_size=32")
    assert (status, again in out, "Running" in log) == (0, True, False)
    status, _, log = cli("reproduce", "table8", *SMALL, *places, "--input_size=48")
    assert (status, "--input_size=32" in log) == (2, True)


def test_the_saliency_tables_are_printed(cli, shapes, tmp_path):
    places = [f"--workdir={tmp_path}", f"--test_maps={shapes}"]
    learning = ["--steps=20", "--accumulate=1", "--learning_rate=0.005", "--validation_size=2"]
    status, out, log = cli("reproduce", "table_ii", "table_iii", *SMALL, *learning, *places)
    assert (status, log.count("Running fcn with")) == (0, 1)
    assert cells(out, f"{shapes.name} | Ours")[:3] != cells(out, f"{shapes.name} | CM-A")[:3]
    auc, max_f, _ = map(float, cells(out, shapes.name)[:3])
    assert auc > 0.9  # A map that has learned nothing gets 0.5.
    assert max_f > 0.4
    assert (tmp_path / "table_ii.png").exists()


@pytest.mark.parametrize("flag", ["--seed=1", "--init=runs/cnn_ft"])
def test_flags_that_belong_to_an_experiment_are_refused(flag, cli, tmp_path):
    status, _, log = cli("reproduce", "table8", flag, f"--workdir={tmp_path}")
    assert (status, "--seeds" in log) == (2, True)
