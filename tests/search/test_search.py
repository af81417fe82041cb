import shutil

import pytest
from PIL import Image

from tests.search.material import best, found
from tests.support import CAT, COFFEE, GRASS


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def test_search_by_word_count_example_and_own_tag(cli, photos, tmp_path):
    before = snapshot(photos)
    assert best(cli, "a cat", photos) == best(cli, "photos of animals", photos) == "cat.jpg"
    assert best(cli, "no objects", photos) == "grass.jpg"
    example = tmp_path / "examples" / "flipped.jpg"
    example.parent.mkdir()
    Image.open(COFFEE).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(example)
    like = f"--like={example}"
    assert best(cli, photos, like) == best(cli, "1", photos, like) == "coffee.jpg"
    assert cli("tag", "Ristretto", example.parent, photos)[0] == 0
    assert best(cli, "ristrettos", photos) == "coffee.jpg"
    assert snapshot(photos) == before


def test_examples_and_users_tags_find_scenes(cli, photos):
    assert found(cli, photos, f"--like={GRASS}") == {"grass.jpg": pytest.approx(1, abs=0.02)}
    cli("tag", "lawn", GRASS, photos)
    assert found(cli, "a lawn", photos) == {"grass.jpg": pytest.approx(1, abs=0.1)}


def test_poor_matches_are_left_out(cli, photos):
    assert list(found(cli, "cats", photos)) == ["cat.jpg"]
    for query in ("three cats", "airplanes"):
        assert cli("search", query, photos) == (0, "", "sos-tf: No photo matches that.\n")


def test_an_unknown_word_gets_the_command_that_makes_it_work(cli, photos):
    folder = photos.rename(photos.with_name("my photos"))
    status, _, error = cli("search", "sunset", folder)
    assert status == 2
    assert error.endswith(f"run: sos-tf index '{folder}' --text\n")


def test_search_updates_the_current_folder_first(cli, photos, monkeypatch):
    monkeypatch.chdir(photos)
    assert "no index yet" in cli("search", "cats", "--no_update")[2]
    assert cli("search", "cats", "--format=paths") == (0, "sub/cat.jpg\n", "")
    shutil.copy(CAT, "new.jpg")
    (photos / "broken.jpg").touch()
    assert list(found(cli, "cats", "--no_update")) == ["cat.jpg"]
    status, out, error = cli("search", "cats", "--format=paths")
    assert (status, out) == (0, "new.jpg\nsub/cat.jpg\n")
    assert error == "sos-tf: 1 of the files cannot be read. `sos-tf index .` names them.\n"
    assert best(cli, f"--like={GRASS}") == "grass.jpg"


def test_a_report_replaces_only_that_of_the_same_search(cli, photos, tmp_path):
    page = tmp_path / "r.html"
    page.write_text("mine")
    cats = ("search", "cats", photos, f"--report={page}")
    assert (cli(*cats)[0], page.read_text()) == (2, "mine")
    assert cli(*cats, "--overwrite")[0] == cli(*cats)[0] == 0
    assert cli("search", "people", photos, f"--report={page}")[0] == 2
    assert "cat.jpg" in page.read_text()


def test_what_is_ruled_out_is_not_found(cli, tagged):
    others = {"coffee.jpg", "grass.jpg", "person.jpg"}
    assert found(cli, "no cats", tagged).keys() == found(cli, "-cat", tagged).keys() == others
    assert list(found(cli, "animals -horse", tagged)) == ["cat.jpg"]
    assert found(cli, "animals without cats", tagged) == {}
    assert found(cli, "-cat", tagged, f"--like={CAT}") == {}
    assert found(cli, "-ristretto -person", tagged).keys() == {"cat.jpg", "grass.jpg"}
    for query in ("cats -sunset", "people without children"):
        status, _, error = cli("search", query, tagged)
        assert (status, error.endswith("--text\n")) == (2, True)
