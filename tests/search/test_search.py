import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from PIL import Image

from sos_tf.errors import UsageError
from sos_tf.locations import EXAMPLE_PHOTOS
from sos_tf.search import indexing, vocabulary
from sos_tf.search.queries import Query, parse
from sos_tf.search.store import default_file, open_store
from sos_tf.search.tags import Bank
from tests.support import CAT, COFFEE, GRASS

ANY = (1, 2, 3, 4)
VOC = [
    "aeroplane",
    "bicycle",
    "bird",
    "boat",
    "bottle",
    "bus",
    "car",
    "cat",
    "chair",
    "cow",
    "diningtable",
    "dog",
    "horse",
    "motorbike",
    "person",
    "pottedplant",
    "sheep",
    "sofa",
    "train",
    "tvmonitor",
]


@pytest.mark.parametrize(
    ("text", "counts", "tag"),
    [
        ("two dogs", (2,), "dog"),
        (" 2 Dogs! ", (2,), "dog"),
        ("a cat", (1,), "cat"),
        ("a pair of horses", (2,), "horse"),
        ("three people", (3,), "person"),
        ("many birds", (4,), "bird"),
        ("7 buses", (4,), "bus"),
        ("dogs", ANY, "dog"),
        ("ants", ANY, "ant"),
        ("an airplane", (1,), "airplane"),
        ("two TVs", (2,), "tv"),
        ("couches", ANY, "sofa"),
        ("bikes", ANY, "bicycle"),
        ("two or more children", (2, 3, 4), "person"),
        ("4+ ping-pong balls", (4,), "ping pong ball"),
        ("three", (3,), None),
        ("no objects", (0,), None),
    ],
)
def test_queries(text, counts, tag):
    assert parse(text) == Query(counts, tag)


@pytest.mark.parametrize(
    ("text", "hint"), [("two dgos", "dog"), ("a big horse", "horse"), ("", "empty")]
)
def test_an_unknown_word_gets_the_nearest(text, hint):
    with pytest.raises(UsageError, match=hint):
        parse(text)


def test_the_bank_has_examples_of_every_noun():
    labels = set(Bank.load().labels.tolist())
    assert len(vocabulary.nouns()) >= 200
    assert [n for n in vocabulary.nouns() if not any(vocabulary.shows(n, x) for x in labels)] == []
    assert all(vocabulary.shows(parse(name).tag, name) for name in VOC)
    assert vocabulary.shows("animal", "dog")
    assert not vocabulary.shows("vehicle", "dog")


@pytest.fixture
def photos(tmp_path):
    return shutil.copytree(EXAMPLE_PHOTOS, tmp_path / "photos")


def best(cli, *arguments):
    return Path(json.loads(cli("search", *arguments, "--top=1", "--format=jsonl")[1])["path"]).name


def snapshot(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def test_search_by_word_count_example_and_own_tag(cli, photos, tmp_path):
    before = snapshot(photos)
    assert "sos-tf index" in cli("search", "a cat", photos)[2]
    assert cli("index", photos)[0] == 0
    assert best(cli, "a cat", photos) == best(cli, "animals", photos) == "cat.jpg"
    assert best(cli, "no objects", photos) == "grass.jpg"
    example = tmp_path / "examples" / "flipped.jpg"
    example.parent.mkdir()
    Image.open(COFFEE).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(example)
    assert (
        best(cli, photos, f"--like={example}")
        == best(cli, "1", photos, f"--like={example}")
        == "coffee.jpg"
    )
    assert cli("tag", "Ristretto", example.parent, photos)[0] == 0
    assert best(cli, "ristrettos", photos, f"--report={tmp_path / 'r.html'}") == "coffee.jpg"
    assert "coffee.jpg" in (tmp_path / "r.html").read_text()
    assert snapshot(photos) == before


def test_indexing_is_incremental(cli, photos):
    cli("index", photos)
    assert cli("index", photos)[1] == "0 indexed, 6 unchanged, 0 moved, 0 removed, 0 failed\n"
    (photos / "sub").mkdir()
    (photos / "cat.jpg").rename(photos / "sub" / "moved.jpg")
    (photos / "rocket.jpg").unlink()
    (photos / "coffee.jpg").write_bytes(b"broken")
    Image.open(GRASS).save(photos / "astronaut.jpg")
    Image.open(GRASS).save(photos / "new.png")
    status, out, error = cli("index", photos)
    assert (status, out) == (1, "2 indexed, 2 unchanged, 1 moved, 1 removed, 1 failed\n")
    assert "coffee.jpg" in error
    assert best(cli, "a cat", photos) == "moved.jpg"
    assert len(cli("search", "0+", photos, "--format=paths")[1].splitlines()) == 5


def test_an_interrupted_index_keeps_its_work(cli, photos, glance, monkeypatch):
    monkeypatch.setattr(indexing, "_COMMIT_SECONDS", 0)
    (photos / "d.jpg").touch()  # The fourth in order.

    def interrupt(problem):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), open_store(photos, create=True) as store:
        indexing.update(store, photos, glance, interrupt)
    assert cli("index", photos)[1].startswith("3 indexed, 3 unchanged")


def edit(photos, statement):
    with sqlite3.connect(default_file(photos)) as db:
        db.executescript(statement)


def test_models_are_never_mixed(cli, photos, tiny_export):
    cli("index", photos)
    assert (
        "needs glance"
        in cli("index", photos, "--rebuild", f"--model={tiny_export('glance', 'tflite')}")[2]
    )
    edit(photos, "UPDATE settings SET value = 'other' WHERE name = 'model'")
    status, _, error = cli("index", photos)
    assert (status, "Another model" in error) == (2, True)
    assert cli("index", photos, "--rebuild")[1].startswith("6 indexed")


def test_an_index_follows_a_new_bank_and_refuses_a_newer_format(cli, photos):
    cli("index", photos)
    edit(
        photos,
        "UPDATE settings SET value = '' WHERE name = 'bank'; UPDATE photos SET neighbours = ''",
    )
    assert best(cli, "a cat", photos) == "cat.jpg"
    edit(photos, "PRAGMA user_version = 2")
    assert "newer sos-tf" in cli("search", "a cat", photos)[2]


def test_a_file_that_is_no_index_is_left_alone(cli, photos):
    assert cli("index", photos, f"--index={photos / 'cat.jpg'}")[0] == 1
    assert (photos / "cat.jpg").read_bytes() == CAT.read_bytes()
