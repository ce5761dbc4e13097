"""Test footage, made on the spot from the rendered sample."""

import csv
import itertools
import json
import shutil
import subprocess
import sys
import threading
import time
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from rtseg.camera.motion import Motion
from rtseg.detect.ball import CANDIDATE

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "samples" / "match.mp4"
SAMPLE_FRAMES, SAMPLE_CUT = 150, 90
COMMAND = [sys.executable, "-m", "rtseg"]


def decode(path, pixels="rgb24", count=None):
    """Pictures and their times."""
    import av

    with av.open(f"file:{path}") as container:
        frames = list(itertools.islice(container.decode(video=0), count))
        return [frame.to_ndarray(format=pixels) for frame in frames], [frame.time for frame in frames]


@cache
def sample_pictures(count=12):
    return decode(SAMPLE, count=count)[0]


@cache
def sample_homographies():
    """The true ones, by frame, from pitch metres to pixels."""
    return np.array(json.loads(SAMPLE.with_suffix(".cameras.json").read_text())["homographies"])


def write_video(
    path, pictures, times_ms=None, codec="libx264", pixels="yuv420p", sound=None, rotation=0, is_mirrored=False, **tags
):
    """`sound` names an audio codec; the sound is silent until a tone starts at 0.3 s."""
    import av

    with av.open(f"file:{path}", "w") as container:
        options = {"crf": "14", "preset": "veryfast", "g": "5"} if codec == "libx264" else {}
        stream = container.add_stream(codec, 25, options)
        context = stream.codec_context
        context.height, context.width = pictures[0].shape[:2]
        context.pix_fmt, context.time_base = pixels, Fraction(1, 1000 if times_ms else 25)
        for name, value in ({"colorspace": 1, "color_range": 1} | tags).items():
            setattr(context, name, value)
        if rotation or is_mirrored:
            stream.set_display_rotation(rotation, hflip=is_mirrored)
        if sound:
            audio = container.add_stream(sound, 48000, layout="mono")
            seconds = np.arange(48000 * len(pictures) // 25) / 48000
            tone = (np.sin(seconds * 2 * np.pi * 440) * 20000 * (seconds >= 0.3)).astype(np.int16)
            block = av.AudioFrame.from_ndarray(tone[None], "s16", "mono")
            block.sample_rate, block.pts = 48000, 0
            container.mux(audio.encode(block) + audio.encode())
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24").reformat(
                format=pixels,
                dst_colorspace="ITU709" if context.colorspace == 1 else "ITU601",
                dst_color_range="JPEG" if context.color_range == 2 else "MPEG",
            )
            frame.pts, frame.time_base = times_ms[index] if times_ms else index, context.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def read_tracks(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def motion(shift=(0, 0), is_cut=False, luma=None):
    return Motion(np.c_[np.eye(2), shift], is_cut, 0.04, luma, luma)


def balls(*rows):
    """Candidates, from x, y and probability."""
    return np.array([((x, y), (6, 6), probability) for x, y, probability in rows], CANDIDATE)


def our_threads():
    return [thread.name for thread in threading.enumerate() if thread.name.startswith("rtseg")]


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (answer := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return answer


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


def ffmpeg(options, output, source=SAMPLE):
    subprocess.run(["ffmpeg", "-v", "error", "-y", "-i", source, *options.split(), f"file:{output}"], check=True)
    return Path(output)


def advance(tracker, people, motion, *searched):
    """Take a `PeopleTracker` through one frame."""
    tracker.predict(motion)
    tracker.update(people, motion, *searched)
