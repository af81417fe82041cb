"""Encodes pictures as a video with PyAV, on their clip's clock and with its sound."""

import contextlib
import itertools
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
from av.container import OutputContainer
from av.video.reformatter import ColorRange, VideoReformatter
from PIL import Image

from sos_tf.core.errors import ImageError
from sos_tf.cutout.composing import in_srgb, on_colour
from sos_tf.images import BACKGROUND, Size
from sos_tf.images.clips import Picture
from sos_tf.images.video import BT709, Video, guessed_matrix
from sos_tf.runtimes.base import default_threads
from sos_tf.saving.sound import Sound


class _Codec(NamedTuple):
    name: str
    pixel_format: str
    options: dict[str, str]


# At the same PSNR, "veryfast" takes over twice as long for a file that is a seventh smaller.
_H264 = _Codec("libx264", "yuv420p", {"crf": "18", "preset": "superfast"})
_VP9_OPTIONS = {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "8", "row-mt": "1"}
_VP9_OPTIONS["threads"] = str(max(default_threads() // 2, 1))  # They spin if others have the cores.
# A fixed quantiser, of 4 in FFmpeg's steps of 118, is six times as quick as a search for one.
_PRORES_OPTIONS = {"profile": "4444", "flags": "+qscale", "global_quality": str(4 * 118)}
_CODECS = {  # By suffix, and by whether there is alpha.
    (".mp4", False): _H264,
    (".mov", False): _H264,
    (".mov", True): _Codec("prores_ks", "yuva444p10le", _PRORES_OPTIONS),
    (".webm", False): _Codec("libvpx-vp9", "yuv420p", _VP9_OPTIONS),
    (".webm", True): _Codec("libvpx-vp9", "yuva420p", _VP9_OPTIONS),
}
_CREDITS = ("artist", "author", "copyright", "date", "creation_time")
_LONGEST_SIDE = 16384
_MILLISECOND = Fraction(1, 1000)


def write_video(
    path: Path,
    suffix: str,
    pictures: Iterable[Picture],
    source: Video | None = None,
    keep_metadata: bool = False,
) -> None:
    """Writes pictures of one size as .mp4, .mov or .webm, with alpha if the first has it.

    An MP4 has no alpha, so there they are put on white. Of `source`, the result has the sound, the
    ticks of the clock and, if asked, the credits. It never has its location.

    Raises:
        ImageError: The format cannot hold them.
    """
    rest = iter(pictures)
    first = next(rest)
    if max(first[0].size) > _LONGEST_SIDE:
        raise ImageError(f"a video holds no side over {_LONGEST_SIDE:,} pixels")
    codec = _CODECS[suffix, first[0].mode == "RGBA" and suffix != ".mp4"]
    flags = {} if suffix == ".webm" else {"movflags": "+faststart"}
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(av.open(f"file:{path}", "w", suffix[1:], None, flags))
        if source and keep_metadata:
            file.metadata.update(
                {k: x for k, x in source.metadata.items() if k.lower() in _CREDITS}
            )
        rate = source.rate if source else 1 / first[2]
        encoder = _Encoder(file, codec, first[0].size, rate, source)
        sound = source and Sound(stack.enter_context(source.opened()), file, source.origin)
        for image, start, duration in itertools.chain([first], rest):
            encoder.add(image, start, duration)
            if sound:
                sound.copy_until(start)
        encoder.finish()
        if sound:
            sound.finish()


class _Encoder:
    def __init__(
        self, file: OutputContainer, codec: _Codec, size: Size, rate: Fraction, source: Video | None
    ) -> None:
        if codec is _H264:  # Its colour comes in squares of four pixels.
            size = max(size[0] // 2, 1) * 2, max(size[1] // 2, 1) * 2
        self._file, self._codec, self._size = file, codec, size
        self._tick = source.time_base if source else _MILLISECOND
        self._reformatter, self._durations = VideoReformatter(), dict[int, int]()
        self._stream: av.VideoStream = file.add_stream(codec.name, rate, codec.options)  # type: ignore[assignment]
        context = self._stream.cctx
        (context.width, context.height), context.pix_fmt = size, codec.pixel_format
        self._stream.time_base = context.time_base = self._tick
        context.thread_type, context.color_range = "AUTO", ColorRange.MPEG
        # Players differ over a video that declares no matrix. Left so, it matches its source.
        if source and source.guessed_matrix == guessed_matrix(size):
            self._matrix = source.guessed_matrix
        else:
            self._matrix = context.colorspace = context.color_primaries = context.color_trc = BT709

    def add(self, image: Image.Image, start: Fraction, duration: Fraction) -> None:
        image, has_alpha = in_srgb(image), self._codec.pixel_format.startswith("yuva")
        if image.mode == "RGBA" and not has_alpha:
            image = on_colour(image, BACKGROUND)
        if min(image.size) == 1:
            image = image.resize(self._size)
        elif image.size != self._size:
            image = image.crop((0, 0, *self._size))
        content = image.tobytes("raw", "RGBA" if image.mode == "RGBA" else "RGBX")
        frame = self._reformatter.reformat(
            av.VideoFrame.from_bytes(content, *self._size),
            format=self._codec.pixel_format,
            dst_colorspace=self._matrix,
            dst_color_range=ColorRange.MPEG,
            threads=1,
        )
        frame.colorspace = self._stream.cctx.colorspace
        frame.pts, frame.time_base = round(start / self._tick), self._tick
        self._durations[frame.pts] = max(round(duration / self._tick), 1)
        self._write(frame)

    def finish(self) -> None:
        self._write(None)

    def _write(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts or 0, packet.duration)
            self._file.mux(packet)
