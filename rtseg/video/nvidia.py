"""NVDEC and NVENC. FFmpeg lists them on every machine, so only opening them tells."""

import logging
from contextlib import suppress
from fractions import Fraction
from functools import cache

import av
from av.codec.hwaccel import HWAccel

ENCODER = "h264_nvenc"
# NVDEC fails with over 32 surfaces. H.264 takes up to 22, and each thread one more; left to itself FFmpeg starts 16.
MAX_DECODER_THREADS = 4


def decoder() -> HWAccel:
    """A codec that NVDEC lacks is decoded in software."""
    return HWAccel("cuda", allow_software_fallback=True)


@cache
def can_decode() -> bool:
    try:
        av.CodecContext.create("h264", "r", decoder()).open()
    except (av.FFmpegError, ValueError, RuntimeError):
        return False
    return True


@cache
def _say_that_the_cpu_decodes(codec: str) -> None:
    reason = f"NVDEC does not take this {codec} video" if can_decode() else "NVDEC does not open"
    logging.getLogger("rtseg").warning("%s, so the CPU decodes", reason)


def _check_decoded_on_gpu(context: av.VideoCodecContext) -> None:
    """For a decoder that has given a picture. FFmpeg turns to software without a word."""
    if context.format is None or context.format.name != "cuda":
        _say_that_the_cpu_decodes(context.name)


def _twin_on_gpu(software: av.VideoCodecContext) -> av.VideoCodecContext | None:
    """A new decoder for the same stream, or None if NVDEC does not open or lacks the codec."""
    try:
        twin = av.CodecContext.create(software.name, "r", decoder())
    except (av.FFmpegError, ValueError):
        return None
    return twin if isinstance(twin, av.VideoCodecContext) and twin.is_hwaccel else None


class Decoder:
    """Decodes a stream, and says so if NVDEC was wanted and does not do it.

    A feed's first picture is decoded before the backend is known. So packets are held while `on_gpu` is None. NVDEC
    then reads them again, and takes over with no frame lost.
    """

    def __init__(self, context: av.VideoCodecContext, on_gpu: bool | None) -> None:
        self.on_gpu, self._context = on_gpu, context
        self._held: list[av.Packet | None] | None = []  # None once the decoder is settled
        self._to_repeat = 0  # pictures that were handed out before NVDEC took over

    def _new_pictures(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        if pictures := self._context.decode(packet):
            _check_decoded_on_gpu(self._context)
        repeated, self._to_repeat = self._to_repeat, max(0, self._to_repeat - len(pictures))
        return pictures[repeated:]

    def _move_to_gpu(self, held: list[av.Packet | None]) -> list[av.VideoFrame]:
        if self._context.is_hwaccel or (twin := _twin_on_gpu(self._context)) is None:
            self._to_repeat = 0
            return []
        for name in ("extradata", "width", "height", "colorspace", "color_range", "color_primaries", "color_trc"):
            setattr(twin, name, getattr(self._context, name))
        self._context, pictures = twin, []
        for packet in held:
            with suppress(av.FFmpegError):  # it was counted the first time
                pictures += self._new_pictures(packet)
        return pictures

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        if self.on_gpu is False:
            self._held = None
            return self._context.decode(packet)
        if self.on_gpu is None and self._held is not None:
            self._held.append(packet)
            pictures = self._context.decode(packet)
            self._to_repeat += len(pictures)
            return pictures
        held, self._held = self._held, None
        return ([] if held is None else self._move_to_gpu(held)) + self._new_pictures(packet)


@cache
def can_encode(size: tuple[int, int]) -> bool:
    try:
        encoder = av.CodecContext.create(ENCODER, "w")
        assert isinstance(encoder, av.VideoCodecContext)
        encoder.width, encoder.height = size
        encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 25)
        encoder.open()
    except (av.FFmpegError, ValueError):
        return False
    return True
