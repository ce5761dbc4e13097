"""Which of a container's streams are the video and its sound."""

import logging
from collections.abc import Collection
from fractions import Fraction
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from rtseg.video.source import DEFAULT_RATE, MAX_RATE

# FFmpeg will draw a text file as a video.
_TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}
_NOT_THE_VIDEO = Disposition.attached_pic | Disposition.timed_thumbnails


def is_heif(container: InputContainer) -> bool:
    """Whether it is a HEIC or AVIF picture, whose other streams are tiles, thumbnails and maps."""
    return "mif1" in container.metadata.get("compatible_brands", "")


def is_tiled(container: InputContainer) -> bool:
    return is_heif(container) and any(stream.disposition & Disposition.dependent for stream in container.streams)


def _videos(container: InputContainer, passed_over: Collection[int]) -> list[av.VideoStream]:
    return [
        stream
        for stream in container.streams.video
        if stream.index not in passed_over
        and stream.codec_context
        and stream.codec_context.name not in _TEXT_CODECS
        and not stream.disposition & _NOT_THE_VIDEO
    ]


def _is_default(stream: av.stream.Stream) -> bool:
    return bool(stream.disposition & Disposition.default)


def video_stream(container: InputContainer, passed_over: Collection[int] = ()) -> av.VideoStream:
    """The largest picture; among equals the one marked as the default, then the first. Raises `ValueError` if none."""
    if is_tiled(container):
        raise ValueError("a picture stored as tiles can only be read from a file")
    if not (videos := _videos(container, passed_over)):
        raise ValueError("it holds no video")
    return max(videos, key=lambda video: (video.codec_context.width * video.codec_context.height, _is_default(video)))


def announce_choice(name: str, stream: av.VideoStream, passed_over: Collection[int] = ()) -> None:
    container, codec = stream.container, stream.codec_context
    assert isinstance(container, InputContainer)
    if (count := len(_videos(container, passed_over))) > 1 and not is_heif(container):
        choice = f"stream {stream.index}, {codec.width}x{codec.height}"
        logging.getLogger("rtseg").warning("%s: holds %d videos; using the largest (%s)", name, count, choice)


def programmes(container: InputContainer) -> list[set[int]]:
    """The stream indices of each programme in a broadcast stream."""
    return [{stream.index for stream in programme.streams} for programme in container.programs]


def sound_stream(container: InputContainer, passed_over: Collection[int] = ()) -> av.AudioStream | None:
    """From the video's own programme: the one marked as the default, or else the first."""
    video = video_stream(container, passed_over)
    own = next((indices for indices in programmes(container) if video.index in indices), None)
    sounds = (sound for sound in container.streams.audio if sound.codec_context and sound.index not in passed_over)
    return max((sound for sound in sounds if not own or sound.index in own), key=_is_default, default=None)


def as_fraction(ratio: Any) -> Fraction:
    """PyAV has a type of its own for ratios. One that is not known becomes 0."""
    return Fraction(ratio or 0)


def frame_rate(stream: av.VideoStream) -> Fraction:
    """A variable-rate stream often states its clock's rate, of 1000 or more, as the frame rate."""
    rates = map(as_fraction, (stream.guessed_rate, stream.average_rate))
    return next((rate for rate in rates if 0 < rate < MAX_RATE), DEFAULT_RATE)


def time_base(stream: av.VideoStream) -> Fraction:
    """Seconds per tick of the stream's clock."""
    return as_fraction(stream.time_base) or 1 / frame_rate(stream)
