"""Compares rtseg's people tracker with those of the `trackers` package, on the same detections.

It needs that package and the eval extra. Every frame is looked at whole, and rtseg's tracker is given neither the
pitch nor shirt numbers.

python benchmarks/compare_trackers.py MOT_SEQUENCE [MODEL]
"""

import sys
import time
from pathlib import Path

import numpy as np
import supervision
from trackers import BoTSORTTracker, ByteTrackTracker, CBIoUTracker, OCSORTTracker

from rtseg import Label
from rtseg.backends.choice import open_engine
from rtseg.backends.engine import Shapes
from rtseg.camera.motion import Camera
from rtseg.detect.decoders import people_decoder
from rtseg.detect.soccer import detect, find_scenery
from rtseg.evaluation.labels import read_clips
from rtseg.evaluation.metrics.people import tally_purity
from rtseg.evaluation.metrics.reference import hota
from rtseg.network.model import load_model
from rtseg.track.daylight import Daylight
from rtseg.track.people import PeopleTracker
from rtseg.track.roles import Roles
from rtseg.video.file import FileSource


def ours(size):
    tracker, daylight, roles = PeopleTracker(size), Daylight(), Roles((None, None))

    def update(found, motion, _):
        tracker.predict(motion)
        daylight.correct(found.people, motion.elapsed_s)
        tracker.update(found.people, motion)
        tracker.split(roles.update(tracker.tracks, found.goal, motion.elapsed_s))
        tracks = tracker.tracks.compress(tracker.reported())
        return tracks["id"], tracks["box"]

    return update


def theirs(tracker):
    def update(found, _, picture):
        boxes = supervision.Detections(found.people["box"].copy(), confidence=found.people["score"].copy())
        tracks = tracker.update(boxes, picture) if type(tracker) is BoTSORTTracker else tracker.update(boxes)
        return tracks.tracker_id[tracks.tracker_id >= 0], tracks.xyxy[tracks.tracker_id >= 0]

    return update


def main(path, model_name="soccer"):
    (clip,), model = read_clips(Path(path)), load_model(model_name)
    source = FileSource(clip.video)
    size = model.input_size_for(source.size)
    shapes = Shapes(size, frame_size=source.size, luma_shares=source.luma_shares)
    engine, camera = open_engine(model, shapes, "auto", "auto"), Camera(size)
    decoder = people_decoder(model)
    truth = [(f.ids[f.labels != Label.BALL], f.boxes[f.labels != Label.BALL]) for f in clip.frames.values()]
    rate, scale = float(source.rate), np.tile(np.divide(source.size, size), 2)
    trackers = {"rtseg": ours(size)}
    for kind in (BoTSORTTracker, CBIoUTracker, OCSORTTracker, ByteTrackTracker):
        name = kind.__name__.removesuffix("Tracker")
        trackers[name] = theirs(kind(frame_rate=rate))
        trackers[f"{name}, 3 s buffer"] = theirs(kind(frame_rate=rate, lost_track_buffer=90))
    found, spent_s = {name: [] for name in trackers}, dict.fromkeys(trackers, 0.0)
    for frame in source.frames():
        outputs = engine.infer(frame)
        seen = (
            detect(outputs, decoder, find_scenery(outputs)),
            camera.update(frame),
            outputs["picture"][..., ::-1].copy(),
        )
        for name, update in trackers.items():
            started = time.thread_time()
            ids, boxes = update(*seen)
            spent_s[name] += time.thread_time() - started
            found[name].append((ids, boxes * scale))
    print("| tracker | HOTA | DetA | AssA | IDF1 | purity | CPU-ms a frame |\n|---|---|---|---|---|---|---|")
    for name, frames in found.items():
        scores = " | ".join(f"{value:.1f}" for value in hota(truth, frames).values())
        purity = tally_purity(zip(truth, frames, strict=True)).f1
        print(f"| {name} | {scores} | {purity:.3f} | {1000 * spent_s[name] / len(frames):.2f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
