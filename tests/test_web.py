"""Recordings and playlists on a web server, on loopback."""

import base64
import json
import os
import re
import ssl
import subprocess
import threading
import time
from contextlib import ExitStack, closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from footage import H264, make_certificate, numbered_clip, shown_number
from helpers import COMMAND, needs

from rtseg.core.errors import UsageError
from rtseg.video.opening import open_source
from rtseg.video.source import Faults

pytestmark = needs("ffmpeg", "openssl")
SECRET = "s3cretword"
HLS = f"{H264} -hls_time 0.48 -hls_list_size 0"


class Files(BaseHTTPRequestHandler):
    """Serves the current folder. The query says how."""

    def do_GET(self):
        url = urlsplit(self.path)
        path = Path(url.path.rpartition("/")[2])
        login = f"Basic {base64.b64encode(f'coach:{SECRET}'.encode()).decode()}"
        if url.query.startswith("to="):
            return self.answer(302, Location=url.query.removeprefix("to="))
        if url.path.startswith("/private/") and self.headers["Authorization"] != login:
            return self.answer(401, **{"WWW-Authenticate": 'Basic realm="club"'})
        if not path.is_file():
            return self.answer(404)
        data = path.read_bytes()
        if "unsized" not in url.query:
            first, last = re.match(r"bytes=(\d+)-(\d*)", self.headers["Range"] or "bytes=0-").groups()
            body = data[int(first) : int(last or len(data)) + 1]
            return self.answer(
                206, body, **{"Content-Range": f"bytes {first}-{int(first) + len(body) - 1}/{len(data)}"}
            )
        self.send_response(200)
        self.end_headers()
        for start in range(0, len(data), 4096):
            self.wfile.write(data[start : start + 4096])
            time.sleep(2 * 4096 / len(data) if "slow" in url.query else 0)

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(monkeypatch):
    """Starts a server and gives its URL. Of the certificates, only the one named "trusted" is."""
    monkeypatch.setenv("SSL_CERT_FILE", os.path.abspath("trusted.pem"))
    with ExitStack() as servers:

        def start(certificate=None):
            server = servers.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Files))
            server.handle_error = lambda *_: None  # a reader may hang up
            if certificate:
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
                context.load_cert_chain(*make_certificate(certificate))
                server.socket = context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            servers.callback(server.shutdown)
            return f"{'https' if certificate else 'http'}://localhost:{server.server_port}"

        yield start


def read(url):
    """Each frame's number and the number that it shows, and the faults."""
    with closing(open_source(url)) as source:
        return [(frame.index, shown_number(frame)) for frame in islice(source.frames(), 200)], source.faults


def whole(count):
    return [(n, n) for n in range(count)], Faults()


@pytest.mark.parametrize("name", ["a.ts", "a.mkv", "a.h264"])
def test_a_recording_without_a_stated_length_is_read_once_and_whole(serve, name):
    numbered_clip(name, H264, range(50))
    assert read(f"{serve()}/{name}?unsized") == whole(50)


@pytest.mark.slow
def test_one_that_comes_no_faster_than_it_plays_ends_when_it_starts_again(serve):
    numbered_clip("a.ts", H264, range(50))
    frames, faults = read(f"{serve()}/a.ts?unsized&slow")
    assert (frames[-1], len(frames) + faults.dropped_frames, faults.ended_early) == ((49, 49), 50, False)


@pytest.mark.parametrize("query", ["", "unsized"])
@pytest.mark.parametrize("name", ["a.mkv", "a.flv", "a.avi"])
def test_a_truncated_recording_says_so(serve, name, query):
    path = numbered_clip(name, H264, range(50))
    os.truncate(path, path.stat().st_size // 2)
    frames, faults = read(f"{serve()}/{name}?{query}")
    assert faults.ended_early
    assert frames[:15] == whole(15)[0]


@pytest.mark.parametrize("is_piped", [False, True])
@pytest.mark.slow
def test_truncated_standard_input_says_so(is_piped):
    path = numbered_clip("a.mkv", H264, range(20))
    os.truncate(path, path.stat().st_size // 2)
    with path.open("rb") as file:
        source = {"input": file.read()} if is_piped else {"stdin": file}
        subprocess.run([*COMMAND, "run", "-", "--report", "r.json", "--input-size", "64x64"], check=True, **source)
    assert json.loads(Path("r.json").read_text())["ended_early"]


def test_a_damaged_recording_keeps_its_frame_numbers(serve):
    data = bytearray(numbered_clip("a.ts").read_bytes())
    data[len(data) // 3 : len(data) // 3 + 70000] = bytes(70000)
    Path("a.ts").write_bytes(data)
    frames, faults = read(f"{serve()}/a.ts")
    assert (frames[-1], faults.dropped_frames, faults.bad_packets > 0) == ((149, 149), 0, True)


def test_a_video_that_moves_to_another_pid_is_followed(serve):
    moved = f"{H264} -mpegts_start_pid 300 -tables_version 1"
    Path("a.ts").write_bytes(
        b"".join(numbered_clip("b.ts", o, range(n, n + 25)).read_bytes() for n, o in ((0, H264), (25, moved)))
    )
    frames, _ = read(f"{serve()}/a.ts")
    assert [shown for _, shown in frames[-25:]] == list(range(25, 50))


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    ["", "-hls_segment_type fmp4", "-hls_flags single_file", "-hls_enc 1 -hls_enc_key 0123456789abcdef"],
    ids=["plain", "fragments", "byte ranges", "encrypted"],
)
def test_a_playlist_is_read_over_https_behind_a_password(serve, options):
    numbered_clip("list.m3u8", f"{HLS} {options}", range(36))
    assert read(serve("trusted").replace("//", f"//coach:{SECRET}@") + "/private/list.m3u8") == whole(36)


def test_a_playlist_s_largest_variant_is_found_after_a_redirection(serve):
    numbered_clip("small.m3u8", HLS, range(100, 124))
    numbered_clip("large.m3u8", f"{HLS} -s 320x192", range(24))
    variants = (f"#EXT-X-STREAM-INF:BANDWIDTH=1000\r\n{name}.m3u8\r\n" for name in ("small", "large"))
    Path("all.m3u8").write_text("#EXTM3U\r\n" + "".join(variants))
    assert read(f"{serve()}/private/watch?to={serve('trusted')}/all.m3u8") == whole(24)


def test_a_missing_segment_is_damage(serve):
    numbered_clip("list.m3u8", HLS, range(60))
    os.remove("list2.ts")
    frames, faults = read(f"{serve()}/list.m3u8")
    assert (frames[-1], faults.bad_packets > 0) == ((59, 59), True)


@pytest.mark.slow
def test_https_needs_a_trusted_certificate_for_that_host_at_every_step(serve, capfd):
    numbered_clip("a.ts", H264, range(12))
    playlist = numbered_clip("list.m3u8", HLS, range(24)).read_text()
    trusted, other = serve("trusted"), serve("other")
    Path("elsewhere.m3u8").write_text(playlist.replace("\nlist", f"\n{other}/list"))
    assert read(f"{trusted}/a.ts") == whole(12)
    for url in (
        f"{other}/a.ts",
        f"{trusted.replace('localhost', '127.0.0.1')}/a.ts",
        f"{trusted}/a.ts?to={other}/a.ts",
        f"{trusted}/elsewhere.m3u8",
    ):
        with pytest.raises(UsageError, match="certificate"):
            open_source(url)
    assert capfd.readouterr().err == ""


def test_a_playlist_cannot_name_a_local_file(serve):
    playlist = numbered_clip("list.m3u8", HLS, range(24))
    playlist.write_text(playlist.read_text().replace("\nlist", f"\nfile://{Path.cwd()}/list"))
    with pytest.raises(UsageError, match="no video arrives"):
        open_source(f"{serve()}/list.m3u8")


@pytest.mark.parametrize("source", ["typed", "env:MATCH", "@url.txt"])
@pytest.mark.slow
def test_a_signature_shows_in_no_output(serve, cli, monkeypatch, source):
    numbered_clip("a.mp4", f"{H264} -movflags +faststart", range(3))
    url = f"{serve()}/{SECRET}/a.mp4?email=a@b.org&sig={SECRET}"
    monkeypatch.setenv("MATCH", url)
    Path("url.txt").write_bytes(f"\ufeff{url}\r\n".encode())
    Path("out").mkdir()
    for outputs in ([], ["--report", "out/r.json"]):
        status, out, err = cli("run", url if source == "typed" else source, "--input-size", "64x64", *outputs)
        assert (status, SECRET in out + err) == (0, False)
    assert not [path for path in Path().rglob("*") if SECRET in path.name]
    assert SECRET not in Path("out/r.json").read_text()


@pytest.mark.parametrize(
    ("source", "cause"),
    [("env:NO_SUCH_MATCH", "no such environment"), ("@absent", "cannot be read"), ("@key.txt", "must hold one URL")],
)
def test_a_stored_url_that_is_missing_is_one_line(cli, source, cause):
    Path("key.txt").write_text(SECRET)
    status, _, err = cli("run", source)
    assert (status, err.count("\n"), cause in err, SECRET in err) == (2, 1, True, False)
