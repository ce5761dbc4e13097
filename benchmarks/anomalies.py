"""Counts the pasted objects that `--anomalies` flags within half a second, and its false tracks.

python benchmarks/anomalies.py CLIP... [--model M] [--sensitivity S,...] [--cutouts DIR_OF_RGBA_PNGS]
"""

import argparse
import itertools
import tempfile
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np

import rtseg
from rtseg.evaluation.anomalies import free_grass
from rtseg.evaluation.foreign import blend_in, draw_foreign
from rtseg.outputs.video import OverlayVideo
from rtseg.video.frame import Frame
from rtseg.video.opening import open_source

WITHIN_S, PERIOD_S, AT_ONCE = 0.5, 0.8, 3
LENGTHS_AT_1080P = (60, 160)


def paste(clip, path, cutouts, rng):
    """Write the clip with new objects lying on the pitch in each period. Returns their frames and centres."""
    source, placed, lying, period = open_source(clip), [], [], -1
    source.has_sound = False
    with closing(OverlayVideo(path, source, Fraction(0), on_gpu=False)) as video:
        for result in rtseg.segment(clip):
            image, age_s = result.rgb(), result.time_s % PERIOD_S
            if result.time_s // PERIOD_S > period:
                period, places = result.time_s // PERIOD_S, free_grass(result)
                is_whole = len(places) and (period + 1) * PERIOD_S < source.duration_s
                lengths = np.exp(rng.uniform(*np.log(LENGTHS_AT_1080P), AT_ONCE)) * len(image) / 1080
                lying = [(next(cutouts), rng.choice(places), length, {}) for length in lengths] if is_whole else []
                placed += [(length, centres) for _, _, length, centres in lying]
            for cutout, centre, length, centres in lying if age_s <= WITHIN_S else ():
                centre[:] = result.camera @ (*centre, 1) if centres else centre
                blend_in(image, cutout, centre, length)
                centres[result.frame] = centre.copy()
            video.write_frame(Frame.from_rgb(image, result.frame, result.picture.time))
    # One that the camera leaves behind is no longer there to be flagged.
    return [
        (n, centres)
        for n, centres in placed
        if all((c > 0).all() and (c < source.size).all() for c in centres.values())
    ]


def unknowns(clip, model, sensitivity):
    results = rtseg.segment(clip, model=model, anomalies=True, sensitivity=sensitivity, masks=False)
    return {result.frame: [o for o in result.objects if o.class_name == "unknown"] for result in results}


def main(options):
    rng = np.random.default_rng(1)
    if options.cutouts:
        images = (cv2.imread(path, cv2.IMREAD_UNCHANGED) for path in sorted(options.cutouts.glob("*.png")))
        cutouts = itertools.cycle(cv2.cvtColor(image, cv2.COLOR_BGRA2RGBA) for image in images)
    else:
        cutouts = (draw_foreign(kind, rng) for kind in itertools.count())
    print("| clip | sensitivity | flagged in time | false tracks | seconds |\n|---|---|---|---|---|")
    for clip in options.clips:
        with tempfile.TemporaryDirectory() as folder:
            placed = paste(clip, pasted := Path(folder, "pasted.mp4"), cutouts, rng)
            for sensitivity in map(float, options.sensitivity.split(",")):
                found = unknowns(pasted, options.model, sensitivity)
                hits = sum(
                    any(np.abs(centre - o.centre).max() < length / 2 for n, centre in centres.items() for o in found[n])
                    for length, centres in placed
                )
                false = {o.track_id for objects in unknowns(clip, options.model, sensitivity).values() for o in objects}
                cells = clip, sensitivity, f"{hits} of {len(placed)}", len(false), f"{open_source(clip).duration_s:.1f}"
                print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--model", default="soccer")
    parser.add_argument("--sensitivity", default="1")
    parser.add_argument("--cutouts", type=Path)
    main(parser.parse_args())
