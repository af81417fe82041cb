import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from PIL import Image

import sos_datasets
from sos_tf.images import encode
from tests.support import CAT, ROOT

# Runs the command as a plain install would: TensorFlow and Keras cannot be imported.
# Nor can pillow-heif, which a distributor may leave out.
PLAIN = """import sys
sys.path[:0] = sys.argv.pop(1), "latest"
sys.modules.update(tensorflow=None, keras=None, tensorflow_datasets=None, pillow_heif=None)
import sos_tf.cli
assert sos_tf.__file__.startswith(sys.path[0])
sys.exit(sos_tf.cli.main())"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    ignored = shutil.ignore_patterns(".*", "runs", "exports", "build", "node_modules", "*.egg-info")
    source = shutil.copytree(ROOT, folder / "source", ignore=ignored)
    build = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, source]
    subprocess.run(build, check=True)
    assert next(folder.glob("*.whl")).stat().st_size < 95e6
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    # The test tools hold NumPy back, and a plain install gets the latest.
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder / "latest"]
    subprocess.run([*pip, "numpy"], check=True)
    return folder / "site"


def plain(installed, *arguments):
    command = [sys.executable, "-c", PLAIN, installed, *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=installed.parent)


def test_wheel_holds_recipes_and_cards_under_its_own_names(installed):
    assert {path.name for path in installed.glob("*/")} == {
        "sos_tf",
        "sos_datasets",
        "sos_configs",
        "sos_tf-0.2.0.dist-info",
    }
    assert (installed / "sos_configs" / "quick.flags").exists()
    for name in sos_datasets.NAMES:
        assert (installed / "sos_datasets" / name / "CITATIONS.bib").exists()


def test_a_plain_install_runs_its_commands_in_silence(installed, shapes):
    for arguments, expected in [
        (["predict", CAT, "--report=report.html"], "cat.jpg"),
        (["predict", CAT, "--model=glance_fine"], "cat.jpg"),
        (["cutout", CAT, "cat.png", "--model=glance", "--size=99x99", "--shadow"], "cat.png"),
        (["crop", CAT, "--aspect=3:1", "--output_dir=crops"], "cat_crop.jpg"),
        (["index", CAT.parent], "8 indexed"),
        (["search", "a cat", CAT.parent, "--top=1"], "cat.jpg"),
        (["evaluate", f"--dataset={shapes}"], "max F"),
    ]:
        result = plain(installed, *arguments)
        assert (result.returncode, result.stderr) == (0, "")
        assert expected in result.stdout


def test_without_its_decoder_a_heic_is_named_and_the_rest_are_read(installed, tmp_path):
    for name, format in [("a.heic", "HEIF"), ("b.avif", "AVIF")]:
        (tmp_path / name).write_bytes(encode(Image.open(CAT).resize((64, 64)), format))
    (tmp_path / "c.jpg").write_text("not a photo")
    result = plain(installed, "predict", tmp_path, "--model=glance_mobile", "--format=jsonl")
    heic, avif, text = map(json.loads, result.stdout.splitlines())
    assert (result.returncode, avif["width"]) == (1, 64)
    assert "pip install pillow-heif" in heic["error"]
    assert text["error"].startswith("not a JPEG")


@pytest.mark.parametrize(
    ("command", "extra"), [("train --flagfile=quick", "train"), ("reproduce table3", "baselines")]
)
def test_a_missing_extra_is_named_in_one_line(installed, command, extra):
    result = plain(installed, *command.split())
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert f"{extra} extra" in line


@pytest.mark.parametrize("command", ["", "predict", "train"])
def test_help_loads_nothing_heavy(command):
    script = "import sys, sos_tf.cli; sys.modules['numpy'] = None; sos_tf.cli.main()"
    arguments = [sys.executable, "-c", script, *command.split(), "--help"]
    assert "usage: sos-tf" in subprocess.check_output(arguments, text=True)
