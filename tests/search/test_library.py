import os
import shutil

import pytest

from sos_tf.search.library import default_file
from tests.search.material import best, found, pattern
from tests.support import CAT, COFFEE


def test_a_sub_folder_uses_the_index_around_it(cli, tagged):
    (tagged / "sub2").mkdir()
    shutil.copy(COFFEE, tagged / "sub2" / "beside.jpg")
    cli("index", tagged)
    assert found(cli, "0+", tagged / "sub", "--no_update").keys() == {"cat.jpg", "person.jpg"}
    shutil.copy(COFFEE, tagged / "sub" / "cup.jpg")
    out = cli("search", "ristretto", tagged / "sub", "--format=paths")[1]
    assert out == f"{tagged / 'sub' / 'cup.jpg'}\n"
    assert cli("index", tagged)[1].startswith("0 indexed, 6 unchanged, 0 moved, 0 removed")


def test_a_hidden_sub_folder_has_its_own_index(cli, tagged):
    (tagged / ".hidden").mkdir()
    shutil.copy(CAT, tagged / ".hidden")
    assert cli("index", tagged / ".hidden")[1].startswith("1 indexed")
    assert "0 removed" in cli("index", tagged)[1]


@pytest.mark.parametrize("then", ["nothing", "sorted", "replaced", "entered"])
def test_a_renamed_folder_keeps_its_index_and_tags(cli, tagged, then):
    renamed = tagged.rename(tagged.with_name(os.fsdecode(b"caf\xe9")))
    if then == "sorted":
        (renamed / "sub").rename(renamed / "other")
        (renamed / "grass.jpg").rename(renamed / "other" / "grass.jpg")
    if then == "replaced":
        tagged.mkdir()
        pattern("checks").save(tagged / "new.png")
        cli("index", tagged)
    if then == "entered":
        assert best(cli, "a cat", renamed / "sub", "--no_update") == "cat.jpg"
    assert cli("index", renamed)[1].startswith("0 indexed")
    assert best(cli, "ristretto", renamed) == "coffee.jpg"
    if then == "replaced":
        assert list(found(cli, "0+", tagged)) == ["new.png"]
    else:
        assert not default_file(tagged).exists()


def test_a_copy_does_not_take_the_index_for_good(cli, tagged, tmp_path):
    assert cli("index", shutil.copytree(tagged, tmp_path / "copy"))[1].startswith("4 indexed")
    backup = shutil.copytree(tagged, tmp_path / "backup")
    away = tagged.rename(tmp_path / "away")
    assert best(cli, "ristretto", backup) == "coffee.jpg"
    away.rename(tagged)
    assert best(cli, "ristretto", tagged) == best(cli, "ristretto", backup) == "coffee.jpg"


def test_a_failed_search_leaves_no_index_that_hides_another(cli, tagged, tmp_path):
    (tmp_path / "new").mkdir()
    assert cli("search", "sunset", tmp_path / "new")[0] == 2
    assert best(cli, "ristretto", tagged.replace(tmp_path / "new")) == "coffee.jpg"


def test_a_named_index_follows_its_folder_and_refuses_another(cli, photos, tmp_path):
    index, other = f"--index={tmp_path / 'i.db'}", tmp_path / "other"
    other.mkdir()
    shutil.copy(CAT, other)
    cli("index", photos, index)
    for command in (["index"], ["search", "cats"]):
        status, _, error = cli(*command, other, index)
        assert (status, f"is the index of {photos}" in error) == (2, True)
    moved = photos.rename(tmp_path / "moved")
    assert best(cli, "a cat", moved / "sub", index, "--no_update") == "cat.jpg"
    assert cli("index", moved, index)[1].startswith("0 indexed, 4 unchanged")
    assert cli("index", other, index, "--rebuild")[0] == 0
    assert list(found(cli, "0+", other, index)) == ["cat.jpg"]


def test_a_rename_inside_an_indexed_folder_keeps_the_tags(cli, photos):
    cli("tag", "tom", CAT, photos / "sub")
    cli("index", photos / "sub")
    cli("index", photos)
    assert best(cli, "tom", (photos / "sub").rename(photos / "pets")) == "cat.jpg"


def test_a_folder_keeps_its_tags_when_most_photos_move_out(cli, tagged, tmp_path):
    sorted_out = (tagged / "sub").rename(tmp_path / "sorted")
    (tagged / "grass.jpg").rename(sorted_out / "grass.jpg")
    assert cli("index", sorted_out)[0] == 0
    assert best(cli, "ristretto", tagged) == "coffee.jpg"
    assert best(cli, "ristretto", tagged.rename(tmp_path / "renamed")) == "coffee.jpg"


@pytest.mark.parametrize("more", [[], ["--model=glance"]])
def test_a_tag_outlives_the_rebuild_of_a_folder_inside_an_indexed_one(cli, photos, more):
    cli("search", "cats", photos)
    cli("tag", "tom", CAT, photos / "sub")
    assert cli("index", photos / "sub", "--rebuild", *more)[0] == 0
    assert best(cli, "tom", (photos / "sub").rename(photos / "pets")) == "cat.jpg"


def test_an_inner_index_gains_the_tags_around_it_and_keeps_its_own(cli, photos):
    cli("tag", "tom", CAT, photos / "sub")
    cli("tag", "tom", COFFEE, photos)
    cli("tag", "tabby", CAT, photos)
    assert best(cli, "tom", photos / "sub") == best(cli, "tabby", photos / "sub") == "cat.jpg"


def test_a_failed_index_does_not_hide_the_one_around_it(cli, tagged):
    assert cli("index", tagged / "sub", "--model=glance_mobile")[0] == 2
    assert best(cli, "a cat", tagged / "sub", "--no_update") == "cat.jpg"
