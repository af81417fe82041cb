"""Results with marks of version 1. dbe3353 wrote them, elsewhere, by the calls in `CALLS`."""

import shutil
from pathlib import Path

import pytest

from sos_tf.saving.marks import read_mark
from tests.support import COFFEE, ROOT

CALLS = [
    "predict photos --save=mask,crops,yolo --output_dir=out --report=page.html",
    "crop photos --aspect=2:1 --output_dir=out",
    "cutout photos out --background=blur",
    "cutout photos/a.jpg named.gif",
    "cutout photos/a.jpg named.webp --background=white",
    "bulk photos --output_dir=rows",
]


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    shutil.unpack_archive(ROOT / "tests/released/results_dbe3353.tar.xz", tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return lambda call: cli(*call.split(), "--model=glance_mobile")[0]


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_the_same_calls_replace_them(run):
    before = contents()
    assert run(CALLS[0]) == 2  # Its YOLO set has no splits, and is left as it is.
    assert [run(call.replace(",yolo", "")) for call in CALLS] == [0] * len(CALLS)
    assert contents().keys() == before.keys()
    pictures = [*Path("out").glob("a_*"), *Path().glob("named.*")]
    assert [read_mark(path).version for path in pictures] == [2] * 6


@pytest.mark.parametrize(
    "call",
    [
        "crop photos --aspect=1:2 --output_dir=out",
        "cutout photos out --background=white",
        "predict photos --save=cutout --output_dir=out",
        "cutout photos/a.jpg named.webp --background=teal",
    ],
)
def test_other_options_do_not(run, call):
    before = contents()
    assert (run(call) > 0, contents()) == (True, before)


def test_nor_does_another_photo(run):
    shutil.copy(COFFEE, "photos/a.jpg")
    before = contents()
    assert (run(CALLS[1]), run(CALLS[3])) == (0, 2)  # The folder has moved, so it is a namesake.
    assert before.items() < contents().items()


def test_they_are_not_taken_for_photos(run):
    assert run("predict . --save=map --output_dir=out") == 0
    maps = {path.name for path in Path().rglob("*_map.png")}
    assert maps == {"a_map.png", "named_map.png", "named-2_map.png"}
