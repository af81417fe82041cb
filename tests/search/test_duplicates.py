import json
import shutil
from pathlib import Path

from PIL import Image

from tests.support import CAT, COFFEE


def groups(cli, folder):
    status, out, _ = cli("duplicates", folder, "--format=jsonl")
    assert status == 0
    rows = map(json.loads, out.splitlines())
    return [[Path(photo["path"]).name for photo in row["photos"]] for row in rows]


def test_copies_resized_photos_and_bursts_are_grouped_largest_first(cli, photos):
    assert cli("duplicates", photos) == (0, "", "sos-tf: No two photos are near-identical.\n")
    cat = Image.open(CAT)
    cat.reduce(2).save(photos / "a small.jpg", quality=60)
    cat.rotate(1).crop((15, 8, cat.width - 5, cat.height - 5)).save(photos / "burst.png")
    shutil.copy(COFFEE, photos / "copy.jpg")
    (photos / "a link.jpg").symlink_to(photos / "grass.jpg")
    before = sorted(photos.rglob("*"))
    expected = [["cat.jpg", "burst.png", "a small.jpg"], ["coffee.jpg", "copy.jpg"]]
    assert groups(cli, photos) == groups(cli, photos) == expected
    assert groups(cli, photos / "sub") == []
    assert f"{cat.width}x{cat.height}" in cli("duplicates", photos)[1].splitlines()[1]
    assert sorted(photos.rglob("*")) == before


def test_groups_reach_across_blocks(cli, photos, monkeypatch):
    monkeypatch.setattr("sos_tf.search.duplicates._BLOCK", 2)
    Image.open(COFFEE).reduce(2).save(photos / "z.png")
    assert groups(cli, photos) == [["coffee.jpg", "z.png"]]


def test_an_empty_folder_has_none(cli, tmp_path):
    assert groups(cli, tmp_path) == []
