"""Where a live feed is, and how FFmpeg should open it."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib import import_module

from av.container import InputContainer

from rtseg.core.errors import UsageError
from rtseg.core.names import is_url, without_secrets
from rtseg.video.containers import open_input

OPEN_TIMEOUT_S, READ_TIMEOUT_S = 10.0, 5.0
SEGMENT_TIMEOUT_S = 30.0  # HLS is silent for a whole segment
_REAL_TIME = {
    "rtsp": {"rtsp_flags": "prefer_tcp"},  # over UDP, a busy reader loses parts of frames
    "rtsps": {},
    "rtmp": {},
    "rtmps": {},
    "srt": {},
    "tcp": {},
    "rtp": {},
    "udp": {"overrun_nonfatal": "1", "fifo_size": "100000", "buffer_size": "4194304"},
}
_PROBING = {"analyzeduration": "500000"}  # microseconds
_CAMERA_FORMATS = {"darwin": "avfoundation", "win32": "dshow"}


class Pace(Enum):
    REAL_TIME = auto()  # a frame is due when it arrives
    BURSTS = auto()  # frames may arrive ahead of their time, and are due when their timestamps say
    RECORDING = auto()  # no frame is ever late


@dataclass(frozen=True)
class Address:
    target: str = field(repr=False)  # may hold a password
    name: str
    pace: Pace
    format: str | None = None
    options: dict[str, str] = field(default_factory=dict)

    @property
    def is_input(self) -> bool:
        return self.target == "fd:"

    def open(self) -> AbstractContextManager[InputContainer]:
        if self.target.startswith("srt://"):
            return _relayed(self.target)
        timeouts = OPEN_TIMEOUT_S, READ_TIMEOUT_S if self.pace is Pace.REAL_TIME else SEGMENT_TIMEOUT_S
        return open_input(
            self.target, self.format, _PROBING | self.options, timeout=None if self.is_input else timeouts
        )


@contextmanager
def _relayed(url: str) -> Iterator[InputContainer]:
    """PyAV's FFmpeg is built without SRT, so the ffmpeg program fetches the bytes, and leaves them as they are."""
    timeouts = "-timeout", str(round(READ_TIMEOUT_S * 1e6)), "-listen_timeout", str(round(OPEN_TIMEOUT_S * 1e6))
    reading = "-f", "data", "-probesize", "32", *timeouts, "-i", url
    command = "ffmpeg", "-nostdin", *reading, "-map", "0", "-c", "copy", "-flush_packets", "1", "-f", "data", "-"
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0) as relay:
        try:
            with open_input(relay.stdout, "mpegts", _PROBING) as container:
                yield container
        finally:
            relay.kill()


def parse_address(text: str) -> Address | None:
    """None for what names a file or folder."""
    if text == "-":
        if os.isatty(0):
            raise UsageError("standard input is the terminal; pipe a video into it")
        return Address("fd:", "standard input", Pace.RECORDING if os.path.isfile(0) else Pace.BURSTS)  # type: ignore[arg-type]
    if is_url(text):
        scheme, _, rest = text.partition("://")
        if (scheme := scheme.lower()) not in (*_REAL_TIME, "http", "https"):
            raise UsageError(f"{without_secrets(text)}: a feed's scheme must be {', '.join(_REAL_TIME)}, http or https")
        if scheme == "srt" and not shutil.which("ffmpeg"):
            raise UsageError(f"{without_secrets(text)}: SRT needs the ffmpeg program; install it")
        pace = Pace.REAL_TIME if scheme in _REAL_TIME else Pace.BURSTS
        return Address(f"{scheme}://{rest}", without_secrets(text), pace, options=_REAL_TIME.get(scheme, {}))
    camera = re.fullmatch(r"/dev/video([0-9]+)|camera:(.+)|([0-9])", text)
    if not camera or os.path.isfile(text) or os.path.isdir(text):
        return None
    import_module("av.device")  # FFmpeg knows no capture formats until this registers them
    which, form = camera[camera.lastindex or 0], _CAMERA_FORMATS.get(sys.platform, "v4l2")
    targets = {"v4l2": f"/dev/video{which}" if which.isdigit() else which, "dshow": f"video={which}"}
    options = {"framerate": "30"} if form == "avfoundation" else {}  # few cameras offer its default of 29.97
    return Address(targets.get(form, which), f"camera {which}", Pace.REAL_TIME, form, options)
