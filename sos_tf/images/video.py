"""Decodes a video with PyAV into the pictures that a player shows."""

import contextlib
import io
import itertools
import os
from collections.abc import Generator, Iterator
from fractions import Fraction

import av
import numpy as np
from av.container import InputContainer
from av.filter import Graph
from av.stream import Disposition
from av.video.reformatter import VideoReformatter
from PIL import Image

from sos_tf.core.errors import ImageError
from sos_tf.core.geometry import Size, fit_within
from sos_tf.images.frames import ClipSource, Frame
from sos_tf.images.limits import check_size
from sos_tf.images.photo import Photo

BT709, UNDECLARED, BT601 = 1, 2, 6  # Code points of ITU-T H.273.

# A playlist would have FFmpeg open the files and addresses that it names.
_ONLY_THIS_FILE = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf",
    "protocol_whitelist": "file",
}
_WIDE_PRIMARIES, _HDR_TRANSFERS = (9, 11, 12), (16, 18)
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own leave out a WebM's alpha.
_SHORTFALL = 0.25  # Seconds by which a whole file may end before the length that it declares.
_USUAL_RATE = 25
# By the signs of a display matrix's a, b, c and d.
_UPRIGHTING = {
    (-1, 0, 0, 1): Image.Transpose.FLIP_LEFT_RIGHT,
    (-1, 0, 0, -1): Image.Transpose.ROTATE_180,
    (1, 0, 0, -1): Image.Transpose.FLIP_TOP_BOTTOM,
    (0, 1, 1, 0): Image.Transpose.TRANSPOSE,
    (0, 1, -1, 0): Image.Transpose.ROTATE_270,
    (0, -1, -1, 0): Image.Transpose.TRANSVERSE,
    (0, -1, 1, 0): Image.Transpose.ROTATE_90,
}


def guessed_matrix(size: Size) -> int:
    """The colour matrix that players take for a video that declares none."""
    return BT709 if size[0] >= 1280 or size[1] > 576 else BT601


def clock(seconds: Fraction | float) -> str:
    """A time as a player shows it.

    >>> clock(61.5)
    '1:01.50'
    """
    minutes, rest = divmod(round(max(float(seconds), 0), 2), 60)
    return f"{minutes:.0f}:{rest:05.2f}"


class Video:
    """A `Clip` in a video file. Its frames are upright, with square pixels, in 8 bits.

    Attributes:
        time_base: The seconds in one tick of its timestamps.
        rate: Its usual frames a second.
        origin: The timestamp, in seconds, that its frames' times are counted from.
        guessed_matrix: The colour matrix that it is read with, if it declares none.
        metadata: The file's tags.
    """

    def __init__(self, source: ClipSource, max_pixels: int) -> None:
        self._source, self._max_pixels = source, max_pixels
        with self.opened() as container:
            stream = _picture_stream(container)
            check_size((stream.cctx.width or 1, stream.cctx.height or 1), max_pixels)
            self.time_base = _fraction(stream.time_base)
            self.rate = _fraction(stream.guessed_rate or stream.average_rate or _USUAL_RATE)
            self.origin = Fraction(max(container.start_time or 0, 0), av.time_base)
            self.metadata = dict(container.metadata)
            self.seconds = container.duration / av.time_base if container.duration else None
            stretch = _fraction(stream.sample_aspect_ratio or 1)
        with contextlib.closing(self._decoded()) as decoded:
            first = next(decoded)[0]
        signs = (1, 0, 0, 1)
        if matrix := first.side_data.get("DISPLAYMATRIX"):
            entries = np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]]
            signs = tuple(np.rint(entries / max(np.abs(entries).max(), 1)).astype(int).tolist())
        self._uprighting, self._is_turned = _UPRIGHTING.get(signs), signs[0] == signs[3] == 0
        self.size = self._turned((max(round(first.width * stretch), 1), first.height))
        check_size(self.size, max_pixels)
        is_undeclared = first.colorspace == UNDECLARED and not first.format.is_rgb
        self.guessed_matrix = guessed_matrix((first.width, first.height)) if is_undeclared else None

    @contextlib.contextmanager
    def opened(self) -> Iterator[InputContainer]:
        """The file, opened anew."""
        source = self._source
        file = io.BytesIO(source) if isinstance(source, bytes) else f"file:{os.fspath(source)}"
        try:
            container = av.open(file, "r", container_options=_ONLY_THIS_FILE)
        except av.FFmpegError as error:
            raise ImageError("damaged or cut off at 0:00.00: its header cannot be read") from error
        with container:
            yield container

    def frames(self, long_side: int | None = None) -> Iterator[Frame]:
        """As for any clip."""
        width, height = self._turned(fit_within(self.size, long_side or max(self.size)))
        reformatter = VideoReformatter()
        timed = itertools.pairwise(itertools.chain(self._decoded(), [None]))
        for (frame, start, duration), following in timed:  # type: ignore[misc]
            has_alpha = any(part.is_alpha for part in frame.format.components)
            colours = reformatter.reformat(
                frame,
                width,
                height,
                "rgba" if has_alpha else "rgb0",
                src_colorspace=self.guessed_matrix,
                interpolation="AREA" if width < frame.width else "BICUBIC",
                threads=1,
            )
            plane, (mode, raw) = colours.planes[0], ("RGBA",) * 2 if has_alpha else ("RGB", "RGBX")
            image = Image.frombytes(
                mode, (width, height), memoryview(plane), "raw", raw, plane.line_size
            )
            if self._uprighting is not None:
                image = image.transpose(self._uprighting)
            if frame.color_primaries in _WIDE_PRIMARIES or frame.color_trc in _HDR_TRANSFERS:
                image.info["nclx_profile"] = {
                    "color_primaries": frame.color_primaries,
                    "transfer_characteristics": frame.color_trc,
                }
            yield Frame(Photo(image), start, following[1] - start if following else duration)

    def _turned(self, size: Size) -> Size:
        return size[::-1] if self._is_turned else size

    def _decoded(self) -> Generator[tuple[av.VideoFrame, Fraction, Fraction]]:
        """Each frame with its start, which always rises, and the duration that it declares."""
        start, end = None, Fraction(0)
        try:
            with self.opened() as container:
                for frame in _progressive(self._whole(container), self.time_base):
                    stamp = None if frame.pts is None else frame.pts * self.time_base - self.origin
                    rises = stamp is not None and (start is None or stamp > start)
                    start = stamp if stamp is not None and rises else end
                    end = start + (frame.duration * self.time_base or 1 / self.rate)
                    yield frame, start, end - start
        except (av.FFmpegError, _DamageError) as error:
            raise ImageError(f"damaged or cut off at {clock(end)}") from error
        if start is None:
            raise ImageError("the video has no frames")

    def _whole(self, container: InputContainer) -> Iterator[av.VideoFrame]:
        """The frames, up to any damage, which decoders and demuxers would pass over in silence."""
        stream = _picture_stream(container)
        decoder, tags = stream.cctx, {key.lower(): x for key, x in stream.metadata.items()}
        if tags.get("alpha_mode") == "1" and (name := _ALPHA_DECODERS.get(decoder.name)):
            decoder = av.VideoCodecContext.create(name, "r")  # type: ignore[assignment]
        decoder.thread_type, decoder.options = "AUTO", {"max_pixels": str(self._frame_limit)}
        reached, has_begun = 0.0, False
        for packet in container.demux():
            if packet.pts is not None or packet.dts is not None:
                stamp = (packet.dts if packet.pts is None else packet.pts) or 0
                end = (stamp + (packet.duration or 0)) * _fraction(packet.time_base)
                reached = max(reached, float(end))
            if packet.stream_index != stream.index or not packet.size:
                continue
            has_begun |= packet.is_keyframe  # A recording may start between two key frames.
            if packet.is_corrupt:
                yield from _intact(decoder.decode(None))
                raise _DamageError
            if has_begun:
                yield from _intact(decoder.decode(packet))
        yield from _intact(decoder.decode(None))
        is_declared = container.duration_estimation_method == "stream"
        if is_declared and reached < (self.seconds or 0) - _SHORTFALL - 1 / self.rate:
            raise _DamageError

    @property
    def _frame_limit(self) -> int:
        """For a stream that grows after its header. Decoders count their padding too."""
        return min(2 * self._max_pixels + 2**16, 2**31 - 1)


class _DamageError(Exception):
    pass


def _intact(frames: list[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    for frame in frames:
        if frame.is_corrupt:
            raise _DamageError
        frame.pts = frame.best_effort_timestamp
        yield frame


def _fraction(number: av.AVRational | int) -> Fraction:
    return Fraction(number.numerator, number.denominator)


def _picture_stream(container: InputContainer) -> av.VideoStream:
    streams = [x for x in container.streams.video if Disposition.attached_pic not in x.disposition]
    if not streams:
        raise ImageError("it holds no video")
    stream = max(streams, key=lambda x: Disposition.default in x.disposition)
    if stream.cctx is None:
        raise ImageError("its video is in a codec that FFmpeg cannot decode")
    return stream


def _progressive(frames: Iterator[av.VideoFrame], time_base: Fraction) -> Iterator[av.VideoFrame]:
    """A camcorder's interlaced frames lose their combs, as in a player."""
    if (first := next(frames, None)) is None:
        return
    if not first.interlaced_frame:
        yield from itertools.chain([first], frames)
        return
    graph = Graph()
    source = graph.add_buffer(first, time_base=time_base)
    steps = graph.add("bwdif", "mode=send_frame"), graph.add("settb", str(time_base))
    graph.link_nodes(source, *steps, graph.add("buffersink")).configure()
    for frame in itertools.chain([first], frames, [None]):
        graph.vpush(frame)
        with contextlib.suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()
