import shutil

import pytest

from tests.support import CAT, COFFEE, GRASS, PERSON


@pytest.fixture(autouse=True)
def own_indexes(tmp_path, monkeypatch):
    """An index follows a folder's photos, so it would follow them from one test to the next."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "indexes"))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "cache")


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    (folder / "sub").mkdir(parents=True)
    for photo, name in [
        (CAT, "sub/cat.jpg"),
        (COFFEE, "coffee.jpg"),
        (GRASS, "grass.jpg"),
        (PERSON, "sub/person.jpg"),
    ]:
        shutil.copy(photo, folder / name)
    return folder


@pytest.fixture
def tagged(cli, photos):
    """Indexed photos, with the word "ristretto"."""
    assert cli("index", photos)[0] == cli("tag", "Ristretto", COFFEE, photos)[0] == 0
    return photos
