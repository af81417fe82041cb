"""Encodes an animated GIF, PNG, WebP or AVIF with one frame in memory at a time."""

import io
import itertools
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from PIL import GifImagePlugin, Image, PngImagePlugin

from sos_tf.images import encode
from sos_tf.images.formats import avif

# A GIF's delays are in hundredths of a second. Browsers show a frame with under two for ten.
_GIF_TICK, _FEWEST_TICKS = 10, 2
_MOST_TICKS = 2**16 - 1


def animation(
    format: str,
    frame: Callable[[int], Image.Image],
    durations: Sequence[int],
    plays: int,
    options: dict[str, Any],
) -> bytes:
    """An animation's file.

    Args:
        format: Pillow's name for it.
        frame: Gives the frame of each number: for a GIF with a palette, otherwise RGB or RGBA.
        durations: Their milliseconds.
        plays: How often it plays; 0 for ever.
        options: Those that Pillow would take for a still.
    """
    if format == "GIF":
        return _gif(((frame(n), x) for n, x in _at_gif_rate(durations)), plays, options)
    numbers = range(len(durations))
    mode = "RGBA" if any(frame(n).mode == "RGBA" for n in numbers) else "RGB"
    if format == "PNG":
        return _png((frame(n).convert(mode) for n in numbers), durations, plays, options)
    reel = _Reel(lambda number: frame(number).convert(mode), len(durations))
    content = encode(reel, format, save_all=True, duration=list(durations), loop=plays, **options)
    return avif.with_plays(content, plays) if format == "AVIF" and plays else content


class _Reel(Image.Image):
    """Pillow's WebP and AVIF writers seek through it as through a file."""

    is_animated = True

    def __init__(self, frame: Callable[[int], Image.Image], length: int) -> None:
        super().__init__()
        self._frame, self.n_frames = frame, length
        self.seek(0)

    def seek(self, frame: int) -> None:
        if frame >= self.n_frames:
            raise EOFError
        image, self._number = self._frame(frame), frame
        self.im, self._mode, self._size = image.im, image.mode, image.size

    def tell(self) -> int:
        return self._number


def _at_gif_rate(durations: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The frames that there is time to show, with delays that keep to the animation's clock."""
    shown = 0
    for number, end in enumerate(itertools.accumulate(durations)):
        ticks = round(end / _GIF_TICK) - shown
        if ticks >= _FEWEST_TICKS or number in (0, len(durations) - 1):
            ticks = max(ticks, _FEWEST_TICKS)
            shown += ticks
            yield number, min(ticks, _MOST_TICKS) * _GIF_TICK


def _gif(frames: Iterable[tuple[Image.Image, int]], plays: int, options: dict[str, Any]) -> bytes:
    # A GIF counts repeats, and plays once if it has no count.
    repeats = {} if plays == 1 else {"loop": max(plays - 1, 0)}
    parts: list[bytes] = []
    for image, duration in frames:
        if not parts:
            parts += GifImagePlugin.getheader(image, info=options | repeats)[0]
        own = options | {"duration": duration, "include_color_table": True}
        parts += GifImagePlugin.getdata(image, (0, 0), **own)
    return b"".join([*parts, b";"])


def _png(
    frames: Iterable[Image.Image], durations: Sequence[int], plays: int, options: dict[str, Any]
) -> bytes:
    """Each frame is encoded as a still, whose chunks are then numbered as the animation's."""
    file, sequence, put = io.BytesIO(), itertools.count(), PngImagePlugin.putchunk
    file.write(b"\x89PNG\r\n\x1a\n")
    for number, (image, duration) in enumerate(zip(frames, durations, strict=True)):
        chunks = [chunk[:2] for chunk in PngImagePlugin.getchunks(image, **options)]
        if not number:
            for name, content in chunks:
                if name not in (b"IDAT", b"IEND"):
                    put(file, name, content)
            put(file, b"acTL", struct.pack(">II", len(durations), plays))
        is_short = duration <= _MOST_TICKS
        delay = (duration, 1000) if is_short else (min(round(duration / 1000), _MOST_TICKS), 1)
        put(file, b"fcTL", struct.pack(">5I2H2B", next(sequence), *image.size, 0, 0, *delay, 0, 0))
        pixels = b"".join(content for name, content in chunks if name == b"IDAT")
        if number:
            put(file, b"fdAT", struct.pack(">I", next(sequence)), pixels)
        else:
            put(file, b"IDAT", pixels)
    put(file, b"IEND")
    return file.getvalue()
