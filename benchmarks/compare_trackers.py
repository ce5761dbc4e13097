"""Compares rtseg's people tracker with ByteTrack on the same detections. Needs the eval extra and `trackers`.

python benchmarks/compare_trackers.py MOT_SEQUENCE
"""

import sys
import time
from pathlib import Path

import numpy as np
import supervision
from trackers import ByteTrackTracker

from rtseg import Label
from rtseg.backends.choice import open_engine
from rtseg.backends.engine import Shapes
from rtseg.camera.motion import Camera
from rtseg.detect.decoders import people_decoder
from rtseg.detect.soccer import detect
from rtseg.evaluation.labels import read_clips
from rtseg.evaluation.metrics.reference import hota
from rtseg.network.model import load_model
from rtseg.track.people import PeopleTracker
from rtseg.video.file import FileSource


def ours(size):
    tracker = PeopleTracker(size)

    def update(people, motion):
        tracker.update(people, motion)
        tracks = tracker.tracks[tracker.reported()]
        return tracks["id"], tracks["box"]

    return update


def byte_track(**settings):
    tracker = ByteTrackTracker(**settings)

    def update(people, _):
        found = tracker.update(supervision.Detections(people["box"].copy(), confidence=people["score"].copy()))
        return found.tracker_id[found.tracker_id >= 0], found.xyxy[found.tracker_id >= 0]

    return update


def main(path):
    (clip,), model = read_clips(path), load_model("soccer")
    source = FileSource(clip.video)
    size = model.input_size_for(source.size)
    shapes = Shapes(size, frame_size=source.size, luma_shares=source.luma_shares)
    engine, camera = open_engine(model, shapes, "auto", "auto"), Camera(size)
    decoder = people_decoder(model)
    frames = [(detect(engine.infer(frame), decoder).people, camera.update(frame)) for frame in source.frames()]
    truth = [(f.ids[f.labels != Label.BALL], f.boxes[f.labels != Label.BALL]) for f in clip.frames.values()]
    rate, scale = float(source.rate), np.tile(np.divide(source.size, size), 2)
    trackers = {
        "rtseg": ours(size),
        "ByteTrack, defaults": byte_track(frame_rate=rate),
        "ByteTrack, 3 s buffer, rtseg's threshold": byte_track(
            frame_rate=rate, lost_track_buffer=90, high_conf_det_threshold=0.5
        ),
    }
    print("| tracker | HOTA | DetA | AssA | IDF1 | ms a frame |\n|---|---|---|---|---|---|")
    for name, update in trackers.items():
        started = time.perf_counter()
        found = [update(*frame) for frame in frames]
        milliseconds = 1000 * (time.perf_counter() - started) / len(frames)
        scores = hota(truth, [(ids, boxes * scale) for ids, boxes in found])
        print(f"| {name} | {' | '.join(f'{value:.1f}' for value in scores.values())} | {milliseconds:.2f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
