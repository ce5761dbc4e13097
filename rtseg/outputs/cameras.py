"""Writes each frame's view and homography as a line of JSON."""

import json

from rtseg.outputs.lines import LineFile
from rtseg.pipeline.result import Result

SUFFIXES = (".jsonl",)
SIGNIFICANT_DIGITS = 8


class CameraFile(LineFile):
    def lines(self, result: Result) -> str:
        homography = None
        if result.homography is not None:
            homography = [[float(f"{value:.{SIGNIFICANT_DIGITS}g}") for value in row] for row in result.homography]
        moment = {"frame": result.frame, "time_s": round(result.time_s, 4), "shot": result.shot}
        pitch_m = result.pitch_size and [round(side, 2) for side in result.pitch_size]
        return json.dumps(moment | {"view": result.view, "homography": homography, "pitch_m": pitch_m}) + "\n"
