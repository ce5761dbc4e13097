"""Writes frames as video, on the source's clock."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from rtseg.core.threads import codec_threads
from rtseg.outputs.audio import AudioTrack
from rtseg.outputs.writer import Writer
from rtseg.pipeline.result import Result
from rtseg.video import nvidia
from rtseg.video.frame import Frame
from rtseg.video.source import Source

_LIMITED_RANGE = 1
_ADTS_SYNC = 0xFFF  # the first twelve bits of such a header
ENCODER_OPTIONS = {
    # The next preset up takes twice the time, and rate control half as much again. The wide dead zones drop the grass's
    # faint noise, which costs a tenth of the time, and leave the overlay's edges as sharp.
    "libx264": {"preset": "ultrafast", "qp": "25", "g": "60", "x264-params": "deadzone-inter=32:deadzone-intra=20"},
    nvidia.ENCODER: {"rc": "constqp", "qp": "23", "g": "60"},
}

# Each half second goes to disk complete in itself, so that what a killed run has written still plays.
# Closing then turns the MP4 into an ordinary one.
# Without delay_moov, until then its edit list hides the first half second.
_MP4_OPTIONS = {"movflags": "+hybrid_fragmented+delay_moov", "frag_duration": "500000", "use_editlist": "1"}
_MATROSKA_OPTIONS = {"cluster_time_limit": "500"}
_ANY_OPTIONS = {"flush_packets": "1", "max_interleave_delta": "1000000"}


class VideoFile:
    """One video stream that starts at 0 with the frame at `start`."""

    def __init__(self, path: Path, source: Source, start: Fraction, codec: str, options: dict[str, str]) -> None:
        flags = _MATROSKA_OPTIONS if path.suffix.lower() == ".mkv" else _MP4_OPTIONS
        self.container = av.open(f"file:{path}", "w", container_options=flags | _ANY_OPTIONS)
        stream = self.container.add_stream(codec, source.rate, options, time_base=source.time_base)
        assert isinstance(stream, av.VideoStream)
        self._stream, self.encoder = stream, stream.codec_context
        self.encoder.time_base = source.time_base
        self.encoder.thread_type, self.encoder.thread_count = "FRAME", codec_threads(*source.size)
        self._path, self._source, self._start, self._last_pts = path, source, start, -1
        self.end, self._is_broken = Fraction(0), False
        self._adts_filter: av.BitStreamFilterContext | None = None

    def write(self, picture: av.VideoFrame, time: Fraction) -> None:
        time_base = picture.time_base = self._source.time_base
        picture.pts = self._last_pts = max(round((time - self._start) / time_base), self._last_pts + 1)
        self.end = time - self._start + 1 / self._source.rate
        self._encode(picture)

    def _encode(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = round(1 / self._source.rate / self._source.time_base)
            self.mux(packet)

    def mux(self, packet: av.Packet) -> None:
        """FFmpeg can crash if it is given more after a failed write."""
        if not self._is_broken:
            self._is_broken = True
            self.container.mux(self._without_adts(packet))
            self._is_broken = False

    def _without_adts(self, packet: av.Packet) -> list[av.Packet]:
        """A broadcast's AAC has a header on each packet. With delay_moov, FFmpeg no longer strips it by itself."""
        stream, time_base = packet.stream, packet.time_base
        is_aac = isinstance(stream, av.AudioStream) and stream.codec_context.codec.canonical_name == "aac"
        has_header = is_aac and int.from_bytes(bytes(packet)[:2]) >> 4 == _ADTS_SYNC
        if not has_header or self.container.format.name == "matroska":
            return [packet]
        self._adts_filter = self._adts_filter or av.BitStreamFilterContext("aac_adtstoasc", stream)
        stripped = self._adts_filter.filter(packet)
        for part in stripped:
            part.stream, part.time_base = stream, time_base
        return stripped

    def close(self) -> None:
        with self.container:
            self._encode(None)

    def count_frames(self) -> int:
        """The whole frames in the closed file. After a failure only the file can tell what FFmpeg still held."""
        if not self._path.is_file():
            return 0
        count, length = 0, self._path.stat().st_size
        with suppress(av.FFmpegError), av.open(f"file:{self._path}") as written:
            for packet in written.demux(written.streams.video) if written.streams.video else ():
                # A packet that the file's end cut short is not always marked as corrupt.
                if not packet.size or packet.is_corrupt or (packet.pos or 0) + packet.size >= length:
                    break
                count += 1
        return count


class OverlayVideo(Writer):
    """H.264 in 4:2:0, with the source's colour tags and sound."""

    def __init__(
        self,
        path: Path,
        source: Source,
        start: Fraction,
        on_gpu: bool,
        paint: Callable[[Result], Frame] = lambda result: result.picture,
    ) -> None:
        self._paint = paint
        self._size = (source.size[0] + 1 & ~1, source.size[1] + 1 & ~1)
        codec = nvidia.ENCODER if on_gpu and nvidia.can_encode(self._size) else "libx264"
        self._file = VideoFile(path, source, start, codec, ENCODER_OPTIONS[codec])
        encoder, tags = self._file.encoder, source.tags
        encoder.width, encoder.height = self._size
        encoder.pix_fmt, encoder.color_range = "yuv420p", _LIMITED_RANGE
        encoder.colorspace, encoder.color_primaries, encoder.color_trc = tags.matrix, tags.primaries, tags.transfer
        self._audio: AudioTrack | None = None
        self._closing = ExitStack()
        self._closing.callback(self._file.close)
        if source.path and source.has_sound:
            audio = self._audio = AudioTrack(source.path, self._file.container, self._file.mux, source.origin + start)
            self._closing.callback(lambda: audio.finish(self._file.end))

    def write(self, result: Result) -> None:
        self.write_frame(self._paint(result))

    def write_frame(self, frame: Frame) -> None:
        luma, blue, red = frame.planes
        if frame.size != self._size:  # 4:2:0 has no odd sizes, so an odd frame's last row or column is repeated
            luma = np.pad(luma, [(0, side % 2) for side in luma.shape], "edge")
        planes = tuple(map(np.ascontiguousarray, (luma, blue, red)))
        self._file.write(av.VideoFrame.from_dlpack(planes, "yuv420p"), frame.time)  # which copies nothing
        if self._audio:
            self._audio.write_until(self._file.end)

    def close(self) -> None:
        self._closing.close()

    def frames_held(self, frames_written: int) -> int:
        return self._file.count_frames()
