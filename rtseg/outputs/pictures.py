"""Writes single pictures."""

from pathlib import Path

import cv2

from rtseg.video.frame import Frame


def write_picture(path: Path, frame: Frame) -> None:
    path.write_bytes(cv2.imencode(path.suffix, cv2.cvtColor(frame.rgb(), cv2.COLOR_RGB2BGR))[1].tobytes())
