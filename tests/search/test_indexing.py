import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

from sos_tf.search import indexing
from sos_tf.search.library import default_file
from tests.search.material import best, found, pattern, sql
from tests.support import CAT, GRASS

UNCHANGED = "0 indexed, 4 unchanged, 0 moved, 0 removed, 0 failed\n"


def test_indexing_is_incremental(cli, tagged):
    assert cli("index", tagged)[1] == UNCHANGED
    (tagged / "sub" / "cat.jpg").rename(tagged / "moved.jpg")
    (tagged / "sub" / "person.jpg").unlink()
    (tagged / "coffee.jpg").write_bytes(b"broken")
    pattern("checks").save(tagged / "grass.jpg")
    Image.open(GRASS).save(tagged / "new.png")
    status, out, error = cli("index", tagged)
    assert (status, out) == (1, "2 indexed, 0 unchanged, 1 moved, 1 removed, 1 failed\n")
    assert "coffee.jpg" in error
    assert best(cli, "a cat", tagged) == "moved.jpg"
    assert found(cli, "0+", tagged).keys() == {"moved.jpg", "grass.jpg", "new.png"}


def interrupt_after(monkeypatch, photos):
    """Presses Ctrl-C when that many photos have been through the model."""
    record, left = indexing.Update._record, iter(range(photos))

    def interrupting(*arguments):
        if next(left, None) is None:
            monkeypatch.setattr(indexing.Update, "_record", record)
            raise KeyboardInterrupt
        record(*arguments)

    monkeypatch.setattr(indexing.Update, "_record", interrupting)


def test_an_interrupted_index_keeps_its_work(cli, photos, monkeypatch):
    interrupt_after(monkeypatch, 3)
    assert cli("index", photos)[0] == 130
    assert cli("index", photos)[1].startswith("1 indexed, 3 unchanged")


def test_an_interrupted_rebuild_loses_nothing_and_is_finished_later(cli, tagged, monkeypatch):
    interrupt_after(monkeypatch, 1)
    assert cli("index", tagged, "--rebuild")[0] == 130
    assert len(found(cli, "0+", tagged, "--no_update")) == 4
    assert cli("index", tagged)[1].startswith("3 indexed, 1 unchanged")
    assert best(cli, "ristretto", tagged) == "coffee.jpg"


def test_an_unmounted_drive_changes_nothing(cli, tagged, tmp_path):
    before = default_file(tagged).read_bytes()
    away = tagged.rename(tmp_path / "away")
    tagged.mkdir()
    for command in (["index"], ["search", "cats"], ["duplicates"]):
        status, out, error = cli(*command, tagged)
        assert (status, out, "mounted" in error) == (1, "", True)
    assert default_file(tagged).read_bytes() == before
    away.replace(tagged)
    assert cli("index", tagged)[1] == UNCHANGED


def test_a_rebuild_takes_an_empty_folder_at_its_word(cli, tagged, tmp_path):
    away = tagged.rename(tmp_path / "away")
    tagged.mkdir()
    assert "--rebuild" in cli("index", tagged)[2]
    status, out, _ = cli("index", tagged, "--rebuild")
    assert (status, out) == (0, "0 indexed, 0 unchanged, 0 moved, 4 removed, 0 failed\n")
    assert found(cli, "0+", tagged) == {}
    away.replace(tagged)
    assert best(cli, "ristretto", tagged) == "coffee.jpg"


def test_photos_that_come_back_cost_nothing_until_they_are_forgotten(cli, tagged, tmp_path):
    away = (tagged / "sub").rename(tmp_path / "away")
    assert "2 removed" in cli("index", tagged)[1]
    assert "0 removed" in cli("index", tagged)[1]
    away.rename(tagged / "sub")
    assert cli("index", tagged)[1] == UNCHANGED
    shutil.rmtree(tagged / "sub")
    cli("index", tagged)
    sql(tagged, "UPDATE files SET gone = gone - 91 * 86400")
    cli("index", tagged)
    for table in ("files", "contents", "embeddings"):
        assert sql(tagged, f"SELECT count(*) FROM {table}") == [(2,)]


@pytest.mark.parametrize(
    ("owner", "call", "denied"),
    [
        (os, "scandir", "photos"),
        (os, "scandir", "sub"),
        (Path, "stat", "cat.jpg"),
        (Path, "open", "cat.jpg"),
    ],
)
def test_what_cannot_be_read_stays_in_the_index(cli, tagged, monkeypatch, owner, call, denied):
    real = getattr(owner, call)

    def guarded(path, *arguments, **options):
        if Path(path).name == denied and tagged in [path, *Path(path).parents]:
            raise PermissionError(13, "Permission denied", str(path))
        return real(path, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(owner, call, guarded)
        status, _, error = cli("index", tagged, "--rebuild")
    assert (status, f"{denied}: Permission denied" in error) == (1, True)
    assert best(cli, "a cat", tagged, "--no_update") == "cat.jpg"


def test_a_model_that_does_not_fit_changes_nothing(cli, tagged):
    status, _, error = cli("index", tagged, "--rebuild", "--model=glance_mobile")
    assert (status, "no embedding" in error) == (2, True)
    assert cli("index", tagged)[1] == UNCHANGED


def test_an_index_follows_a_new_bank_and_refuses_a_newer_format(cli, tagged):
    sql(tagged, "UPDATE settings SET value = '' WHERE name = 'bank'")
    sql(tagged, "UPDATE contents SET neighbours = ''")
    assert best(cli, "a cat", tagged) == "cat.jpg"
    sql(tagged, "PRAGMA user_version = 3")
    assert "newer sos-tf" in cli("search", "a cat", tagged)[2]


def test_a_file_that_is_no_index_is_left_alone(cli, photos):
    assert cli("index", photos, f"--index={photos / 'sub' / 'cat.jpg'}")[0] == 1
    assert (photos / "sub" / "cat.jpg").read_bytes() == CAT.read_bytes()
