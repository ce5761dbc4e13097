"""The same pictures, as users really save them."""

import subprocess
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import decode, ffmpeg, needs, sample_pictures, write_video

import rtseg
from rtseg.evaluation.metrics.objects import tally_boxes
from rtseg.video.file import FileSource
from rtseg.video.opening import open_source

pytestmark = needs("ffmpeg")
FRAMES = 6
H264 = "-c:v libx264 -preset veryfast -crf 14"
HDR = "-vf zscale=tin=bt709:min=bt709:pin=bt709:t={}:m=2020_ncl:p=2020:npl=203,format=yuv420p10le -c:v ffv1"
FORMATS = {
    "h264.mov": H264,
    "late.ts": f"{H264} -output_ts_offset 9000",
    "b-frames.avi": H264,
    "hevc.mp4": "-c:v libx265 -preset ultrafast -crf 14 -pix_fmt yuv420p10le -x265-params log-level=none",
    "vp9.webm": "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -b:v 12M",
    "av1.mkv": "-c:v libaom-av1 -usage realtime -cpu-used 8 -crf 12",
    "mpeg2.ts": "-c:v mpeg2video -q:v 2",
    "prores.mov": "-c:v prores",
    "mjpeg.avi": "-vf scale=out_color_matrix=bt601:out_range=pc -c:v mjpeg -q:v 2",
    "full.mp4": f"-vf scale=out_range=pc -color_range pc {H264}",
    "bt601.mp4": f"-vf scale=out_color_matrix=bt601 -colorspace smpte170m {H264}",
    "anamorphic.mp4": f"-vf scale=960:720,setsar=4/3 {H264}",
    "odd.mkv": "-vf format=yuv444p,crop=1279:719:0:0 -c:v ffv1",
    "4k.mp4": "-vf scale=3840:2160 -c:v libx264 -preset ultrafast -crf 18",
    "pq.mkv": HDR.format("smpte2084"),
    "hlg.mkv": HDR.format("arib-std-b67"),
    "경기 100%d: a.mp4": H264,
}


def boxes(result, scale=1, shift=(0, 0)):
    return (np.reshape([found.box for found in result.objects], (-1, 4)) - np.tile(shift, 2)) / scale


def assert_same_objects(result, expected, **placing):
    assert tally_boxes(boxes(expected), boxes(result, **placing)).f1 > 0.88


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_any_format_gives_the_same_frames_and_objects(sample_results, name):
    path = ffmpeg(f"-frames:v {FRAMES} -an {FORMATS[name]}", name)
    results = list(rtseg.segment(path))
    assert [(r.frame, round(r.time_s, 3)) for r in results] == [(n, n / 25) for n in range(FRAMES)]
    assert_same_objects(results[-1], sample_results[FRAMES - 1], scale=round(len(results[0].mask) / 720))
    difference = results[0].picture.rgb((320, 180)).astype(int) - sample_results[0].picture.rgb((320, 180))
    assert np.abs(np.median(difference, (0, 1))).max() <= (10 if name in ("pq.mkv", "hlg.mkv") else 3)
    source = FileSource(path)
    later = list(source.frames(0.12))
    assert [frame.index for frame in later] == [3, 4, 5]
    assert np.array_equal(later[0].planes[0], results[3].picture.planes[0])
    assert not (source.faults.ended_early or source.faults.bad_packets)


@pytest.mark.slow
@pytest.mark.parametrize("options", ["-vf format=gray", "-vf scale=426:240"])
def test_grey_and_240p_still_show_most_people(sample_results, options):
    *_, last = rtseg.segment(ffmpeg(f"-frames:v {FRAMES} {options} {H264}", "a.mp4"))
    assert tally_boxes(boxes(sample_results[FRAMES - 1]), boxes(last, len(last.mask) / 720)).f1 > 0.7


def test_interlaced_video_is_not_combed():
    path = ffmpeg("-frames:v 5 -vf interlace=lowpass=0 -flags +ildct+ilme -c:v mpeg2video -q:v 2 -r 12", "i.mkv")
    frames, woven = list(FileSource(path).frames()), decode(path)[0]
    assert [float(frame.time) for frame in frames] == pytest.approx([n / 12 for n in range(5)], abs=0.001)
    ours, plain = ((np.abs(p.astype(int) - sample_pictures()[4]) > 40).mean() for p in (frames[2].rgb(), woven[2]))
    assert ours < plain / 3


@pytest.mark.parametrize(("padding", "shift"), [("1280:2276", (0, 778)), ("1720:720", (220, 0))])
def test_black_bars_change_no_object(sample_results, padding, shift):
    *_, last = rtseg.segment(ffmpeg(f"-frames:v {FRAMES} -vf pad={padding}:-1:-1 {H264}", "a.mp4"))
    assert_same_objects(last, sample_results[FRAMES - 1], shift=shift)
    assert last.mask.shape == tuple(map(int, padding.split(":")))[::-1]
    assert (last.mask[shift[1] :, shift[0] :][:720, :1280] == sample_results[FRAMES - 1].mask).mean() > 0.98


def test_what_appears_in_the_bars_later_is_not_lost(sample_results):
    boxed = sample_pictures()[0].copy()
    boxed[:, :160] = boxed[:, -160:] = 0
    path = write_video(Path("a.mp4"), [boxed] * 40 + sample_pictures()[:4])
    assert FileSource(path).picture_area == (160, 0, 960, 720)
    *_, last = rtseg.segment(path, start_s=1.6)
    assert_same_objects(last, sample_results[3])


def test_a_splice_that_changes_the_size_and_restarts_the_clock_runs_on(sample_results):
    parts = (ffmpeg(f"-frames:v 4 -vf scale={size} {H264}", "part.ts").read_bytes() for size in ("1280:720", "960:540"))
    Path("a.ts").write_bytes(b"".join(parts))
    results = list(rtseg.segment("a.ts"))
    assert [(r.frame, round(r.time_s, 3), r.mask.shape) for r in results] == [
        (n, n / 25, (720, 1280)) for n in range(8)
    ]
    assert_same_objects(results[-1], sample_results[3])


def test_cover_art_ahead_of_the_video_is_passed_over():
    cv2.imwrite("cover.png", np.zeros((64, 64, 3), np.uint8))
    options = "-i cover.png -map 1 -map 0:v -t 0.2 -c:v:0 png -disposition:v:0 attached_pic -c:v:1 libx264"
    assert [frame.size for frame in FileSource(ffmpeg(options, "a.mp4")).frames()] == [(1280, 720)] * 5


def test_an_edit_list_is_no_damage():
    whole = ffmpeg(f"-frames:v 20 -s 320x180 {H264}", "whole.mp4")
    subprocess.run(["ffmpeg", "-v", "error", "-ss", "0.3", "-i", whole, "-c", "copy", "cut.mp4"], check=True)
    source = FileSource(Path("cut.mp4"))
    assert [frame.index for frame in source.frames()] == list(range(len(decode("cut.mp4")[0])))
    assert not source.faults.ended_early


@pytest.mark.slow
@pytest.mark.parametrize("rate", ["30000/1001", "50"])
def test_objects_at_a_moment_do_not_depend_on_the_frame_rate(sample_results, rate):
    *_, last = rtseg.segment(ffmpeg(f"-t 0.44 -vf fps={rate} {H264}", "a.mp4"))
    assert last.time_s == pytest.approx(float(last.frame / Fraction(rate)))
    assert_same_objects(last, sample_results[10])


def test_a_folder_of_frames_is_read_in_natural_order(sample_results):
    Path("shot").mkdir()
    for number, picture in enumerate(sample_pictures(), 1):
        cv2.imwrite(f"shot/f{number}.{'png' if number % 2 else 'jpg'}", picture[..., ::-1])
    Path("shot/._f1.png").write_text("left by macOS")
    Path("shot/f4.jpg").write_text("damaged")
    source = open_source("shot", fps=50)
    frames = list(source.frames())
    assert [(f.index, float(f.time)) for f in frames] == [(n, n / 50) for n in range(12) if n != 3]
    assert all(np.abs(f.rgb().astype(int) - sample_pictures()[f.index]).mean() < 3 for f in frames)
    assert source.faults.bad_packets == 1
    assert_same_objects(list(rtseg.segment("shot"))[-1], sample_results[11])
