import numpy as np
import pytest
from PIL import Image

from sos_tf.images.clips import open_clip
from sos_tf.saving.marks import is_unchanged, read_mark
from sos_tf.saving.origin import photo_origin
from sos_tf.saving.output import Output
from sos_tf.saving.video import write_video
from tests.support import difference
from tests.videos import (
    BEEP,
    PATTERN,
    beep_time,
    ffmpeg,
    made,
    needs_ffmpeg,
    played,
    probed,
    times_of,
)

pytestmark = needs_ffmpeg
SUFFIXES = (".mp4", ".mov", ".webm")


def rewritten(source, suffix, change=lambda image: image, **options):
    clip, output = open_clip(source), Output(source.with_name(f"out{suffix}"), photo_origin(source))
    pictures = ((change(x.photo.pixels()), x.start, x.duration) for x in clip.frames())
    with output.writing() as temporary:
        write_video(temporary, suffix, pictures, clip, **options)
    assert is_unchanged(output.path, read_mark(output.path))
    return output.path


def half_clear(image):
    image.putalpha(Image.linear_gradient("L").resize(image.size))
    return image


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_variable_frame_rate_survives_with_its_colours_and_length(suffix, tmp_path):
    uneven = "-vf select=lt(n\\,4)+eq(n\\,9)+gt(n\\,15) -fps_mode vfr -bf 0"
    source = made(tmp_path / "a.mp4", PATTERN, uneven)
    result = rewritten(source, suffix)
    assert np.allclose(times_of(result), times_of(source), atol=1e-3)
    assert float(probed(result)["format"]["duration"]) == pytest.approx(2, abs=0.002)
    means = [played(path, (12, 8)) for path in (source, result)]
    assert difference(*means) < 2


@pytest.mark.parametrize(
    ("name", "options", "suffix", "codec"),
    [
        ("a.mp4", "", ".mp4", "aac"),
        ("a.mp4", "-af asetpts=PTS+0.3/TB", ".mov", "aac"),
        ("a.mp4", "-ac 6", ".webm", "opus"),
        ("a.mkv", "-c:a libopus", ".webm", "opus"),
        ("a.mkv", "-c:a pcm_s16le -vf setpts=PTS+0.3/TB -fps_mode vfr", ".mp4", "aac"),
        ("a.ts", "-c:v libx264 -c:a aac", ".mp4", "aac"),
    ],
)
def test_sound_stays_in_step(name, options, suffix, codec, tmp_path):
    source = made(tmp_path / name, PATTERN, BEEP, options)
    result = rewritten(source, suffix)
    assert [stream["codec_name"] for stream in probed(result)["streams"]][1:] == [codec]
    assert beep_time(result) == pytest.approx(beep_time(source), abs=0.01)


def test_every_track_is_copied_bit_for_bit_and_the_location_is_dropped(tmp_path):
    tags = "-metadata location=+48.85+002.29/ -metadata copyright=Ann -metadata:s:a:1 language=fra"
    tracks = "-map 0 -map 1 -map 1 -metadata:s:a:0 handler_name=+48.85"
    source = made(tmp_path / "a.mp4", PATTERN, BEEP, tracks, tags)
    assert "location" in probed(source)["format"]["tags"]
    result = rewritten(source, ".mp4", keep_metadata=True)
    first, second = (ffmpeg("-i", x, "-map 0:a:1 -c copy -f data -") for x in (source, result))
    assert first == second
    seen = probed(result)
    assert "48.85" not in str(seen["format"]["tags"]) + str([x["tags"] for x in seen["streams"]])
    assert seen["format"]["tags"]["copyright"] == "Ann"
    assert seen["streams"][2]["tags"]["language"] == "fra"


@pytest.mark.parametrize(("suffix", "decoder"), [(".mov", ""), (".webm", "-c:v libvpx-vp9")])
def test_alpha_is_written_at_an_odd_size_and_read_again(suffix, decoder, tmp_path):
    source = made(tmp_path / "a.mkv", PATTERN, "-vf scale=95:63 -c:v ffv1")
    result = rewritten(source, suffix, half_clear)
    (stream,), alpha = probed(result)["streams"], Image.linear_gradient("L").resize((95, 63))
    assert (stream["width"], stream["height"]) == (95, 63)
    assert stream["profile"] == ("4444" if suffix == ".mov" else "Profile 0")
    assert difference(played(result, (95, 63), decoder)[..., 3], alpha) < 2
    assert difference(next(open_clip(result).frames()).photo.opacity(), alpha) < 2


def test_an_mp4_has_even_sides_and_declares_its_colours(tmp_path):
    source = made(tmp_path / "a.mkv", PATTERN, "-vf scale=95:63 -c:v ffv1 -colorspace bt470bg")
    result = rewritten(source, ".mp4", lambda image: Image.new("RGB", image.size, (0, 177, 64)))
    (stream,) = probed(result)["streams"]
    assert (stream["width"], stream["height"], stream["color_space"]) == (94, 62, "bt709")
    assert difference(played(result, (94, 62)), [0, 177, 64, 255]) < 2


def test_a_browser_plays_the_webm_with_its_alpha(browser, tmp_path):
    result = rewritten(made(tmp_path / "a.mp4", PATTERN, BEEP), ".webm", half_clear)
    script = """async (bytes) => {
        const video = Object.assign(document.createElement("video"), {muted: true});
        video.src = URL.createObjectURL(new Blob([new Uint8Array(bytes)]));
        video.playbackRate = 4;
        await new Promise((end, fail) => {
            Object.assign(video, {onended: end, onerror: () => fail(video.error.message)}).play();
        });
        const context = new OffscreenCanvas(96, 64).getContext("2d");
        context.drawImage(video, 0, 0);
        const alpha = (y) => context.getImageData(9, y, 1, 1).data[3];
        return [video.duration, ...[0, 32, 63].map(alpha)];
    }"""
    with browser.new_page() as page:
        seconds, *alphas = page.evaluate(script, list(result.read_bytes()))
    assert seconds == pytest.approx(2, abs=0.05)
    assert alphas == pytest.approx([2, 130, 253], abs=6)
