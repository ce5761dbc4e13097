"""NVDEC and NVENC. FFmpeg lists them on every machine, so only opening them tells."""

from fractions import Fraction
from functools import cache

import av
from av.codec.hwaccel import HWAccel

ENCODER = "h264_nvenc"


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
