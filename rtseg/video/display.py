"""Turns decoded pictures into what a player would show: upright, square pixels, SDR, one size."""

from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from rtseg.core.errors import UsageError
from rtseg.video import hdr
from rtseg.video.frame import BT601, BT709, BT2020, Planes
from rtseg.video.orientation import Orientation
from rtseg.video.source import ColourTags, Source

MIN_SIDE, MAX_SIDE = 16, 8192
# FFmpeg's numbers for colour matrices and ranges.
_LUMA_SHARES = {1: BT709, 5: BT601, 6: BT601, 9: BT2020, 10: BT2020}
_MATRICES = {BT709: Colorspace.ITU709, BT601: Colorspace.ITU601, BT2020: Colorspace.BT2020}
_FULL_RANGE = 2


def check_size(name: str, width: int, height: int) -> None:
    if not MIN_SIDE <= min(width, height) <= max(width, height) <= MAX_SIDE:
        raise UsageError(f"{name}: {width}x{height} is outside {MIN_SIDE} to {MAX_SIDE} pixels a side")


def plane_arrays(picture: av.VideoFrame, kind: type = np.uint8) -> list[np.ndarray]:
    """Views of a planar picture's memory."""
    step = np.dtype(kind).itemsize
    return [np.ndarray((p.height, p.width), kind, p, strides=(p.line_size, step)) for p in picture.planes]  # type: ignore[arg-type]


def _is_rgb(picture: av.VideoFrame) -> bool:
    return picture.format.is_rgb or picture.format.has_palette


class Display:
    """The first picture decides. It also sets the source's `size`, `luma_shares` and `tags`."""

    def __init__(self, source: Source, first: av.VideoFrame, pixel_aspect: Fraction | None) -> None:
        self._name, self._orientation = source.name, Orientation.of(first)
        stored_size = round(first.width * (pixel_aspect or 1)), first.height
        check_size(source.name, *stored_size)
        self._size = source.size = self._orientation.turned(stored_size)
        if first.color_trc not in hdr.TRANSFERS:
            source.tags = ColourTags(1 if _is_rgb(first) else first.colorspace, first.color_primaries, first.color_trc)
        # Players take untagged HD for BT.709.
        usual = BT709 if max(source.size) >= 1280 else BT601
        self._luma_shares = source.luma_shares = _LUMA_SHARES.get(source.tags.matrix, usual)

    def planes(
        self, picture: av.VideoFrame, reformatter: VideoReformatter, orientation: Orientation | None = None
    ) -> Planes:
        """`orientation` is for a picture that has its own, and not the first one's."""
        orientation = orientation or self._orientation
        stored_size = orientation.turned(self._size)
        check_size(self._name, picture.width, picture.height)
        is_hdr, is_full = picture.color_trc in hdr.TRANSFERS, _is_rgb(picture) or picture.color_range == _FULL_RANGE
        own_shares, transfer = _LUMA_SHARES.get(picture.colorspace, self._luma_shares), picture.color_trc
        wanted_format, wanted_shares = ("yuv420p10le", own_shares) if is_hdr else ("yuv420p", self._luma_shares)
        is_ready = (picture.format.name, own_shares) == (wanted_format, wanted_shares) and not is_full
        if not is_ready or (picture.width, picture.height) != stored_size:
            picture = reformatter.reformat(
                picture,
                *stored_size,
                wanted_format,
                src_colorspace=_MATRICES[own_shares],
                dst_colorspace=_MATRICES[wanted_shares],
                src_color_range="JPEG" if is_full else "MPEG",
                dst_color_range="MPEG",
            )
        y, u, v = plane_arrays(picture, np.uint16 if is_hdr else np.uint8)
        if is_hdr:
            y, u, v = hdr.to_sdr(y, u, v, hdr.table(transfer, self._luma_shares))
        return orientation.upright(y), orientation.upright(u), orientation.upright(v)
