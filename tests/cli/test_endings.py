"""A job ends as it says: in whole files, a true status and no traceback."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
from PIL import Image

from sos_tf.cli import process
from sos_tf.jobs import pictures
from tests.support import CAT, GRASS, save_untrained, write_photo

QUICK = "--model=glance_mobile"
MAIN = "import sys, sos_tf.cli; sys.exit(sos_tf.cli.main())"
# Sends the process a signal when a function has returned for the given time.
CUT_SHORT = """import itertools, os, pkgutil, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits none.
owner, name, calls = pkgutil.resolve_name({owner!r}), {name!r}, itertools.count(1)
function = getattr(owner, name)
def signalling(*arguments, **options):
    result = function(*arguments, **options)
    if next(calls) == {call}:
        os.kill(os.getpid(), {signal})
    return result
setattr(owner, name, signalling)
"""
ENDINGS = pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])


@pytest.fixture
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number in range(30):
        write_photo(tmp_path / "photos" / f"{number:02}.png")
    return tmp_path / "photos"


def command(*arguments, before="", **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    return subprocess.run([sys.executable, "-c", before + MAIN, *arguments], **options)


def cut_short(function, call, sent, *arguments):
    owner, _, name = function.rpartition(".")
    before = CUT_SHORT.format(owner=owner, name=name, call=call, signal=int(sent))
    result = command(*arguments, before=before)
    assert "Traceback" not in result.stderr
    return result.returncode


def names(folder, pattern="*"):
    return sorted(path.name for path in folder.glob(pattern))


@pytest.fixture
def abandoned_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_saving_goes_on_when_nobody_reads(photos, tmp_path, abandoned_pipe):
    (photos / "00 empty.jpg").touch()
    flags = [QUICK, "--save=mask", "--output_dir=out", "--report=page.html"]
    result = command("predict", photos, *flags, stdout=abandoned_pipe, stderr=abandoned_pipe)
    assert (result.returncode, len(names(tmp_path / "out"))) == (1, 30)
    assert "29.png" in (tmp_path / "page.html").read_text()


def test_mere_printing_stops_when_nobody_reads(photos, abandoned_pipe):
    (photos / "never reached.jpg").touch()
    result = command("predict", photos, QUICK, stdout=abandoned_pipe)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(("platform", "status"), [("win32", 0), ("linux", 1)])
def test_a_closed_pipe_on_windows_is_no_error(platform, status, cli, monkeypatch, tmp_path):
    def fail(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    with (tmp_path / "pipe").open("w") as pipe, monkeypatch.context() as patch:
        patch.setattr(process, "sys", SimpleNamespace(**vars(sys) | {"platform": platform}))
        process.sys.stdout = SimpleNamespace(write=fail, flush=pipe.flush, fileno=pipe.fileno)
        assert cli("--help")[0] == status


def test_closed_streams_are_no_error(photos, tmp_path):
    flags = [QUICK, "--aspect=1", "--output_dir=out"]
    result = command("crop", CAT, *flags, preexec_fn=lambda: os.closerange(0, 3))
    assert (result.returncode, names(tmp_path / "out")) == (0, ["cat_crop.jpg"])


@ENDINGS
def test_predict_leaves_whole_files_and_runs_again(sent, status, photos, tmp_path, cli):
    out = tmp_path / "out"
    arguments = ["predict", photos, QUICK, "--save=map", "--output_dir=out", "--report=out/a.html"]
    assert cut_short("pathlib.Path.write_bytes", 9, sent, *arguments) == status
    saved = names(out, "*" if sent == signal.SIGINT else "[!.]*")
    assert {Image.open(out / name).convert("L").size for name in saved} == {(40, 30)}
    assert cli(*arguments)[0] == 0
    assert names(out) == [*(f"{number:02}_map.png" for number in range(30)), "a.html"]


@ENDINGS
def test_bulk_leaves_no_part_of_its_results_and_runs_again(sent, status, photos, tmp_path, cli):
    out, arguments = tmp_path / "out", ["bulk", photos, QUICK, "--output_dir=out"]
    written = "apache_beam.io.textio._TextSink.write_encoded_record"
    assert cut_short(written, 5, sent, *arguments) == status
    assert names(out, "*" if sent == signal.SIGINT else "[!.]*") == []
    assert cli(*arguments)[0] == 0
    _, errors, rows = names(out)
    assert [len((out / name).read_text().splitlines()) for name in (errors, rows)] == [0, 30]


def test_bulk_names_a_full_disk(photos, tmp_path, cli, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left")

    monkeypatch.setattr("apache_beam.io.textio._TextSink.write_encoded_record", fail)
    status, _, error = cli("bulk", CAT, QUICK, "--output_dir=out")
    assert (status, "No space left" in error, names(tmp_path / "out")) == (1, True, [])


@pytest.fixture
def export(tmp_path):
    save_untrained(tmp_path / "a.keras")
    return ["export", f"--model={tmp_path / 'a.keras'}", f"--output_dir={tmp_path / 'out'}"]


def test_a_killed_export_leaves_nothing(export, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    saved = "sos_tf.exporting.saved_model.write_saved_model"
    assert cut_short(saved, 1, signal.SIGKILL, *export) == -9
    assert names(tmp_path / "out") == []


def test_an_interrupted_export_leaves_nothing(export, tmp_path, cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("sos_tf.saving.output.add_mark", interrupt)
    assert cli(*export, "--format=tflite", "--variant=float32")[0] == 130
    assert names(tmp_path / "out") == []


@pytest.mark.parametrize("name", ["predict", "bulk"])
def test_bad_links_and_unread_formats_get_a_line_and_the_rest_go_on(name, cli, tmp_path):
    shutil.copy(CAT, tmp_path)
    for link in ("loop.jpg", "loop"):
        (tmp_path / link).symlink_to(link)
    for other in ("a.CR2", "b.cr2", "c.jxl", "notes.txt"):
        (tmp_path / other).touch()
    flags = [
        QUICK,
        f"--output_dir={tmp_path}",
        *["--save=map", "--format=jsonl"] * (name != "bulk"),
    ]
    status, out, error = cli(name, tmp_path, *flags)
    if name == "bulk":
        out = "".join(path.read_text() for path in tmp_path.glob("*.jsonl"))
    failed = {row["path"]: "error" in row for row in map(json.loads, out.splitlines())}
    assert failed == {str(tmp_path / "cat.jpg"): False, str(tmp_path / "loop.jpg"): True}
    assert (status, error.count("3 photos that sos-tf cannot read (2 .cr2, 1 .jxl)")) == (1, 1)


def test_raw_files_beside_their_jpegs_are_no_failure(cli, tmp_path):
    shutil.copy(CAT, tmp_path)
    (tmp_path / "cat.NEF").touch()
    status, _, error = cli("predict", QUICK, tmp_path)
    assert (status, len(error.splitlines()), "1 .nef" in error) == (0, 1, True)


def test_a_photo_that_memory_cannot_hold_fails_alone(cli, tmp_path, monkeypatch):
    def cut_out(prediction):
        size = (2**31 - 1,) * 2 if prediction.path == str(CAT) else (1, 1)
        return [Image.new("RGBA", size)]

    monkeypatch.setitem(pictures.KINDS, "cutout", (cut_out, "saliency"))
    flags = [QUICK, "--save=cutout", f"--output_dir={tmp_path}"]
    status, _, error = cli("predict", CAT, GRASS, *flags)
    assert (status, error) == (1, f"sos-tf: {CAT}: not enough memory\n")
    assert names(tmp_path) == ["grass_cutout.png"]


@pytest.mark.parametrize(
    "call",
    [
        "predict photos --report=~nouser/x.html",
        "predict photos --model=~nouser/x",
        "predict photos --model=",
        "predict photos --threads=99999999999999",
        "predict photos --threads=99999",
        "predict photos --timeout=99999999999999999999",
        "predict photos --save=map --output_dir=",
        "predict photos --save=map --output_dir=photos/00.png/out",
        "crop photos --aspect=1 --output_dir=",
        "bulk photos --output_dir=",
        "bulk photos --output_dir=~nouser",
        "bulk photos --output_dir=photos/00.png",
        "evaluate --dataset=",
        "evaluate --dataset=~nouser",
        "export --output_dir=",
        "export --output_dir=photos/00.png",
        "export --output_dir=out --model=~nouser",
        "composites --output=",
        "composites --output=sheet",
        "train --flagfile=~nouser/x",
        "train --dataset=~nouser/x",
        "train --workdir=~nouser/x",
    ],
)
def test_a_wrong_call_is_told_so_and_writes_nothing(call, cli, photos, tmp_path):
    assert cli(*call.split())[:2] == (2, "")
    assert names(tmp_path) == ["photos"]


@pytest.mark.parametrize("path", ["", "x" * 300])
def test_an_impossible_path_fails_alone(path, cli, photos):
    status, out, _ = cli("predict", QUICK, path, CAT, "--format=paths")
    assert (status, out) == (1, f"{CAT}\n")


def test_other_projects_backends_are_not_used(cli, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    monkeypatch.setenv("MPLBACKEND", "module://notebook")
    cli("--help")
    assert (os.environ["KERAS_BACKEND"], os.environ["MPLBACKEND"]) == ("tensorflow", "agg")
