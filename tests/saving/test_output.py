import io
import json
import shutil
import zipfile

import pytest
from PIL import Image

from sos_tf.core.errors import TakenError, UsageError
from sos_tf.core.files import temporary_prefix
from sos_tf.images import encode
from sos_tf.saving.marks import read_mark
from sos_tf.saving.origin import Origin
from sos_tf.saving.output import Output, claim


def picture(format, **options):
    return lambda level: encode(Image.new("L", (8, 8), level), format, **options)


def archive(level):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as attached:
        attached.writestr("level", str(level))
    return file.getvalue()


def first_pixel(path):
    Image.open(path).verify()
    return Image.open(path).convert("L").getpixel((0, 0))


# For each suffix, what makes a file of a level and what reads the level back.
FORMATS = {
    ".png": (picture("PNG"), first_pixel),
    ".JPG": (picture("JPEG"), first_pixel),
    ".webp": (picture("WEBP", lossless=True), first_pixel),
    ".avif": (picture("AVIF", quality=100), first_pixel),
    ".gif": (picture("GIF"), first_pixel),
    ".html": (lambda level: b"%d\n" % level, lambda path: int(path.read_text().split()[0])),
    ".json": (lambda level: b'{"a": %d}' % level, lambda path: json.loads(path.read_text())["a"]),
    ".tflite": (archive, lambda path: int(zipfile.ZipFile(path).read("level"))),
}


@pytest.mark.parametrize("suffix", FORMATS)
def test_only_an_unchanged_result_of_the_same_input_is_replaced(suffix, tmp_path):
    (make, level), path = FORMATS[suffix], tmp_path / f"result{suffix}"
    path.write_bytes(make(10))
    with pytest.raises(TakenError, match="not marked"):
        claim(path, ["a"])
    claim(path, ["a"], overwrite=True).write(make(20))
    claim(path, ["a"]).write(make(30))
    with pytest.raises(TakenError, match="another input"):
        claim(path, ["b"])
    with pytest.raises(TakenError, match="other options"):
        claim(path, ["a"], recipe="b")
    assert level(path) == 30
    written = path.read_bytes()
    for edited in (b"x" + written[1:], written + b"\n"):
        path.write_bytes(edited)
        with pytest.raises(TakenError, match="was changed"):
            claim(path, ["a"])
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("clicks", [1, 30, 800])
def test_a_note_is_read_back(suffix, clicks, tmp_path):
    (make, level), path = FORMATS[suffix], tmp_path / f"result{suffix}"
    note = {"keep": [[100, 200]] * clicks, "text": '--> "é"'}
    for _ in range(2):
        Output(path, Origin(frozenset("a")), note=note).write(make(20))
    assert (read_mark(path).note, level(path)) == (note, 20)


def test_a_job_is_the_same_as_its_folder_grows_but_not_with_other_photos(tmp_path):
    def save(count, content):
        for n in range(count):
            (tmp_path / f"{n}.jpg").write_text(content)
        photos = [f"{tmp_path}/{n}.jpg" for n in range(count)]
        claim(tmp_path / "a.html", [tmp_path], photos=photos).write(b"page")

    save(20, "first card"), save(1500, "first card")
    with pytest.raises(TakenError, match="another input"):
        save(20, "other card")


@pytest.mark.parametrize("kind", ["odd", "even"])
def test_a_webps_mark_is_a_chunk_within_its_stated_length(kind, tmp_path):
    Output(tmp_path / "a.webp", Origin(), kind=kind).write(picture("WEBP")(0))
    content = (tmp_path / "a.webp").read_bytes()
    assert (int.from_bytes(content[4:8], "little"), len(content) % 2) == (len(content) - 8, 0)


def test_an_input_is_the_same_however_spelt_and_after_a_move(tmp_path, monkeypatch):
    old, new = tmp_path / "old", tmp_path / "new"
    claim(old / "a.html", [old / "album"]).write(b"1")
    monkeypatch.chdir(old)
    claim(old / "a.html", [old.relative_to(old) / "x/../album"], [old / "more"]).write(b"2")
    shutil.move(old, new)
    claim(new / "a.html", [new / "album"]).write(b"3")
    assert (new / "a.html").read_text().startswith("3<!--")
    assert "album" not in (new / "a.html").read_text()


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    output = claim(tmp_path / "a.html", ["a"])
    output.path.write_text("mine")
    with pytest.raises(TakenError):
        output.write(b"ours")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_format_with_no_room_for_a_mark_is_replaced_by_its_own_bytes_only(tmp_path):
    for _ in range(2):
        claim(tmp_path / "a.txt", ["a"]).write(b"1")
    with pytest.raises(TakenError):
        claim(tmp_path / "a.txt", ["a"]).write(b"2")
    assert (tmp_path / "a.txt").read_text() == "1"


def test_an_empty_file_and_what_a_kill_left_are_not_in_the_way(tmp_path):
    (tmp_path / "a.html").touch()
    (tmp_path / f"{temporary_prefix('a.html')}1.html").write_text("half")
    claim(tmp_path / "a.html", ["a"]).write(b"whole")
    assert [path.read_text()[:5] for path in tmp_path.iterdir()] == ["whole"]


@pytest.mark.parametrize("name", ["folder.html", "file/a.html", "file/deeper/a.html"])
def test_a_place_that_cannot_hold_a_file_is_refused_at_once(name, tmp_path):
    (tmp_path / "folder.html").mkdir()
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="a folder"):
        claim(tmp_path / name, ["a"], overwrite=True)
