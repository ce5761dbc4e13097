"""Fetches an HLS playlist and its segments for FFmpeg.

FFmpeg hands no TLS setting on to a segment's request. Left to itself, it would look for the certificate
authorities in one fixed place.
"""

import re
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from io import BytesIO
from pathlib import Path
from urllib import request
from urllib.error import HTTPError
from urllib.parse import quote, unquote, urljoin, urlsplit

from av import FFmpegError
from av.container import InputContainer

from rtseg.video.containers import open_input
from rtseg.video.packets import demuxed
from rtseg.video.source import Faults

# FFmpeg can keep alive only the connections that it made itself.
_OPTIONS = {"http_persistent": "0", "http_multiple": "0", "seg_format_options": "merge_pmt_versions=1"}
_LINKS = re.compile(r'(?m)^[^#\s].*?(?=\s*$)|(?<=URI=")[^"]+')
_ENCRYPTED = "crypto+"


def _decrypted(segment: bytes, options: dict[str, str]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "segment")).write_bytes(segment)
        with open_input(f"{_ENCRYPTED}file:{path}", "data", {"key": options["key"], "iv": options["iv"]}) as plain:
            return b"".join(map(bytes, demuxed(plain)))


class _Fetcher:
    def __init__(self, timeout_s: float, faults: Faults) -> None:
        self._timeout_s, self._faults = timeout_s, faults
        self.failure: str | None = None  # of the latest request that failed, in words that hold no URL
        self._passwords = request.HTTPPasswordMgrWithDefaultRealm()
        self._opener = request.build_opener(
            request.HTTPSHandler(context=ssl.create_default_context()),
            request.HTTPCookieProcessor(),
            request.HTTPBasicAuthHandler(self._passwords),
            request.HTTPDigestAuthHandler(self._passwords),
        )

    def _get(self, url: str, options: dict[str, str]) -> bytes:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            raise ValueError("a playlist on a server may not name local files")
        host = parts.netloc.rpartition("@")[2]
        if parts.username:
            login = unquote(parts.username), unquote(parts.password or "")
            self._passwords.add_password(None, f"{parts.scheme}://{host}", *login)
        byte_range = f"bytes={options['offset']}-{int(options['end_offset']) - 1}" if "end_offset" in options else None
        url = quote(parts._replace(netloc=host).geturl(), safe="%/:?#[]@!$&'()*+,;=")
        asked = request.Request(url, headers={"User-Agent": "rtseg"} | ({"Range": byte_range} if byte_range else {}))
        with self._opener.open(asked, timeout=self._timeout_s) as response:
            body: bytes = response.read()
        if body.startswith(b"#EXTM3U"):  # FFmpeg has not seen the redirections, so its links would start from elsewhere
            return _LINKS.sub(lambda link: urljoin(response.url, link[0]), body.decode(errors="replace")).encode()
        return body

    def open(self, url: str, flags: int, options: dict[str, str]) -> BytesIO:
        """A failure gives an empty file, because PyAV prints an exception that is raised here."""
        try:
            body = self._get(url.removeprefix(_ENCRYPTED), options)
            return BytesIO(_decrypted(body, options) if url.startswith(_ENCRYPTED) else body)
        except HTTPError as error:
            with error:
                self.failure = f"the server answered {error.code}"
        except (OSError, HTTPException, FFmpegError, ValueError) as error:
            cause = getattr(error, "reason", error)
            is_untrusted = isinstance(cause, ssl.SSLCertVerificationError)
            self.failure = "a server's certificate is not trusted" if is_untrusted else "a request failed"
        self._faults.bad_packets += 1
        return BytesIO()


@contextmanager
def open_playlist(url: str, options: dict[str, str], timeout_s: float, faults: Faults) -> Iterator[InputContainer]:
    """A segment that cannot be fetched counts in `faults`. Raises `ValueError` with the cause if nothing can."""
    fetcher = _Fetcher(timeout_s, faults)
    try:
        container = open_input(url, "hls", options | _OPTIONS, io_open=fetcher.open, timeout=timeout_s)
    except FFmpegError:
        if fetcher.failure:
            raise ValueError(fetcher.failure) from None
        raise
    with container:
        yield container
