"""Carries the source's sound into the overlay video."""

from fractions import Fraction

import av
from av.container import InputContainer, OutputContainer

BROWSER_CODECS = {"aac", "mp3", "mp3float"}
AAC_RATE = 48000


class AudioTrack:
    """The first audio stream from `start` on the source's clock: copied if browsers play it, else made AAC."""

    def __init__(self, source: InputContainer, output: OutputContainer, start: Fraction) -> None:
        self._output, self._start = output, start
        stream = source.streams.audio[0]
        self._encoder: av.AudioStream | None = None
        if stream.codec_context.name in BROWSER_CODECS:
            self._stream = output.add_stream_from_template(stream)
        else:
            layout = "mono" if stream.codec_context.channels == 1 else "stereo"
            self._stream = self._encoder = output.add_stream("aac", AAC_RATE, layout=layout)
        self._packets = (p for p in source.demux(stream) if p.size and p.pts is not None)
        self._next = next(self._packets, None)
        self._last_pts: int | None = None

    def write_until(self, time: Fraction) -> None:
        """`time` is on the output's clock."""
        while (packet := self._next) is not None:
            assert packet.pts is not None and packet.time_base is not None
            pts = packet.pts - round(self._start / packet.time_base)
            if pts * packet.time_base >= time:
                return
            self._next = next(self._packets, None)
            if pts + (packet.duration or 0) >= 0 and (self._last_pts is None or pts > self._last_pts):
                packet.pts = packet.dts = self._last_pts = pts
                self._write(packet)

    def _write(self, packet: av.Packet) -> None:
        if self._encoder is None:
            packet.stream = self._stream
            self._output.mux(packet)
            return
        for sound in packet.decode():
            assert isinstance(sound, av.AudioFrame)
            self._output.mux(self._encoder.encode(sound))

    def finish(self, time: Fraction) -> None:
        self.write_until(time)
        if self._encoder:
            self._output.mux(self._encoder.encode(None))
