"""Takes a video's sound into a new file: copied where that can hold it, and otherwise encoded."""

import logging
import math
from fractions import Fraction

import av
from av.container import InputContainer, OutputContainer

from sos_tf.core.errors import ImageError
from sos_tf.images.video import clock

_COMMON = ("aac", "mp3", "ac3", "eac3", "alac")
_PCM = tuple(
    f"pcm_{kind}{order}" for kind in ("s16", "s24", "s32", "f32") for order in ("le", "be")
)
# For each format, the codecs that players take in it, and the encoder for any other.
_CODECS = {
    "mp4": ((*_COMMON, "opus", "flac"), "aac"),
    "mov": ((*_COMMON, *_PCM), "aac"),
    "webm": (("opus", "vorbis"), "libopus"),
}
_LAYOUTS = {1: "mono", 6: "5.1", 8: "7.1"}  # By channels. Any other number becomes stereo.
_RATE, _BITS_A_CHANNEL = 48_000, 80_000
_log = logging.getLogger(__name__)


class Sound:
    """Every track of `source`, written bit by bit so that it lies beside its frames in `target`.

    `origin` is the timestamp, in seconds, that becomes 0.
    """

    def __init__(self, source: InputContainer, target: OutputContainer, origin: Fraction) -> None:
        self._target, self._origin = target, origin
        held, encoder = _CODECS[target.format.name]
        tracks = [track for track in source.streams.audio if track.cctx and track.cctx.sample_rate]
        if len(tracks) < len(source.streams.audio):
            _log.warning("Left out a sound track in a codec that FFmpeg does not know")
        self._streams: dict[int, av.AudioStream] = {}
        self._encoded: set[int] = set()
        for track in tracks:
            if track.cctx.codec.canonical_name in held:
                stream = target.add_stream_from_template(track, opaque=True)
            else:
                layout = av.AudioLayout(_LAYOUTS.get(track.cctx.layout.nb_channels, "stereo"))
                stream = target.add_stream(encoder, _RATE, layout=layout)  # type: ignore[assignment]
                stream.cctx.bit_rate = _BITS_A_CHANNEL * layout.nb_channels
                self._encoded.add(track.index)
            stream.metadata.clear()
            stream.metadata.update({"language": track.language} if track.language else {})
            stream.disposition = track.disposition
            self._streams[track.index] = stream
        self._packets = source.demux(tuple(tracks)) if tracks else iter(())
        self._reached = -math.inf

    def copy_until(self, seconds: Fraction | float) -> None:
        """Writes the sound up to this time."""
        while self._reached <= seconds and (packet := next(self._packets, None)) is not None:
            if packet.pts is not None:
                shift = round(self._origin / float(packet.time_base))
                packet.dts = (packet.pts if packet.dts is None else packet.dts) - shift
                packet.pts -= shift
                self._reached = packet.pts * float(packet.time_base)
            try:
                self._write(packet)
            except (av.InvalidDataError, av.ArgumentError) as error:
                raise ImageError(f"its sound is damaged at {clock(self._reached)}") from error

    def finish(self) -> None:
        """Writes the rest."""
        self.copy_until(math.inf)
        for index in self._encoded:
            self._target.mux(self._streams[index].encode(None))

    def _write(self, packet: av.Packet[av.AudioStream]) -> None:
        stream = self._streams[packet.stream_index]
        if packet.stream_index in self._encoded:
            for frame in packet.decode():
                self._target.mux(stream.encode(frame))
        elif packet.size:
            packet.stream = stream
            self._target.mux(packet)
