"""Carries the source's sound into the overlay video."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction

import av
from av.container import InputContainer, OutputContainer

from rtseg.video.packets import spliced

AAC_RATE = 48000
# FFmpeg would put more in these, but players do not read it.
_FITTING = {
    "mp4": ("aac", "mp2", "mp3", "ac3", "eac3", "opus", "flac", "alac"),
    "mov": ("aac", "mp2", "mp3", "ac3", "eac3", "alac", "pcm_s16", "pcm_s24", "pcm_s32", "pcm_f32"),
}


def _packets(source: InputContainer, stream: av.AudioStream) -> Iterator[av.Packet]:
    """Damage ends the sound and not the run; the video's reader reports it."""
    with suppress(av.InvalidDataError, av.EOFError):
        yield from (
            p for p in spliced(source.demux(stream), source) if p.size and p.pts is not None and not p.is_corrupt
        )


class AudioTrack:
    """The first audio stream from `start` on the source's clock: copied if the container holds it, else made AAC."""

    def __init__(
        self, source: InputContainer, output: OutputContainer, mux: Callable[[av.Packet], None], start: Fraction
    ) -> None:
        stream = source.streams.audio[0]
        self._mux, self._time_base = mux, Fraction(stream.time_base or Fraction(1, AAC_RATE))
        self._start_pts = round(start / self._time_base)
        self._encoder: av.AudioStream | None = None
        codec = stream.codec_context.codec.canonical_name
        if codec in output.supported_codecs and codec.startswith(_FITTING.get(output.format.name, "")):
            self._stream = output.add_stream_from_template(stream)
        else:
            layout = "mono" if stream.codec_context.channels == 1 else "stereo"
            self._stream = self._encoder = output.add_stream("aac", AAC_RATE, layout=layout)
        self._packets = _packets(source, stream)
        self._next = next(self._packets, None)
        self._last_pts: int | None = None

    def write_until(self, time: Fraction) -> None:
        """`time` is on the output's clock."""
        end_pts = math.ceil(time / self._time_base)
        while (packet := self._next) is not None:
            assert packet.pts is not None
            pts = packet.pts - self._start_pts
            if pts >= end_pts:
                return
            self._next = next(self._packets, None)
            if pts + (packet.duration or 0) >= 0 and (self._last_pts is None or pts > self._last_pts):
                packet.pts = packet.dts = self._last_pts = pts
                self._write(packet)

    def _write(self, packet: av.Packet) -> None:
        if self._encoder is None:
            packet.stream = self._stream
            self._mux(packet)
            return
        with suppress(av.InvalidDataError):
            for sound in packet.decode():
                assert isinstance(sound, av.AudioFrame)
                self._encode(sound)

    def finish(self, time: Fraction) -> None:
        self.write_until(time)
        self._encode(None)

    def _encode(self, sound: av.AudioFrame | None) -> None:
        for packet in self._encoder.encode(sound) if self._encoder else ():
            self._mux(packet)
