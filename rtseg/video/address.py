"""Where a live feed is, and how FFmpeg should open it."""

import os
import re
import shutil
import ssl
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib import import_module

import av
from av.container import InputContainer

from rtseg.core.errors import UsageError
from rtseg.core.names import is_url, without_secrets
from rtseg.video.containers import open_input
from rtseg.video.hls import open_playlist
from rtseg.video.source import Faults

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
# A playlist is refused here, before FFmpeg follows its links without the TLS settings. `open_playlist` then reads it.
_WEB = {"format_whitelist": ",".join(av.formats_available - {"hls", "dash", "concat", "imf"})}
MAX_URL_LENGTH = 65536
_PROBING = {
    "analyzeduration": "500000",  # microseconds
    "merge_pmt_versions": "1",  # or a video that moves to another PID would become a stream that PyAV never shows
}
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

    @property
    def is_encrypted(self) -> bool:
        return self.target.startswith(("https://", "rtsps://", "rtmps://"))

    def open(self, faults: Faults) -> AbstractContextManager[InputContainer]:
        if self.target.startswith("srt://"):
            return _relayed(self.target)
        options = _PROBING | _verifying() | self.options
        timeouts = OPEN_TIMEOUT_S, READ_TIMEOUT_S if self.pace is Pace.REAL_TIME else SEGMENT_TIMEOUT_S
        try:
            return open_input(self.target, self.format, options, timeout=None if self.is_input else timeouts)
        except av.ArgumentError:
            if "format_whitelist" not in options:
                raise
        return open_playlist(self.target, _PROBING, SEGMENT_TIMEOUT_S, faults)


def _verifying() -> dict[str, str]:
    """PyAV does not know where the system keeps its certificate authorities."""
    authorities = ssl.get_default_verify_paths().cafile  # SSL_CERT_FILE, if that is set
    return {"tls_verify": "1"} | ({"ca_file": authorities} if authorities else {})


@contextmanager
def _relayed(url: str) -> Iterator[InputContainer]:
    """PyAV's FFmpeg is built without SRT, so the ffmpeg program fetches the video, without decoding it.

    It gets the URL in a playlist on its standard input, because any user can read a command line.
    """
    timeouts = {"timeout": round(READ_TIMEOUT_S * 1e6), "listen_timeout": round(OPEN_TIMEOUT_S * 1e6)}
    options = (f"option {name} {value}" for name, value in (timeouts | _PROBING).items())
    escaped = re.sub(r"(\W)", r"\\\1", url)
    playlist = "\n".join(["ffconcat version 1.0", f"file {escaped}", *options, ""])
    reading = "-f concat -safe 0 -auto_convert 0 -protocol_whitelist pipe,srt -probesize 32 -i pipe:0"
    writing = "-map 0:v -c copy -copyinkf -flush_packets 1 -omit_video_pes_length 0 -f mpegts -"
    command = ["ffmpeg", "-nostdin", *reading.split(), *writing.split()]
    with subprocess.Popen(
        command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as relay:
        try:
            assert relay.stdin is not None
            with suppress(BrokenPipeError), relay.stdin:
                relay.stdin.write(playlist.encode())
            with open_input(relay.stdout, "mpegts", _PROBING) as container:
                yield container
        finally:
            relay.kill()


def _stored_url(text: str) -> str | None:
    """The URL that `env:NAME` or `@FILE` stands for. No message repeats what they hold."""
    if os.path.exists(text) or not text.startswith(("env:", "@")):
        return None
    if text.startswith("env:"):
        if (stored := os.environ.get(text.removeprefix("env:"))) is None:
            raise UsageError(f"{text}: no such environment variable")
    else:
        try:
            with open(os.path.expanduser(text.removeprefix("@")), encoding="utf-8-sig", errors="replace") as file:
                stored = file.read(MAX_URL_LENGTH)
        except OSError as error:
            raise UsageError(f"{text}: cannot be read ({error.strerror})") from None
    if not is_url(url := stored.strip()) or len(url.splitlines()) > 1:
        raise UsageError(f"{text}: must hold one URL in UTF-8, and nothing else")
    return url


def parse_address(text: str) -> Address | None:
    """None for what names a file or folder."""
    text = _stored_url(text) or text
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
        return Address(f"{scheme}://{rest}", without_secrets(text), pace, options=_REAL_TIME.get(scheme, _WEB))
    camera = re.fullmatch(r"/dev/video([0-9]+)|camera:(.+)|([0-9])", text)
    if not camera or os.path.isfile(text) or os.path.isdir(text):
        return None
    import_module("av.device")  # FFmpeg knows no capture formats until this registers them
    which, form = camera[camera.lastindex or 0], _CAMERA_FORMATS.get(sys.platform, "v4l2")
    targets = {"v4l2": f"/dev/video{which}" if which.isdigit() else which, "dshow": f"video={which}"}
    options = {"framerate": "30"} if form == "avfoundation" else {}  # few cameras offer its default of 29.97
    return Address(targets.get(form, which), f"camera {which}", Pace.REAL_TIME, form, options)
