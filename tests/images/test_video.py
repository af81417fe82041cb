import re
import sys

import av
import numpy as np
import pytest
from PIL import Image

from sos_tf.core.errors import ImageError, UsageError
from sos_tf.images import encode
from sos_tf.images.clips import is_video, open_clip
from tests.support import CAT, difference
from tests.videos import BEEP, PATTERN, filmed, made, needs_ffmpeg, played, times_of

pytestmark = needs_ffmpeg


def shown(path):
    return np.stack([frame.photo.rgb() for frame in open_clip(path).frames()])


@pytest.mark.parametrize(
    ("name", "options", "size"),
    [
        ("a.mp4", "", (96, 64)),
        ("odd.webm", "-vf scale=95:63 -deadline realtime", (95, 63)),
        ("wide.mov", "-vf setsar=3/2", (144, 64)),
        ("ten.mkv", "-pix_fmt yuv420p10le", (96, 64)),
        ("full.avi", "-c:v mjpeg -q:v 2", (96, 64)),
        ("709.ts", "-c:v libx264 -colorspace bt709", (96, 64)),
        ("a.mpg", "-r 25 -q:v 2", (96, 64)),
    ],
)
def test_frames_are_what_ffmpeg_shows(name, options, size, tmp_path):
    path = made(tmp_path / name, PATTERN.replace("duration=2", "duration=1,gblur=3"), options)
    assert open_clip(path).size == size
    assert difference(shown(path), played(path, size)[..., :3]) < 3
    assert next(open_clip(path).frames(48)).photo.size[0] == 48


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_phones_rotation_is_obeyed(degrees, mirrored, tmp_path):
    with av.open(path := tmp_path / "a.mp4", "w") as file:
        stream = file.add_stream("libx264", 10, width=96, height=64)
        stream.set_display_rotation(degrees, hflip=mirrored)
        file.mux(stream.encode(av.VideoFrame.from_image(Image.open(CAT).resize((96, 64)))))
        file.mux(stream.encode(None))
    size = (64, 96) if degrees % 180 else (96, 64)
    assert open_clip(path).size == size
    assert difference(shown(path), played(path, size)[..., :3]) < 3


@pytest.mark.parametrize(("transfer", "white"), [("smpte2084", 0.58), ("arib-std-b67", 0.75)])
def test_hdr_is_tone_mapped(transfer, white, tmp_path):
    """BT.2408 puts paper white at these levels, which are grey if shown as stored."""
    frame = np.full((32, 32, 3), round(255 * white), np.uint8)
    tags = f"-color_trc {transfer} -color_primaries bt2020 -colorspace bt2020nc"
    levels = shown(filmed(tmp_path / "a.mp4", [frame], tags))
    assert 230 < levels.min() <= levels.max() < 250


def test_a_large_video_that_declares_no_matrix_is_read_as_bt709(tmp_path):
    red = np.full((720, 64, 3), (200, 30, 30), np.uint8)
    path = filmed(tmp_path / "a.mp4", [red], "-vf scale=out_color_matrix=bt709 -colorspace unknown")
    assert difference(shown(path)[0], red) < 2


def test_interlaced_frames_lose_their_combs(tmp_path):
    moving = "-f lavfi -i color=black:96x64:50:0.4,geq=255*lt(X\\,N*4):128:128"
    path = made(tmp_path / "a.mp4", moving, "-vf interlace=lowpass=0 -flags +ildct+ilme -crf 10")
    frames, combed = shown(path).astype(int), played(path, (96, 64)).astype(int)
    assert len(frames) == len(combed)
    assert np.abs(np.diff(frames, axis=1)).mean() < np.abs(np.diff(combed, axis=1)).mean() / 4
    assert np.allclose([float(x.start) for x in open_clip(path).frames()], times_of(path))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_cut_off_or_damaged_file_is_named_with_the_time(suffix, tmp_path):
    options = "-vf noise=alls=40:allf=t -c:v libx264 -qp 20 -g 1 -movflags +faststart"
    content = made(tmp_path / f"a{suffix}", PATTERN, options).read_bytes()
    half, frame = len(content) * 21 // 40, len(content) // 20
    damaged = [content[:half] + bytes(frame) + content[half + frame :]]
    for broken in damaged + [content[:half]] * (suffix != ".ts"):  # A stream declares no end.
        with pytest.raises(ImageError, match="damaged or cut off at 0:0") as caught:
            shown(broken)
        assert 0.7 <= float(re.findall(r"0:(\S+)", str(caught.value))[0]) <= 1.1


def test_sound_that_outlasts_the_picture_is_no_damage(tmp_path):
    assert len(shown(made(tmp_path / "a.mkv", PATTERN, BEEP, "-vf trim=end=0.5"))) == 5


def test_files_without_frames_are_refused(tmp_path):
    whole = made(tmp_path / "a.mp4", PATTERN).read_bytes()
    with pytest.raises(ImageError, match="its header cannot be read"):
        open_clip(whole[: len(whole) // 2])
    with pytest.raises(ImageError, match="holds no video"):
        open_clip(made(tmp_path / "a.m4a", BEEP))
    with pytest.raises(ImageError, match="over the limit"):
        open_clip(whole, 96 * 64 - 1)


def test_a_video_is_told_by_content_and_a_playlist_is_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    video = made(tmp_path / "a.mp4", PATTERN).rename("12:30 é.jpg")
    assert len(shown(video)) == 20
    assert not is_video(b"ffconcat version 1.0\nfile a.mp4\n")
    for format in ("JPEG", "GIF", "AVIF", "HEIF", "WEBP"):
        assert not is_video(encode(Image.open(CAT).resize((64, 64)), format))
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(UsageError, match="needs the video extra"):
        open_clip(video)
