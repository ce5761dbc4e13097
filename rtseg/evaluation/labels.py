"""Finds the labelled clips in a path, and checks that their labels belong to their videos."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rtseg.core.errors import UsageError
from rtseg.datasets import mot
from rtseg.datasets.clips import LabelledClip, read_json_clip
from rtseg.evaluation.metrics.objects import Tally, tally_boxes
from rtseg.video.source import Source

MAX_OUTSIDE_SHARE = 0.1  # of the boxes; labellers follow people a little way out of the picture
POOR_F1, RESCALED_GAIN = 0.4, 0.3
TRIED_SCALES, TRIED_FRAMES = 2 ** np.linspace(-3, 3, 841), 8  # in steps of 0.5%, as a distant player is that narrow

logger = logging.getLogger(__name__)


def read_clips(path: Path) -> list[LabelledClip]:
    """A sequence's folder, a clip with `NAME.json` beside it, or a folder of either. Empty for anything else."""
    clips = []
    for entry in sorted(path.iterdir()) if path.is_dir() and not (path / mot.LABELS_FILE).is_file() else [path]:
        if (entry / mot.LABELS_FILE).is_file():
            clips.append(mot.read_sequence(entry))
        elif entry.suffix.lower() == ".mp4" and entry.name[0] != "." and entry.with_suffix(".json").is_file():
            clips.append(read_json_clip(entry))
    return clips


def _mismatch(clip: LabelledClip, source: Source, cause: str) -> UsageError:
    return UsageError(f"{clip.video}: is {source.size[0]}x{source.size[1]}, and {cause}; score the labelled video")


def check_size(clip: LabelledClip, source: Source) -> None:
    if not clip.frames:
        raise UsageError(f"{clip.labels_file}: labels no frame")
    if clip.size and clip.size != source.size:
        raise _mismatch(clip, source, f"seqinfo.ini says {clip.size[0]}x{clip.size[1]}")
    boxes = np.vstack([frame.boxes for frame in clip.frames.values()])
    if (boxes[:, :2] >= source.size).any(1).sum() > MAX_OUTSIDE_SHARE * len(boxes):
        right, bottom = boxes[:, 2:].max(0)
        raise _mismatch(clip, source, f"the boxes in {clip.labels_file.name} reach {right:.0f}x{bottom:.0f}")
    if len(boxes) and boxes.max() <= 2:
        raise UsageError(f"{clip.labels_file}: its boxes must be in pixels, not shares of the picture")


def check_frames(clip: LabelledClip, decoded: set[int]) -> None:
    """Only decoding tells, because a header may promise frames that never play."""
    if missing := clip.frames.keys() - decoded:
        raise UsageError(
            f"{clip.video}: has {len(decoded)} frames, and lacks {len(missing)} that {clip.labels_file.name} labels"
        )
    if clip.length and len(decoded) > clip.length:
        raise UsageError(f"{clip.video}: has {len(decoded)} frames, and seqinfo.ini says {clip.length}")
    if clip.has_identities and len(decoded) > len(clip.frames):
        logger.info("%s: only the first %d of %d frames are labelled", clip.video, len(clip.frames), len(decoded))


def check_fit(clip: LabelledClip, source: Source, people: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
    """Labels that state no size show a wrong one by fitting only when rescaled.

    `people` holds each labelled frame's labelled and found boxes.
    """
    shown = [(truth, found) for truth, found in people if len(truth) and len(found)]
    tried = shown[:: 1 + len(shown) // TRIED_FRAMES]

    def f1(scale: float) -> float:
        return sum((tally_boxes(truth * scale, found) for truth, found in tried), Tally()).f1

    if not tried or f1(1) >= POOR_F1:
        return
    scores = np.array([f1(scale) for scale in TRIED_SCALES])
    if scores.max() > f1(1) + RESCALED_GAIN:
        width, height = np.divide(source.size, np.median(TRIED_SCALES[scores == scores.max()]))
        raise _mismatch(clip, source, f"{clip.labels_file.name} fits a video of about {width:.0f}x{height:.0f}")
    logger.warning("%s: few people match; check that the labels have this video's size, start and rate", clip.video)
