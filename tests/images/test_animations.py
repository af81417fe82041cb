import itertools
import struct

import numpy as np
import pytest
from hypothesis import given, strategies
from PIL import Image, ImageFile, ImageSequence

from sos_tf.core.errors import ImageError
from sos_tf.images import Photo, encode
from sos_tf.saving.encoding import animation_suffix, encoded
from tests.support import PERSON, decoded

SUFFIXES = (".gif", ".png", ".webp", ".avif")


def frames_of(count):
    return [Image.new("RGB", (16, 16), (n * 40 % 256, n // 6 * 40 % 256, 0)) for n in range(count)]


def animation(format, frames=None, **options):
    first, *rest = frames or frames_of(3)
    return encode(first, format, save_all=True, append_images=rest, **{"duration": 50} | options)


def converted(content, suffix):
    photo = Photo(content)
    frames, durations = zip(*photo.frames(), strict=True)
    return encoded([Photo(frame).pixels() for frame in frames], suffix, photo, durations).content


def durations_of(content):
    return [duration for _, duration in Photo(content).frames()]


@pytest.mark.parametrize("plays", [0, 1, 3])
@pytest.mark.parametrize(("first", "second"), list(itertools.product(SUFFIXES, repeat=2)))
def test_timing_and_plays_survive_any_two_formats(first, second, plays):
    source = animation("WEBP", duration=[50, 100, 200], loop=plays)
    result = converted(converted(source, first), second)
    photo = Photo(result)
    assert (animation_suffix(photo), photo.plays) == (second, plays)
    assert durations_of(result) == [50, 100, 200]


def test_a_browser_plays_each_format_as_often(browser):
    page = browser.new_page()
    page.goto(PERSON.as_uri())  # ImageDecoder needs a secure context, which a blank page is not.
    script = """async ([bytes, type]) => {
        const decoder = new ImageDecoder({data: new Uint8Array(bytes), type});
        await decoder.tracks.ready;
        await decoder.decode({frameIndex: 2});
        return decoder.tracks.selectedTrack.repetitionCount + 1;
    }"""
    frames = frames_of(3)
    frames[1].putalpha(200)  # An AVIF's alpha is a second track.
    for plays, suffix in itertools.product((0, 1, 3), SUFFIXES):
        content = converted(animation("WEBP", frames, loop=plays), suffix)
        seen = page.evaluate(script, [list(content), f"image/{suffix[1:]}"])
        assert seen == (plays or np.inf), suffix
    page.close()


@given(strategies.lists(strategies.integers(1, 120), min_size=2, max_size=30))
def test_a_gif_keeps_the_clock_and_has_no_delay_that_browsers_stretch(durations):
    frames = frames_of(len(durations))
    gif = decoded(encoded(frames, ".gif", Photo(animation("WEBP")), durations).content)
    seen = [
        (x.convert("RGB").getpixel((0, 0)), x.info["duration"]) for x in ImageSequence.Iterator(gif)
    ]
    colours, delays = zip(*seen, strict=True)
    assert min(delays) >= 20
    assert -5 <= sum(delays) - sum(durations) <= 40
    lasting = [x for x, duration in zip(frames, durations, strict=True) if duration > 40]
    assert {x.getpixel((0, 0)) for x in (frames[0], *lasting, frames[-1])} <= set(colours)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_second_at_sixty_frames_lasts_a_second(suffix):
    source = animation("PNG", frames_of(60), duration=1000 / 60)
    assert sum(durations_of(converted(source, suffix))) == 1000


def test_a_gif_without_delays_lasts_as_long_as_in_browsers():
    assert durations_of(animation("GIF", duration=[0, 10, 20])) == [100, 100, 20]


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "AVIF"])
def test_too_many_frames_are_refused_before_one_is_decoded(format, monkeypatch):
    content = animation(format)
    assert len(list(Photo(content, 3 * 16 * 16).frames())) == 3
    photo = Photo(content, 3 * 16 * 16 - 1)
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda _: pytest.fail("It was decoded."))
    with pytest.raises(ImageError, match="over the limit"):
        list(photo.frames())


def test_a_gifs_frames_are_clipped_to_its_canvas():
    content = bytearray(animation("GIF"))
    last = content.rindex(b"," + struct.pack("<4H", 0, 0, 16, 16))
    struct.pack_into("<H", content, last + 1, 8)
    assert {frame.size for frame, _ in Photo(bytes(content)).frames()} == {(16, 16)}


def test_a_pngs_stand_in_is_no_frame_and_shows_through_none():
    frames = [Image.new("RGBA", (16, 16), "blue"), *(Image.new("RGBA", (16, 16)) for _ in "ab")]
    frames[1].putpixel((1, 1), (255, 0, 0, 255))
    frames[2].putpixel((2, 2), (255, 0, 0, 255))
    photo = Photo(animation("PNG", frames, default_image=True, blend=1))
    assert [np.count_nonzero(frame.getchannel("A")) for frame, _ in photo.frames()] == [1, 2]


def test_deep_grey_frames_are_scaled():
    frames = [Image.new("I;16", (16, 16), 257 * level) for level in (10, 200)]
    seen = [frame.getpixel((0, 0)) for frame, _ in Photo(animation("PNG", frames)).frames()]
    assert seen == [(10, 10, 10, 255), (200, 200, 200, 255)]


@pytest.mark.parametrize("name", [b"fcTL", b"fdAT"])
def test_a_png_that_is_cut_short_gives_its_first_picture_but_no_shorter_animation(name):
    content = animation("PNG")
    photo = Photo(content[: content.rindex(name) - 4])
    assert photo.rgb().getpixel((0, 0)) == (0, 0, 0)
    with pytest.raises(ImageError, match="damaged or truncated"):
        list(photo.frames())
