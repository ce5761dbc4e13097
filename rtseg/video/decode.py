"""Decodes packets into progressive pictures, passing over damaged ones."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress

import av
import av.filter

from rtseg.video.nvidia import Decoder
from rtseg.video.source import Faults

MAX_BAD_RUN = 300  # packets in a row: more than a long group of pictures


def _decoded(
    packets: Iterable[av.Packet], stream: av.VideoStream, faults: Faults, decoder: Decoder | None
) -> Iterator[av.VideoFrame]:
    bad_run = 0
    for packet in itertools.chain(packets, [None]):
        try:
            pictures = (decoder or stream.codec_context).decode(packet)
        except av.FFmpegError:
            faults.bad_packets, bad_run = faults.bad_packets + 1, bad_run + 1
            if bad_run > MAX_BAD_RUN:
                raise
            continue
        for picture in pictures:
            bad_run = 0
            faults.bad_packets += picture.is_corrupt  # patched up by the decoder, and still worth showing
            # AVI stores no presentation times, and those that are made up for its packets are in decoding order.
            if stream.container.format.name == "avi":
                picture.pts = picture.dts
            picture.time_base = stream.time_base
            yield picture


def _deinterlaced(pictures: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """A frame for each frame, so that numbers match the source's."""
    first = next(pictures)
    graph = av.filter.Graph()
    graph.link_nodes(
        graph.add_buffer(template=first, time_base=first.time_base),  # type: ignore[arg-type]
        graph.add("bwdif", "mode=send_frame"),
        graph.add("buffersink"),
    ).configure()
    waiting = []
    for picture in itertools.chain([first], pictures, [None]):
        waiting += [picture] if picture else []
        graph.vpush(picture)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                progressive, original = graph.vpull(), waiting.pop(0)
                for name in ("pts", "time_base", "colorspace", "color_range"):
                    setattr(progressive, name, getattr(original, name))
                yield progressive


def decode(
    packets: Iterable[av.Packet], stream: av.VideoStream, faults: Faults, decoder: Decoder | None = None
) -> Iterator[av.VideoFrame]:
    def layout(picture: av.VideoFrame) -> tuple[int, int, str] | None:
        return (picture.width, picture.height, picture.format.name) if picture.interlaced_frame else None

    for interlaced, run in itertools.groupby(_decoded(packets, stream, faults, decoder), layout):
        yield from (_deinterlaced if interlaced else iter)(run)
