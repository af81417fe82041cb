import shutil

import numpy as np
import pytest

from sos_tf.images import Photo
from sos_tf.search.siglip.cache import PUBLISHED
from sos_tf.search.siglip.model import Siglip
from tests.search.material import best, found, pattern, sql, tiny_siglip
from tests.support import CAT


@pytest.fixture
def tiny(tmp_path):
    return tiny_siglip(tmp_path / "siglip")


def spaces(folder):
    return sql(folder, "SELECT count(*) FROM embeddings GROUP BY space")


def test_the_published_model(cli, photos):
    assert cli("index", photos, "--text")[0] == 0
    assert best(cli, "green grass", photos) == "grass.jpg"
    assert list(found(cli, "an espresso on a saucer", photos)) == ["coffee.jpg"]
    assert best(cli, "one man with a camera", photos) == "person.jpg"
    assert found(cli, "three men with a camera", photos) == found(cli, "giraffe", photos) == {}
    assert best(cli, "a man", photos) == "person.jpg"
    assert found(cli, "a woman", photos).get("person.jpg", 0) < 0.25
    assert best(cli, "a man without a hat", photos) == "person.jpg"
    assert found(cli, "a man without a camera", photos) == {}
    assert found(cli, "no grass", photos).keys() >= {"cat.jpg", "coffee.jpg"}
    assert "grass.jpg" not in found(cli, "no grass", photos)
    # The expected values are those of the publisher's model, run by transformers.
    model = Siglip(PUBLISHED)
    assert model.tokens("Dogs on a beach!")[:7] == [3014, 277, 262, 266, 2178, 1, 1]
    assert len(model.tokens("word " * 90)) == 64
    photo, text = model.photo_embedder(1)(Photo(CAT)), model.embed_text("a photo of a cat")
    np.testing.assert_allclose(
        photo[:6], [0.0185, -0.0069, -0.0214, -0.0051, -0.0019, 0.0019], atol=0.006
    )
    np.testing.assert_allclose(
        text[:6], [0.0161, -0.0002, -0.0126, -0.0177, -0.0121, 0.0223], atol=0.003
    )


def test_the_index_remembers_its_text_model(cli, tagged, tiny, tmp_path):
    assert cli("index", tagged, f"--text_model={tiny}")[1].startswith("4 indexed")
    assert cli("index", tagged, "--text")[1].startswith("0 indexed")
    pattern("checks").save(tagged / "new.png")
    shutil.rmtree(tmp_path / "cache")
    assert len(found(cli, "lazy fox", tagged)) == 5
    assert list(found(cli, "ristretto", tagged)) == ["coffee.jpg"]
    assert cli("index", tagged, "--rebuild")[0] == 0
    assert spaces(tagged) == [(5,), (5,)]
    assert cli("index", tagged / "sub", "--no_text")[0] == 2
    assert cli("index", tagged, "--no_text")[0] == 0
    assert spaces(tagged) == [(5,)]
    assert cli("search", "lazy fox", tagged)[0] == 2


def test_the_number_is_scored_by_the_count(cli, photos, tiny, glance):
    cli("index", photos, f"--text_model={tiny}")
    anyhow, one = (found(cli, query, photos) for query in ("lazy fox", "one lazy fox"))
    assert anyhow.keys() - one.keys() == {"grass.jpg"}
    expected = anyhow["cat.jpg"] * glance.predict(CAT).scores[1]
    assert one["cat.jpg"] == pytest.approx(expected, rel=1e-3)


def test_photos_that_the_text_model_has_not_seen_are_counted(cli, tagged, tiny):
    cli("index", tagged / "sub", f"--text_model={tiny}")
    assert "yet to see 2" in cli("search", "lazy fox", tagged, "--no_update")[2]
    assert cli("search", "lazy fox", tagged)[2] == ""


def test_text_models_are_never_mixed(cli, photos, tiny, tmp_path):
    cli("index", photos, f"--text_model={tiny}")
    before = found(cli, "lazy fox", photos)
    tiny_siglip(tiny, seed=1)
    assert found(cli, "lazy fox", photos) == before
    shutil.rmtree(tmp_path / "cache")
    assert "no longer holds" in cli("search", "lazy fox", photos)[2]
    assert cli("index", photos, f"--text_model={tiny}")[1].startswith("4 indexed")
    assert found(cli, "lazy fox", photos) != before
    assert spaces(photos) == [(4,), (4,)]


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "spiece.model"])
def test_a_damaged_text_model_changes_nothing(cli, tagged, tiny, name):
    for damage, cause in ((lambda f: f.write_text("{}"), "damaged"), (lambda f: f.unlink(), name)):
        damage(tiny / name)
        status, _, error = cli("index", tagged, f"--text_model={tiny}", "--rebuild")
        assert (status, cause in error, error.count("\n")) == (1, True, 1)
    assert cli("index", tagged)[1].startswith("0 indexed")


def test_a_failed_download_says_what_to_do(cli, photos, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    status, _, error = cli("index", photos, "--text")
    assert (status, "813 MB" in error, "--text_model" in error) == (1, True, True)
