"""Live feeds, from real servers on loopback."""

import itertools
import json
import signal
import socket
import subprocess
import threading
import time
from contextlib import closing
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest
from footage import make_certificate
from helpers import COMMAND, ffmpeg, needs, our_threads, read_tracks, wait_for

import rtseg
from rtseg.core.names import without_secrets
from rtseg.video.opening import open_source

pytestmark = needs("ffmpeg")
SECRET = "s3cretword"
SERVER = """
logLevel: error
rtspTransports: [tcp]
rtspEncryption: optional
rtspsAddress: 127.0.0.1:{rtsps}
rtspServerCert: server.pem
rtspServerKey: server.key
rtmpEncryption: optional
rtmpsAddress: 127.0.0.1:{rtmps}
rtmpServerCert: server.pem
rtmpServerKey: server.key
rtspAddress: 127.0.0.1:{rtsp}
rtmpAddress: 127.0.0.1:{rtmp}
srtAddress: 127.0.0.1:{srt}
hlsAddress: 127.0.0.1:{hls}
hlsVariant: mpegts
hlsAlwaysRemux: yes
webrtc: no
authInternalUsers:
- {{user: coach, pass: {secret}, permissions: [{{action: publish}}, {{action: read}}]}}
paths: {{all_others: }}
"""
URLS = {
    "rtsp": "rtsp://coach:{secret}@127.0.0.1:{rtsp}/match",
    "rtmp": "rtmp://127.0.0.1:{rtmp}/match?user=coach&pass={secret}",
    "srt": "srt://127.0.0.1:{srt}?streamid=read:match:coach:{secret}",
    "hls": "http://coach:{secret}@127.0.0.1:{hls}/match/index.m3u8",
    "udp": "udp://127.0.0.1:{udp}",
}
ENCRYPTED_URLS = {
    "rtsps": "rtsps://coach:{secret}@localhost:{rtsps}/match",
    "rtmps": "rtmps://localhost:{rtmps}/match?user=coach&pass={secret}",
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Feed:
    """A clip sent over and over, at its own pace."""

    def __init__(self, clip, protocol):
        self._clip, self._protocol, self._processes = clip, protocol, []
        self._fields = {name: free_port() for name in URLS | ENCRYPTED_URLS} | {"secret": SECRET}
        self.url = (URLS | ENCRYPTED_URLS)[protocol].format(**self._fields)

    def start(self):
        target = ["-f", "mpegts", f"{self.url}?pkt_size=1316"]
        if self._protocol != "udp":
            make_certificate("server")
            Path("server.yml").write_text(SERVER.format(**self._fields))
            self._processes.append(subprocess.Popen(["mediamtx", "server.yml"], stdout=subprocess.DEVNULL))
            wait_for(lambda: listens(self._fields["hls"]))
            target = ["-f", "rtsp", "-rtsp_transport", "tcp", URLS["rtsp"].format(**self._fields)]
        sending = ["ffmpeg", "-nostdin", "-v", "quiet", "-re", "-stream_loop", "-1", "-i", self._clip, "-c", "copy"]
        self._processes.append(subprocess.Popen([*sending, *target]))

    def kill(self):
        while self._processes:
            with self._processes.pop() as process:
                process.kill()


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return ffmpeg("-t 3 -an -s 640x360 -c:v libx264 -tune zerolatency -g 10", tmp_path_factory.mktemp("live") / "a.mkv")


@pytest.fixture
def feed(clip, request):
    sender = Feed(clip, request.param)
    sender.start()
    yield sender
    sender.kill()


def plays(url):
    try:
        return next(rtseg.segment(url, input_size=(64, 64)))
    except rtseg.UsageError:
        return None


@pytest.mark.slow
@needs("mediamtx", "openssl")
@pytest.mark.parametrize("feed", URLS, indirect=True)
def test_a_feed_outlives_its_server_s_restart_and_its_password_shows_nowhere(feed):
    wait_for(lambda: plays(feed.url))
    command = [*COMMAND, "run", feed.url, "-o", "o.mp4", "--tracks", "t.csv", "--report", "r.json"]
    with Path("log.txt").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as process:
        try:
            wait_for(lambda: Path("t.csv").exists() and len(read_tracks("t.csv")) > 100)
            feed.kill()
            wait_for(lambda: "lost" in Path("log.txt").read_text())
            feed.start()
            wait_for(lambda: "reconnected" in Path("log.txt").read_text())
            rows = len(read_tracks("t.csv"))
            wait_for(lambda: len(read_tracks("t.csv")) > rows + 100)
        finally:
            process.send_signal(signal.SIGTERM)
    report, times = json.loads(Path("r.json").read_text()), [float(row["time_s"]) for row in read_tracks("t.csv")]
    assert (process.returncode, report["reconnections"], report["error"]) == (130, 1, None)
    assert times == sorted(times)
    assert not any(SECRET.encode() in Path(name).read_bytes() for name in ("log.txt", "r.json", "o.mp4"))


@pytest.mark.slow
@needs("mediamtx", "openssl")
@pytest.mark.parametrize("feed", ENCRYPTED_URLS, indirect=True)
def test_an_encrypted_feed_needs_a_trusted_certificate_for_its_host(feed, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "server.pem")
    wait_for(lambda: plays(feed.url))
    with pytest.raises(rtseg.UsageError, match="certificate"):
        open_source(feed.url.replace("localhost", "127.0.0.1"))
    monkeypatch.setenv("SSL_CERT_FILE", make_certificate("other")[0])
    with pytest.raises(rtseg.UsageError, match="certificate"):
        open_source(feed.url)


@pytest.mark.slow
@needs("mediamtx", "openssl")
@pytest.mark.parametrize("feed", ["srt"], indirect=True)
def test_the_program_that_fetches_srt_has_no_password_in_its_command_line(feed):
    wait_for(lambda: plays(feed.url))
    others = set(psutil.Process().children())
    with closing(open_source(feed.url)):
        (relay,) = set(psutil.Process().children()) - others
        assert SECRET not in " ".join(relay.cmdline())


@pytest.mark.parametrize("feed", ["udp"], indirect=True)
def test_a_slow_caller_gets_the_newest_frame_and_leaves_no_thread(feed):
    numbers = []
    for result in rtseg.segment(feed.url):
        numbers.append(result.frame)
        time.sleep(0.4)
        if len(numbers) == 4:
            break
    assert numbers[-1] - numbers[0] > 15
    assert not our_threads()


@pytest.mark.parametrize("feed", ["udp"], indirect=True)
def test_a_feed_that_stays_away_ends_the_run(feed, monkeypatch):
    monkeypatch.setattr("rtseg.video.address.READ_TIMEOUT_S", 1.0)
    results = rtseg.segment(feed.url, reconnect_s=0)
    next(results)
    feed.kill()
    with pytest.raises(rtseg.RtsegError, match="not back within"):
        list(results)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["whole.ts", "list.m3u8"])
def test_a_recording_on_a_web_server_loses_no_frame_and_ends(clip, name):
    ffmpeg(
        "-c copy -hls_time 1 -hls_list_size 0 -hls_segment_filename %d.ts" if "m3u8" in name else "-c copy", name, clip
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        results = rtseg.segment(f"http://127.0.0.1:{server.server_port}/{name}", masks=False)
        numbers = [result.frame for result in itertools.islice(results, 80)]
        server.shutdown()
    assert numbers == list(range(75))


@pytest.mark.slow
@pytest.mark.parametrize("is_piped", [True, False])
def test_standard_input_accounts_for_every_frame(clip, is_piped):
    with clip.open("rb") as file:
        source = {"input": file.read()} if is_piped else {"stdin": file}
        subprocess.run([*COMMAND, "run", "-", "--report", "r.json"], check=True, **source)
    report = json.loads(Path("r.json").read_text())
    assert report["frames"] + report["dropped_frames"] == 75
    assert is_piped or report["dropped_frames"] == 0


@pytest.mark.parametrize("extra", [[], ["--no-such-option"]])
def test_a_refusal_hides_the_password(cli, extra):
    url = f"rtsp://coach:{SECRET}@127.0.0.1:{free_port()}/match"
    status, out, err = cli("run", url, *extra, *[url] * len(extra))
    assert (status, err.count("\n")) == (2, 1)
    assert SECRET not in out + err


def test_a_missing_camera_is_one_line(cli):
    status, _, err = cli("run", "/dev/video63")
    assert (status, err.startswith("rtseg: camera 63: no video arrives")) == (2, True)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://admin:secret@cam:554/live", "rtsp://cam:554"),
        ("rtsp://admin:se@cret@cam", "rtsp://cam"),
        ("rtsp://admin:se@cr/et#1?x@cam/live", "rtsp://..."),
        ("rtsp://admin:1234/5@cam/live", "rtsp://..."),
        ("rtsp://cam/user=admin_password=secret_channel=1", "rtsp://cam"),
        ("rtsps://[::1]:7441/secret", "rtsps://[::1]:7441"),
        ("srt://cam:9000?passphrase=secret", "srt://cam:9000"),
        ("srt://cam:9000?passphrase=a@secret", "srt://..."),
        ("rtmp://host/live/secret", "rtmp://host"),
        ("rtmp://host/live/secret.mp4", "rtmp://host"),
        ("https://host/hls/secret.m3u8", "https://host"),
        ("http://host/a.mp4?email=a@b.org&sig=secret", "http://host/a.mp4"),
        ("http://host/secret/a.mp4#secret", "http://host/.../a.mp4"),
        ("http://host/a.mp4;session=secret.mp4", "http://host"),
    ],
)
def test_only_a_url_s_host_and_file_name_are_shown(url, shown):
    assert without_secrets(url) == shown
