"""The right stream, to its end."""

import errno
import os
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
from footage import H264, numbered_clip, shown_number
from helpers import needs

from rtseg.video.file import FileSource
from rtseg.video.packets import demuxed
from rtseg.video.source import Faults

pytestmark = needs("ffmpeg")
SOUND = "-f lavfi -i sine -shortest"


def joined(*options):
    parts = [
        numbered_clip("part.ts", f"{part} -output_ts_offset {2 * n + 1}", range(50 * n, 50 * n + 50)).read_bytes()
        for n, part in enumerate(options)
    ]
    Path("joined.ts").write_bytes(b"".join(parts))
    return FileSource(Path("joined.ts"))


MOVED = "-mpegts_start_pid 300 -tables_version 1"


@pytest.mark.parametrize(
    "parts",
    [
        [H264, f"{H264} {MOVED}"],
        [H264, f"{H264} {MOVED}", f"{H264} -tables_version 2"],
        [H264, f"{H264} {MOVED} -mpegts_service_id 7"],
        [H264, f"-c:v mpeg2video -q:v 4 {MOVED}"],
        [f"{SOUND} {H264}", f"{SOUND} -map 1 -map 0 {H264} {MOVED}"],
        [H264, f"{H264} -s 320x192 {MOVED} -mpegts_service_id 7"],
    ],
    ids=["pid", "pid and back", "programme", "codec", "order", "larger"],
)
def test_a_broadcast_s_video_is_followed_when_it_moves(parts, caplog):
    source, count = joined(*parts), 50 * len(parts)
    assert [(frame.index, shown_number(frame)) for frame in source.frames()] == [(n, n) for n in range(count)]
    assert source.faults == Faults()
    assert not caplog.text
    assert [(frame.index, shown_number(frame)) for frame in source.frames(3)] == [(n, n) for n in range(75, count)]


def test_a_new_codec_on_the_same_pid_is_followed():
    parts = [
        numbered_clip("a.ts", options, range(n, n + 30)).read_bytes()
        for n, options in ((0, f"{H264} -qp 0"), (30, "-q:v 4"))
    ]
    Path("a.ts").write_bytes(b"".join(parts))
    frames = [(frame.index, shown_number(frame)) for frame in FileSource(Path("a.ts")).frames()]
    assert frames[:25] + frames[-30:] == [(n, n) for n in (*range(25), *range(30, 60))]  # FFmpeg drops one at the join


@pytest.mark.slow
def test_the_sound_is_followed_too(cli):
    source = joined(f"{SOUND} {H264}", f"{SOUND} {H264} {MOVED}", f"{SOUND} {H264} -tables_version 2")
    assert cli("run", source.path, "-o", "o.mkv", "--input-size", "64x64", "--start", 1.6, "--duration", 2.8)[0] == 0
    with av.open("o.mkv") as overlay:
        times = [sound.time for sound in overlay.decode(audio=0)]
    assert times[-1] == pytest.approx(2.8, abs=0.1)
    assert np.diff(times).max() < 0.1


def test_a_recording_whose_video_stops_for_good_says_so():
    path = numbered_clip("a.ts", H264, range(50))
    path.write_bytes(path.read_bytes() + bytes(path.stat().st_size))
    source = FileSource(path)
    assert (len(list(source.frames())), source.faults.ended_early) == (50, True)


def pitch_hz(path):
    with av.open(path) as container:
        if not container.streams.audio:
            return None
        sounds = list(container.decode(audio=0))
    samples = np.concatenate([sound.to_ndarray()[0] for sound in sounds])
    return round(np.abs(np.fft.rfft(samples)).argmax() * sounds[0].sample_rate / len(samples), -2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layout", "pitch"),
    [
        ("-map 1 -map [small] -map [large] -map 2 -program st=0:st=1 -program st=2:st=3", 1000),
        ("-map [small] -map 1 -map 2 -map [large] -program st=0 -program st=1 -program st=2:st=3", 1000),
        ("-map [small] -map 1 -map [large] -map 2 -program st=0:st=1 -program st=2 -program st=3", None),
    ],
)
def test_of_several_programmes_the_largest_is_used_with_its_own_sound(cli, layout, pitch):
    inputs = "-f lavfi -i sine=300:d=0.4 -f lavfi -i sine=1000:d=0.4"
    inputs += " -filter_complex [0]split[small][b];[b]scale=320:192[large]"
    path = numbered_clip("mux.ts", f"{inputs} {layout} {H264}", range(10))
    status, out, err = cli("run", path, "-o", "o.mp4", "--input-size", "64x64")
    assert (status, (out + err).count("holds 2 videos")) == (0, 1)
    assert FileSource(Path("o.mp4")).size == (320, 192)
    assert pitch_hz("o.mp4") == pitch


class Camera:
    """Like macOS's, it has no frame at most calls."""

    size = None

    def __init__(self, frames):
        self._frames, self._calls = frames, 0

    def demux(self):
        self._calls += 1
        if self._calls % 3 == 0 and self._frames:
            yield SimpleNamespace(size=self._frames.pop(0))
        raise av.BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))


def test_a_camera_without_a_frame_is_asked_again_until_it_has_been_silent_too_long(monkeypatch):
    monkeypatch.setattr("rtseg.video.packets.MAX_STALL_S", 0.5)
    packets = demuxed(Camera([1, 2, 3]))
    assert [next(packets).size for _ in range(3)] == [1, 2, 3]
    with pytest.raises(av.BlockingIOError):
        next(packets)
