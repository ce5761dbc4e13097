"""Scores how far classes survive a patch of bluish shade, and a broadcast that opens with another match.

    python benchmarks/team_faults.py DATA [MODEL]

It needs ffmpeg. Each figure is the share of the clean clip's people, after its first second, who are found in the
spoiled clip with the same class. After another match the clip is repeated, and scored once 9 s of it have passed.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import rtseg
from rtseg.core.geometry import box_iou, match

RATE, CLIP_S, REPEATS = 25, 4, 3
SHADED = [
    "tracking/SNMOT-060/video.mp4",
    "teams/chelsea-milan.mp4",
    "teams/germany-italy.mp4",
    "teams/liverpool-benfica.mp4",
]
SHADE = (
    "split[all][left];[left]crop=600:720:0:0,format=gbrp,colorchannelmixer=rr=0.33:gg=0.38:bb=0.5,"
    "scale=out_color_matrix=bt709,format=yuv420p[shade];[all][shade]overlay"
)
# The other match, its seconds, the real one, and the real one's pins.
OPENINGS = [
    ("clips/brighton_cuts_1280x574.mp4", 3, "teams/germany-italy.mp4", ("Italy:blue", "Germany:white")),
    ("teams/sevilla-mancity.mp4", 90, "teams/liverpool-benfica.mp4", ("Liverpool:red", "Benfica:white")),
]


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)], check=True)


def excerpt(source, path, filters="null", seconds=CLIP_S):
    coding = "-an", "-c:v", "libx264", "-preset", "ultrafast", "-crf", 14, "-pix_fmt", "yuv420p", "-colorspace", "bt709"
    ffmpeg("-i", source, "-vf", f"fps={RATE},scale=1280:720,setsar=1,{filters}", "-t", seconds, *coding, path)
    return path


def people(video, **settings):
    return [[o for o in result.objects if o.label != rtseg.Label.BALL] for result in rtseg.segment(video, **settings)]


def agreement(clean, spoiled):
    """Both end with the same frames."""
    same = 0
    for first, second in zip(clean[RATE:], spoiled[RATE - len(clean) :], strict=True):
        overlaps = box_iou(*(np.reshape([found.box for found in frame], (-1, 4)) for frame in (first, second)))
        same += sum(first[row].label == second[to].label for row, to in zip(*match(1 - overlaps, 0.5), strict=True))
    return same / sum(map(len, clean[RATE:]))


def main(data, model="soccer"):
    with tempfile.TemporaryDirectory() as name:
        data, folder = Path(data), Path(name)
        for clip in SHADED:
            clean = people(excerpt(data / clip, folder / "clean.mp4"), model=model)
            shaded = people(excerpt(data / clip, folder / "shaded.mp4", SHADE), model=model)
            print(f"{clip} in shade: {agreement(clean, shaded):.3f}", flush=True)
        for other, seconds, clip, (team_a, team_b) in OPENINGS:
            part_s = min(seconds, CLIP_S)
            excerpt(data / other, folder / "other.mp4", seconds=part_s)
            parts = ["other"] * -(-seconds // part_s) + ["clean"] * REPEATS
            (folder / "parts.txt").write_text("".join(f"file {part}.mp4\n" for part in parts))
            settings = {"model": model, "team_a": team_a, "team_b": team_b}
            clean = people(excerpt(data / clip, folder / "clean.mp4"), **settings)
            ffmpeg("-f", "concat", "-i", folder / "parts.txt", "-c", "copy", folder / "both.mp4")
            score = agreement(clean, people(folder / "both.mp4", **settings))
            print(f"{clip} after {seconds} s of another match: {score:.3f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
