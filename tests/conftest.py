import csv
import functools
import os
import shutil
from pathlib import Path

import filelock
import hypothesis
import pytest

import sos_tf
from sos_tf.cli import main
from tests.support import TINY

pytest_plugins = ["tests.browsers"]
hypothesis.settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None)
hypothesis.settings.load_profile("quick")
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "2"


def pytest_collection_modifyitems(items):
    """The slow folders go first, so that the workers end together."""
    items.sort(
        key=lambda item: item.path.parent.name not in ("experiments", "exporting", "training")
    )


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TFDS_DATA_DIR", str(tmp_path_factory.mktemp("tfds")))
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("indexes")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """A folder with data/sos, data/duts-sample, data/scenes and weights/bvlc_googlenet.npz."""
    if "SOS_TF_TEST_DATA" not in os.environ:
        pytest.skip("SOS_TF_TEST_DATA does not name a folder of real photos")
    return Path(os.environ["SOS_TF_TEST_DATA"])


@pytest.fixture(scope="session")
def real_counts(real_data):
    """Photos of the SOS subset's training split, with their counts."""
    folder = real_data / "data" / "sos"
    with (folder / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train"]
    return {folder / row["image"]: int(row["count"][0]) for row in rows}


@pytest.fixture(scope="session")
def glance():
    return sos_tf.load()


@pytest.fixture
def cli(capsys):
    """Runs the command in this process. Returns its status, standard output and standard error."""

    def run(*arguments):
        capsys.readouterr()  # What came before, such as an export made on first use, is not its.
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """A copy of the folder that a command writes. One of pytest's workers runs it for all."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own / "shared"

    @functools.cache
    def make(name, *command):
        with filelock.FileLock(shared / f"{name}.lock"):
            if not (shared / f"{name}.done").exists():
                assert main([*command[:-1], f"{command[-1]}={shared / name}"]) == 0
                (shared / f"{name}.done").touch()
        return shutil.copytree(shared / name, own / name)

    return make


@pytest.fixture(scope="session")
def tiny_run(made_once):
    """The run folder of a model with the tiny backbone, trained on the generated shapes."""
    return lambda model: made_once(f"run_{model}", "train", *TINY[model], "--workdir")


@pytest.fixture(scope="session")
def tiny_export(made_once, tiny_run, shapes):
    def export(model, format):
        flags = [f"--model={tiny_run(model)}", f"--format={format}", f"--photos={shapes}/images"]
        flags += ["--variant=float32"] * (format == "tflite")
        return made_once(f"{format}_{model}", "export", *flags, "--output_dir")

    return export


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """Ten of the generated test photos as images/ and masks/. The count is the number modulo 5."""
    from sos_tf.data.shapes import shape_items

    folder = tmp_path_factory.mktemp("shapes")
    for item in [item for item in shape_items() if item.split == "test"][:10]:
        for part, content in (("images", item.image), ("masks", item.mask)):
            (folder / part).mkdir(exist_ok=True)
            (folder / part / item.name).write_bytes(content)
    return folder


@pytest.fixture(scope="session")
def counted(tmp_path_factory):
    """Fifty shapes of each split, with no label but the count of their sub-folder."""
    from sos_tf.data.shapes import shape_items

    folder = tmp_path_factory.mktemp("counted")
    for item in shape_items():
        if int(Path(item.name).stem.rpartition("_")[2]) < 50:
            (folder / item.split / str(item.count)).mkdir(parents=True, exist_ok=True)
            (folder / item.split / str(item.count) / item.name).write_bytes(item.image)
    return folder
