"""Reads a container's packets through splices, damage and a missing end."""

from collections.abc import Iterator
from fractions import Fraction

import av
from av.container import InputContainer

from rtseg.video.source import DEFAULT_RATE, Faults

MAX_GAP_S = 10  # in a broadcast stream, a longer jump of the clock is a splice
MAX_BLOCK_HEADER = 1024
TS_PACKET = 188
# FFmpeg will draw a text file as a video.
_TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}


def video_stream(container: InputContainer) -> av.VideoStream:
    for stream in container.streams.video:
        is_cover = stream.disposition & av.stream.Disposition.attached_pic
        if not is_cover and stream.codec_context and stream.codec_context.name not in _TEXT_CODECS:
            return stream
    raise ValueError("no video stream")


def frame_rate(stream: av.VideoStream) -> Fraction:
    """A variable-rate stream often states its clock's rate, of 1000 or more, as the frame rate."""
    rates = stream.guessed_rate, stream.average_rate
    return next((Fraction(rate) for rate in rates if rate and rate < 1000), DEFAULT_RATE)


def spliced(packets: Iterator[av.Packet], container: InputContainer) -> Iterator[av.Packet]:
    """One stream's packets, with the clock carried on wherever a broadcast stream's jumps."""
    may_jump = container.format.name in ("mpegts", "mpeg")
    offset, last = 0, None
    for packet in packets:
        if may_jump and packet.dts is not None and packet.time_base:
            if last and not 0 <= (packet.dts + offset - last[0]) * packet.time_base < MAX_GAP_S:
                offset = sum(last) - packet.dts
            packet.dts += offset
            packet.pts = None if packet.pts is None else packet.pts + offset
            last = packet.dts, packet.duration or 1
        yield packet


def _promised_end_s(container: InputContainer, stream: av.VideoStream) -> float:
    """Only from formats whose header states a length; FFmpeg guesses the others'."""
    if container.format.name == "avi":
        return float(stream.frames * (stream.time_base or 0))
    if container.format.name.startswith(("mov,", "matroska,")):
        return (container.duration or 0) / av.time_base
    return 0.0


def video_packets(container: InputContainer, stream: av.VideoStream, faults: Faults) -> Iterator[av.Packet]:
    """Notes in `faults` a file that ends early, and the frames that Matroska's reader passed over in silence."""
    ticks_s = {other.index: float(other.time_base or 0) for other in container.streams}
    rate, is_matroska = float(frame_rate(stream)), container.format.name.startswith("matroska")
    end_s, next_byte, doubtful = 0.0, None, None
    try:
        for packet in container.demux():
            if not packet.size:
                continue
            tick_s = ticks_s.get(packet.stream_index, 0.0)
            stamp = packet.dts if packet.pts is None else packet.pts
            time_s = end_s if stamp is None else stamp * tick_s
            if is_matroska and next_byte and (packet.pos or 0) - next_byte > MAX_BLOCK_HEADER:
                faults.bad_packets += max(0, round((time_s - end_s) * rate))
            next_byte = max(next_byte or 0, (packet.pos or 0) + packet.size)
            end_s = max(end_s, time_s + (packet.duration or 0) * tick_s)
            if packet.stream_index == stream.index:
                # Half a packet at the end would take the decoder's waiting frames down with it.
                if doubtful is not None:
                    yield doubtful
                if (doubtful := packet if packet.is_corrupt else None) is None:
                    yield packet
    except (av.InvalidDataError, av.EOFError):
        faults.ended_early = True
    is_cut_packet = container.format.name == "mpegts" and all((container.size or 0) % n for n in (TS_PACKET, 192, 204))
    is_short = end_s < _promised_end_s(container, stream) - 2.5 / rate
    faults.ended_early |= doubtful is not None or is_cut_packet or is_short
