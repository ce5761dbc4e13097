"""Frame numbers after damage."""

from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from footage import H264, numbered_clip, shown_number
from helpers import needs

from rtseg.video.file import FileSource
from rtseg.video.numbering import Numbering
from rtseg.video.packets import VideoPacket
from rtseg.video.source import Faults

pytestmark = needs("ffmpeg")
SOUND = "-f lavfi -i sine -shortest -ar 44100"
CLIPS = {
    "a.ts": f"{H264} -bf 0",
    "reordered.ts": f"{SOUND} {H264}",
    "open_gop.ts": f"{H264} -x264-params open-gop=1",
    "mpeg2.ts": "-c:v mpeg2video -bf 2 -q:v 4",
    "a.mpg": f"{H264} -bf 0",
    "reordered.mpg": H264,
    "mpeg2.mpg": f"{SOUND} -c:v mpeg2video -bf 2 -q:v 4",
    "a.avi": f"{H264} -bf 0",
    "reordered.avi": f"{SOUND} {H264}",
    "a.mkv": f"{H264} -bf 0",
    "reordered.mkv": f"{SOUND} {H264}",
    "a.flv": f"{H264} -bf 0",
    "reordered.flv": f"{SOUND} {H264}",
    "reordered.mp4": H264,
}


def damage(path, filling, begin=0.35, share=1 / 12):
    data = bytearray(path.read_bytes())
    start, length = int(len(data) * begin), int(len(data) * share)
    data[start : start + length] = {"zeros": bytes, "noise": np.random.default_rng(0).bytes}[filling](length)
    path.write_bytes(data)
    return path


def assert_numbers_hold(source, whole_from=96, count=150):
    frames = list(source.frames())
    assert source.faults.bad_packets and not source.faults.frame_numbers_estimated and not source.faults.ended_early
    assert all(frame.time == Fraction(frame.index, 25) for frame in frames)
    assert [(f.index, shown_number(f)) for f in frames if f.index >= whole_from] == [
        (n, n) for n in range(whole_from, count)
    ]
    for first in (20, 58, whole_from + 4):
        late = [(frame.index, frame.time) for frame in source.frames(first / 25)]
        assert all(time == Fraction(index, 25) for index, time in late)
        assert late[-1][0] == count - 1


@pytest.mark.slow
@pytest.mark.parametrize("filling", ["zeros", "noise"])
@pytest.mark.parametrize("name", CLIPS)
def test_frames_after_an_unreadable_stretch_keep_their_numbers(name, filling):
    assert_numbers_hold(FileSource(damage(numbered_clip(name, CLIPS[name]), filling)))


@pytest.mark.parametrize("name", ["a.ts", "reordered.ts", "mpeg2.ts"])
@pytest.mark.parametrize("packets", [100, 160, 333])
def test_frames_after_a_loss_of_signal_keep_their_numbers(name, packets):
    path = numbered_clip(name, CLIPS[name])
    data = path.read_bytes()
    start = len(data) // 188 // 3 * 188
    path.write_bytes(data[:start] + data[start + 188 * packets :])
    assert_numbers_hold(FileSource(path))


def test_long_damage_is_not_taken_for_a_splice():
    path = damage(numbered_clip("a.ts", CLIPS["reordered.ts"], range(600)), "zeros", 0.2, 0.6)
    assert_numbers_hold(FileSource(path), 520, 600)


def test_an_avi_without_its_index_says_that_it_cannot_tell(caplog):
    path = damage(numbered_clip("a.avi"), "zeros")
    path.write_bytes(path.read_bytes()[:-20000])
    source = FileSource(path)
    assert len(list(source.frames())) > 100
    assert source.faults.frame_numbers_estimated
    assert caplog.text.count("frame numbers and times may be off") == 1


@pytest.mark.parametrize("suffix", ["mkv", "flv", "mp4", "avi"])
def test_a_gap_in_a_sound_file_is_no_damage(suffix):
    options = f"{SOUND} -vf select='not(between(n,30,39))' -vsync vfr {H264}"
    source = FileSource(numbered_clip(f"a.{suffix}", options, range(60)))
    frames = [(frame.index, frame.time * 25) for frame in source.frames()]
    assert frames == list(enumerate([*range(30), *range(40, 60)]))
    assert source.faults == Faults()
    assert next(source.frames(2)).index == 40


def test_a_broadcast_format_at_a_variable_rate_is_no_damage():
    options = f"{SOUND} -vf select='lt(mod(n*n,23),9)' -vsync vfr {H264}"
    source = FileSource(numbered_clip("a.ts", options))
    frames = list(source.frames())
    assert [(frame.index, frame.time * 25) for frame in frames] == list(enumerate(map(shown_number, frames)))
    assert source.faults == Faults()


def test_padding_to_a_constant_bit_rate_is_no_damage():
    """The steps are of one period and one and a half, as in film that is broadcast at 29.97 FPS."""
    timing = "-vf settb=1/50,setpts=floor(2.5*N) -vsync passthrough -enc_time_base 1:50"
    source = FileSource(numbered_clip("a.ts", f"{timing} -c:v mpeg2video -q:v 4 -muxrate 5M -r 25", range(50)))
    assert [(frame.index, shown_number(frame)) for frame in source.frames()] == [(n, n) for n in range(50)]
    assert source.faults == Faults()


def test_times_stored_in_decoding_order_lose_no_frame():
    source = FileSource(numbered_clip("a.mkv", f"{H264} -bsf:v setts=pts=DTS", range(50)))
    assert [(frame.index, shown_number(frame)) for frame in source.frames()] == [(n, n) for n in range(50)]


@pytest.mark.slow
@pytest.mark.parametrize("name", CLIPS)
def test_numbers_hold_wherever_the_damage_is_and_however_small(name):
    path, random = numbered_clip(name, CLIPS[name]), np.random.default_rng(0)
    sound = path.read_bytes()
    for filling in ["zeros", "noise"] * 6:
        path.write_bytes(sound)
        source = FileSource(damage(path, filling, random.uniform(0.15, 0.5), 10 ** random.uniform(-3, -0.8)))
        *_, last = source.frames()
        assert [(f.index, f.time * 25, shown_number(f)) for f in (last, next(source.frames(5.2)))] == [
            (149,) * 3,
            (130,) * 3,
        ]


def test_fields_in_packets_of_their_own_count_as_one_frame():
    """Broadcast encoders write these, and none at hand does."""
    codec = SimpleNamespace(has_b_frames=False, field_order=2)
    stream = SimpleNamespace(codec_context=codec, time_base=Fraction(1, 50), guessed_rate=25, average_rate=25)
    stream.container = SimpleNamespace(format=SimpleNamespace(name="mpegts"))
    numbering = Numbering(stream, Faults(), first_pts=0)
    list(numbering.watch(VideoPacket(SimpleNamespace(pts=n, dts=n, is_discard=False), False) for n in range(26)))
    assert [n.number for n in numbering.number(SimpleNamespace(pts=n) for n in (20, 22, 24))] == [10, 11, 12]
