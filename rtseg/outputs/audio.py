"""Carries the source's sound into the overlay video."""

import math
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path

import av
from av.container import OutputContainer

from rtseg.video.packets import Splicer
from rtseg.video.parts import parts
from rtseg.video.streams import as_fraction, sound_stream

AAC_RATE = 48000
# FFmpeg would put more in these, but players do not read it.
_FITTING = {
    "mp4": ("aac", "mp2", "mp3", "ac3", "eac3", "opus", "flac", "alac"),
    "mov": ("aac", "mp2", "mp3", "ac3", "eac3", "alac", "pcm_s16", "pcm_s24", "pcm_s32", "pcm_f32"),
}


def _packets(path: Path) -> Generator[av.Packet]:
    """Damage that cannot be passed ends the sound and not the run; the video's reader reports it."""
    splicer = Splicer()
    with suppress(av.InvalidDataError, av.EOFError), closing(parts(path, sound_stream)) as file_parts:
        for part in file_parts:
            for packet in part.packets():
                if packet.stream_index == part.stream.index and packet.pts is not None and not packet.is_corrupt:
                    splicer.retime(packet)
                    yield packet


class AudioTrack:
    """The video's own sound from `start` on the source's clock: copied if the container holds it, else made AAC."""

    def __init__(
        self, source: Path, output: OutputContainer, mux: Callable[[av.Packet], None], start: Fraction
    ) -> None:
        self._packets = _packets(source)
        self._next = next(self._packets, None)
        self._encoder: av.AudioStream | None = None
        self._mux, self._last_pts = mux, -math.inf
        self._time_base = as_fraction(self._next.time_base if self._next else 1)
        if self._next is None:
            return
        stream = self._next.stream
        assert isinstance(stream, av.AudioStream)
        self._codec = stream.codec_context.name
        self._start_pts = round(start / self._time_base)
        codec = stream.codec_context.codec.canonical_name
        if codec in output.supported_codecs and codec.startswith(_FITTING.get(output.format.name, "")):
            self._stream = output.add_stream_from_template(stream)
        else:
            layout = "mono" if stream.codec_context.channels == 1 else "stereo"
            self._stream = self._encoder = output.add_stream("aac", AAC_RATE, layout=layout)

    def write_until(self, time: Fraction) -> None:
        """`time` is on the output's clock."""
        end_pts = math.ceil(time / self._time_base)
        while (packet := self._next) is not None:
            assert packet.pts is not None
            pts = packet.pts - self._start_pts
            if pts >= end_pts:
                return
            # One track cannot change its codec, so a part of a broadcast that has another stays silent.
            if pts + (packet.duration or 0) >= 0 and pts > self._last_pts and self._fits(packet):
                packet.pts = packet.dts = self._last_pts = pts
                self._write(packet)
            self._next = next(self._packets, None)

    def _fits(self, packet: av.Packet) -> bool:
        return packet.stream is not None and packet.stream.codec_context.name == self._codec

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
        with closing(self._packets):
            self.write_until(time)
            self._encode(None)

    def _encode(self, sound: av.AudioFrame | None) -> None:
        for packet in self._encoder.encode(sound) if self._encoder else ():
            self._mux(packet)
