import os
import shutil

import pytest

import sos_tf
from sos_tf.core.locations import model_path
from sos_tf.search.library import default_file
from tests.search.material import best, found, released_photos, sql
from tests.support import CAT, ROOT


@pytest.fixture
def released(tmp_path):
    """A folder with an index of version 1."""
    folder = released_photos(tmp_path / "released")
    default_file(folder).parent.mkdir(parents=True)
    shutil.copy(ROOT / "tests" / "released" / "index.sqlite", default_file(folder))
    return folder


@pytest.fixture
def retrain(monkeypatch):
    """Gives the models that are loaded from now on another fingerprint."""
    load = sos_tf.load

    def change(fingerprint):
        def retrained(*names, **options):
            model = load(*names, **options)
            model.fingerprint = fingerprint
            return model

        monkeypatch.setattr(sos_tf, "load", retrained)

    return change


def test_version_1_answers_at_once_with_its_tags(cli, released):
    assert list(found(cli, "a cat", released, "--no_update")) == ["cat.jpg", "same cat.jpg"]
    assert best(cli, "barcodes", released, "--no_update") == "stripes.bmp"
    assert best(cli, released, f"--like={CAT}", "--no_update") == "cat.jpg"
    assert sql(released, "PRAGMA user_version") == [(2,)]


@pytest.mark.parametrize("name", ["index.sqlite", "index_v2.sqlite"])
@pytest.mark.parametrize("is_writable", [True, False])
def test_released_indexes_open_whole(cli, released, monkeypatch, name, is_writable):
    file = shutil.copy(ROOT / "tests" / "released" / name, default_file(released))
    before, access = file.read_bytes(), os.access
    if not is_writable:
        file.chmod(0o444)  # Root may write all the same, so it is told otherwise.
        monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and access(path, mode))
    assert len(found(cli, "0+", released, "--no_update")) == 4
    assert best(cli, "barcodes", released, "--no_update") == "stripes.bmp"
    shutil.copy(CAT, released / "new.jpg")
    assert found(cli, "a cat", released).keys() == {"cat.jpg", "same cat.jpg", "new.jpg"}
    assert cli("duplicates", released)[1].count(".jpg") == 3
    assert (file.read_bytes() != before) == is_writable


def test_version_1_is_found_after_a_rename(cli, released):
    assert best(cli, "barcode", released.rename(released.with_name("new"))) == "stripes.bmp"


def test_index_brings_counts_to_each_new_bundled_model(cli, released, retrain):
    sql(released, "UPDATE photos SET scores = x'0000000000000000000000000000803f00000000'")
    retrain("second")
    assert "An earlier model counted 4" in cli("search", "three cats", released)[2]
    assert best(cli, "three cats", released) == "cat.jpg"
    for fingerprint in ("second", "third"):
        retrain(fingerprint)
        assert cli("index", released) == (
            0,
            "4 indexed, 0 unchanged, 0 moved, 0 removed, 0 failed\n",
            "",
        )
    assert cli("search", "a cat", released)[2] == ""
    assert best(cli, "a cat", released) == "cat.jpg"
    assert best(cli, "barcode", released) == "stripes.bmp"


@pytest.mark.parametrize("version", [1, 2])
def test_a_users_own_model_is_never_switched_unasked(cli, released, retrain, tmp_path, version):
    own = f"--model={shutil.copy(model_path('glance'), tmp_path / 'own.tflite')}"
    retrain("own")
    if version == 1:
        sql(released, "UPDATE settings SET value = 'own' WHERE name = 'model'")
    else:
        assert cli("index", released, own)[0] == 2
        assert cli("index", released, own, "--rebuild")[0] == 0
    assert cli("index", released, own)[1].startswith("0 indexed, 4 unchanged")
    retrain("bundled")
    for folder, more in ((released, []), (released / "drawn", ["--rebuild"])):
        assert cli("index", folder, *more)[0] == 2
    status, out, error = cli("search", "a cat", released)
    assert (status, "cat.jpg" in out, "Another model" in error) == (0, True, True)
    assert sql(released, "SELECT DISTINCT model FROM contents") == [("own",)]
    assert cli("index", released, "--rebuild")[1].startswith("4 indexed")
    assert best(cli, "barcode", released) == "stripes.bmp"
