import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import sos_tf
from sos_tf.core.selection import Selection
from sos_tf.jobs import clips
from sos_tf.jobs.corrections import Correction
from sos_tf.selecting.tracking.following import Follower
from tests.scenes import RED, SIZE, Discs, disc, disc_model, overlap, scene
from tests.videos import BEEP, filmed, needs_ffmpeg, played, probed

pytestmark = needs_ffmpeg
PLACES = [(40 + 2 * n, 48) for n in range(4)] + [(130, 40)] * 4
FRAMES = [scene([(*x, RED)], seed=n // 4) for n, x in enumerate(PLACES)]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("video") / "a.mp4"
    return filmed(path, FRAMES, f"{BEEP} -g 1 -t 0.8 -movflags +faststart").read_bytes()


@pytest.fixture(autouse=True)
def loaded(video, tmp_path, monkeypatch):
    """The names of the models that a command loads. Edges are left as the network gives them."""
    names = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sos_tf, "load", lambda name, **_: names.append(name) or disc_model())
    monkeypatch.setattr("sos_tf.prediction.refine", _unrefined)
    Path("a.mp4").write_bytes(video)
    return names


def _unrefined(selection, photo, threads):
    return (selection.mask(photo.size) > 0.5) * np.uint8(255)


def files():
    return sorted(str(x) for x in Path().rglob("*") if x.is_file())


def is_red(frames):
    return frames[..., 0].astype(int) - frames[..., 2] > 80


def test_a_crop_follows_the_subject_across_a_cut_with_its_sound(cli):
    status, row, _ = cli("crop", "a.mp4", "--aspect=9:16", "--output_dir=o", "--format=jsonl")
    row = json.loads(row)
    assert (status, row["files"], row["width"]) == (0, {"crop": "o/a_crop.mp4"}, 160)
    lefts = [window["xmin"] for window in row["crop"]]
    assert (len(lefts), np.flatnonzero(np.diff(lefts)).tolist()) == (8, [3])
    assert [x["codec_name"] for x in probed("o/a_crop.mp4")["streams"]] == ["h264", "aac"]
    wanted = [disc(*x)[:, left : left + 54] for x, left in zip(PLACES, lefts, strict=True)]
    assert (
        min(map(overlap, is_red(played(Path("o/a_crop.mp4"), (54, 96))), wanted, strict=True)) > 0.8
    )
    assert min(map(np.sum, wanted)) == disc(80, 48).sum()


def test_a_cutout_has_alpha_and_by_default_the_quick_model(cli, loaded):
    assert cli("cutout", "a.mp4", "b.mov")[:2] == (0, "b.mov\n")
    alphas = played(Path("b.mov"), SIZE)[..., 3] > 127
    assert min(overlap(x, disc(*y)) for x, y in zip(alphas, PLACES, strict=True)) > 0.8
    assert loaded == ["glance"]


def test_a_pipe_takes_a_background_and_one_trim_for_all_frames(cli, video, monkeypatch):
    output = io.TextIOWrapper(io.BytesIO())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(video)))
    monkeypatch.setattr(sys, "stdout", output)
    assert cli("cutout", "-", "-", "--background=lime", "--trim")[0] == 0
    Path("b.mp4").write_bytes(output.buffer.getvalue())
    size = [probed("b.mp4")["streams"][0][side] for side in ("width", "height")]
    assert size == pytest.approx([119, 37], abs=3)
    frames = played(Path("b.mp4"), size)
    assert np.abs(frames[:, 18, 60].astype(int) - (0, 255, 0, 255)).max() < 6
    assert is_red(frames)[[0, 7], 18, [14, -14]].all()


def test_videos_and_animations_turn_into_each_other(cli):
    assert cli("cutout", "a.mp4", "b.webp")[0] == 0
    with Image.open("b.webp") as image:
        assert (image.is_animated, image.mode, image.info["loop"]) == (True, "RGBA", 0)
    assert cli("crop", "b.webp", "--size=40x40", "--output=c.mp4")[0] == 0
    assert float(probed("c.mp4")["format"]["duration"]) == pytest.approx(0.8)


def test_a_prompt_is_for_the_first_frame(cli, monkeypatch):
    seen, selection = [], Selection(np.float32(disc(80, 48)))

    def applied(correction, prediction):
        seen.append((correction.box, prediction.photo.size))
        return prediction.with_selection(selection)

    monkeypatch.setattr(Correction, "applied", applied)
    monkeypatch.setattr(Follower, "followed", lambda *_: selection)
    assert cli("cutout", "a.mp4", "b.mov", "--box=60,30,100,70")[0] == 0
    assert seen == [((60, 30, 100, 70), SIZE)]
    assert overlap(played(Path("b.mov"), SIZE)[-1, ..., 3] > 127, disc(80, 48)) > 0.95


def test_a_folders_videos_are_taken_when_asked_for(cli):
    Image.fromarray(FRAMES[0]).save("p.png")
    status, paths, error = cli("cutout", ".", "o")
    assert (status, paths) == (0, "o/p_cutout.png\n")
    assert "Passed over 1 video in .; --videos takes them" in error
    for _ in range(2):  # The second run meets the first one's results.
        paths = cli("crop", ".", "--aspect=1", "--output_dir=o", "--videos", "--format=webm")[1]
        assert paths.split() == ["o/p_crop.png", "o/a_crop.webm"]


def test_a_clip_counted_as_empty_gives_its_likeliest_subject(cli, monkeypatch):
    network, none = Discs.__call__, np.float32([0.6, 0.4, 0, 0, 0])
    monkeypatch.setattr(Discs, "__call__", lambda *x: network(*x) | {"scores": none})
    assert cli("cutout", "a.mp4", "b.mov")[0] == 0
    assert overlap(played(Path("b.mov"), SIZE)[0, ..., 3] > 127, disc(*PLACES[0])) > 0.8


@pytest.mark.parametrize(
    ("call", "status", "message"),
    [
        ("cut.mp4 b.webm", 1, "cut.mp4: damaged or cut off at 0:00."),
        ("none.gif b.webm", 1, "none.gif: no "),
        ("a.mp4 b.jpg", 1, "cannot hold an animation"),
        ("a.mp4 b.mov --each", 1, "pick one with --box"),
        ("a.mp4 a.mp4", 2, "is an input"),
        ("p.png b.mp4", 2, "this is a photo"),
    ],
)
def test_a_failure_is_named_and_leaves_no_file(cli, video, call, status, message):
    Path("cut.mp4").write_bytes(video[: len(video) // 2])
    first, second = (Image.fromarray(scene([], pan=x)) for x in (0, 2))
    first.save("p.png")
    first.save("none.gif", save_all=True, append_images=[second])
    before, result = files(), cli("cutout", *call.split())
    assert (result[0], files()) == (status, before)
    assert message in result[2]


def test_an_interrupted_job_leaves_no_half_file(cli, monkeypatch):
    cropped, calls = clips.cropped, []

    def interrupted(*arguments):
        calls.append(files())
        if len(calls) == 6:
            raise KeyboardInterrupt
        return cropped(*arguments)

    monkeypatch.setattr(clips, "cropped", interrupted)
    assert cli("crop", "a.mp4", "--aspect=1", "--output=b.mp4")[0] == 130
    assert (files(), "b.mp4" in calls[-1]) == (["a.mp4"], False)
