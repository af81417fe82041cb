import shutil

import pytest

from benchmarks.server_process import running
from tests.server.material import QUICK, refused, same_pixels

NAMES = ["<b>cat.jpg", "broken.jpg", "link.jpg", "sub/coffee.jpeg", "sub/coffee.jpg"]
CAT, BROKEN, LINK, NAMESAKE, COFFEE = range(5)
STEPS = ["box=60,5,170,130", "add=20,60,220,155", "drop=140,110", "keep=100,40"]


@pytest.fixture(scope="module")
def folders(photos, tmp_path_factory):
    source, target = tmp_path_factory.mktemp("in"), tmp_path_factory.mktemp("out")
    (source / "sub").mkdir()
    for number, name in ((CAT, "cat.jpg"), (NAMESAKE, "jaguars.jpg"), (COFFEE, "coffee.jpg")):
        shutil.copy(photos / name, source / NAMES[number])
    (source / NAMES[BROKEN]).write_text("not a photo")
    (source / NAMES[LINK]).symlink_to(photos / "cat.jpg")
    return source, target


@pytest.fixture(scope="module")
def editor(folders):
    with running("edit", *folders, QUICK, "--no_browser", "--threads=1") as editor:
        yield editor


def ask(editor, photo, what, **fields):
    return editor.client.post(f"/page/photos/{photo}/{what}", data=fields)


def test_it_serves_only_its_folders_and_only_with_its_token(editor):
    listed = editor.client.post("/page/settings").json()["photos"]
    assert [photo["name"] for photo in listed] == NAMES
    assert editor.client.post("/page/settings", headers={"Authorization": ""}).status_code == 401
    assert "outside the folder" in refused(ask(editor, LINK, "original"))[1]
    assert "Cannot be read" in editor.client.post(f"/page/folder/{BROKEN}").json()[0]["error"]
    assert {ask(editor, key, "original").status_code for key in (-1, 5, "cat.jpg")} == {404}


def test_a_correction_survives_a_batch_and_can_be_revised(editor, folders, cli):
    saved, result = ask(editor, COFFEE, "save", step=STEPS), folders[1] / "sub/coffee-2_cutout.png"
    assert saved.headers["X-Saved"] == "sub/coffee-2_cutout.png"
    assert same_pixels(saved.content, result)
    before = result.read_bytes()
    assert "Kept 1 corrected" in cli("cutout", *folders, QUICK, "--overwrite")[2]
    assert result.read_bytes() == before

    ask(editor, COFFEE, "forget")
    assert ask(editor, COFFEE, "facts").json()["steps"] == STEPS
    assert same_pixels(ask(editor, COFFEE, "result", step=STEPS).content, result)
    status, detail = refused(ask(editor, COFFEE, "save"))  # From a page that never saw the steps.
    assert status == 409 and "was corrected" in detail
    restyled = ask(editor, COFFEE, "save", step=STEPS[:1], seen=" ".join(STEPS), background="red")
    assert same_pixels(restyled.content, result) and result.read_bytes() != before
    assert ask(editor, COFFEE, "save", seen=STEPS[0]).is_success
    assert not ask(editor, COFFEE, "facts").json()["corrected"]
    assert "coffee-2_cutout.png" in cli("cutout", *folders, QUICK)[1]  # It is the batch's again.


def test_a_file_in_the_way_is_replaced_only_when_asked(editor, folders):
    (own := folders[1] / "<b>cat_cutout.webp").write_bytes(b"retouched")
    status, detail = refused(ask(editor, CAT, "save", format="webp"))
    assert (status, own.read_bytes()) == (409, b"retouched") and own.name in detail
    assert same_pixels(ask(editor, CAT, "save", format="webp", overwrite="true").content, own)


def test_it_needs_a_folder_with_photos(cli, photos, tmp_path):
    assert cli("edit", photos / "cat.jpg", tmp_path)[0] == 2
    status, _, errors = cli("edit", tmp_path, tmp_path / "out", QUICK)
    assert status == 1 and "no photos" in errors
