import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.support import CAT, PERSON, decoded, difference

SMALL = Image.open(PERSON).resize((160, 160))


@pytest.fixture
def crop(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SMALL.save("a.jpg")
    return lambda call: cli("crop", "--model=glance_mobile", "--aspect=2", *call.split())


@pytest.mark.parametrize("format", ["webp", "avif"])
def test_another_format_holds_the_same_crop(crop, format):
    crop("a.jpg --output=plain.png")
    for _ in range(2):
        status, out, _ = crop(f"a.jpg --output_dir=out --format={format},jsonl")
    path = Path(json.loads(out)["files"]["crop"])
    assert (status, path.name, Image.open(path).format) == (0, f"a_crop.{format}", format.upper())
    assert difference(Image.open(path), Image.open("plain.png")) < 3


@pytest.mark.parametrize("flag", ["--output=-", "--output_dir=-"])
def test_a_pipe_gets_the_picture_and_nothing_else(flag, tmp_path):
    main = "import sys, sos_tf.cli; sys.exit(sos_tf.cli.main())"
    flags = ["--model=glance_mobile", "--size=64x48", "--format=webp", flag]
    command = [sys.executable, "-c", main, "crop", "-", *flags]
    result = subprocess.run(command, input=CAT.read_bytes(), capture_output=True, cwd=tmp_path)
    assert (result.returncode, result.stderr, decoded(result.stdout).size) == (0, b"", (64, 48))
    assert int.from_bytes(result.stdout[4:8], "little") + 8 == len(result.stdout)
    assert not list(tmp_path.iterdir())


def test_a_named_file_obeys_the_rule_for_results(crop, monkeypatch):
    photo = Path("a.jpg").read_bytes()
    assert crop("a.jpg --output=b.webp") == (0, "b.webp\n", "")
    for content, status in ((photo, 0), (CAT.read_bytes(), 1)):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert crop("- --output=b.webp")[0] == status
    assert (crop("a.jpg --output=a.jpg --overwrite")[0], Path("a.jpg").read_bytes()) == (1, photo)


def test_an_animation_changes_format_but_not_to_a_still_one(crop):
    SMALL.save("a.apng", save_all=True, append_images=[SMALL.rotate(5)])
    Path("a.jpg").unlink()
    assert crop(". --output_dir=out --format=webp")[0] == 0
    assert Image.open("out/a_crop.webp").n_frames == 2
    status, _, error = crop("a.apng --output=b.jpg")
    assert (status, "cannot hold an animation" in error, Path("b.jpg").exists()) == (1, True, False)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("a.jpg a.jpg --output=-", "one crop of one photo"),
        (". --output=b.png", "one crop of one photo"),
        ("a.jpg --aspect=1 --output=b.png", "one crop of one photo"),
        ("a.jpg --output=- --format=jsonl", "standard output"),
        ("a.jpg --output=b.bmp", "must end in"),
        ("a.jpg --output=b.png --format=webp", "contradicts"),
        ("a.jpg --output_dir=out --format=webp,avif", "one format"),
        ("a.jpg --output_dir=", "empty"),
        ("a.jpg --output_dir=out --pad=rgba(0,0,0,128)", "must be from 0 to 1"),
    ],
)
def test_a_wrong_call_says_why_and_writes_nothing(crop, call, cause):
    status, out, error = crop(call)
    assert (status, out, cause in error, list(Path().iterdir())) == (2, "", True, [Path("a.jpg")])
