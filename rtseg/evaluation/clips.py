"""Scores a clip's results against its labels."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from rtseg.classes import BACKGROUND_COUNT, KEEPERS, TEAMS, Label
from rtseg.evaluation.labels import FrameObjects, LabelledClip
from rtseg.metrics.masks import confusion, iou
from rtseg.metrics.objects import Tally, match_boxes, tally_ball, tally_boxes, tally_teams
from rtseg.metrics.reference import FrameBoxes, hota
from rtseg.metrics.stability import OUTSIDE, Steadiness, dense_flow
from rtseg.results import Result

SETTLING_S = 1.0  # teams and keepers are learned from the video, so its first second is not judged
# Labels with a pitch outline name only the main referee, so an assistant this near it is no error.
TOUCHLINE_PIXELS = 130


@dataclass
class Scores:
    tallies: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))  # these pool over clips
    figures: dict[str, float] = field(default_factory=dict)

    def flat(self) -> dict[str, float]:
        scores = {name: tally.f1 for name, tally in self.tallies.items()} | self.figures
        return {name: value for name, value in scores.items() if not np.isnan(value)}


def pool(parts: Iterable[Scores]) -> Scores:
    """Counts are summed, and other figures averaged."""
    pooled, figures = Scores(), defaultdict(list)
    for part in parts:
        for name, tally in part.tallies.items():
            pooled.tallies[name] += tally
        for name in part.figures.keys() & part.flat().keys():
            figures[name].append(part.figures[name])
    pooled.figures = {name: float(np.mean(values)) for name, values in figures.items()}
    return pooled


def _assistants(found: FrameObjects, pitch: np.ndarray | None) -> np.ndarray:
    if pitch is None:
        return np.zeros(len(found.labels), bool)
    depths = [cv2.pointPolygonTest(pitch, ((x0 + x1) / 2, y1), True) for x0, _, x1, y1 in found.boxes.tolist()]
    return (found.labels == Label.REFEREE) & (np.array(depths) <= TOUCHLINE_PIXELS)


def _pitch_counts(mask: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    called = np.where(mask < BACKGROUND_COUNT, mask == Label.GROUND, OUTSIDE).astype(np.uint8)
    return confusion(cv2.fillPoly(np.zeros_like(mask), [pitch], 1), called, 2)


class ClipScorer:
    def __init__(self, clip: LabelledClip, with_stability: bool) -> None:
        self._clip, self._scores = clip, Scores()
        self._known = {Label(label) for frame in clip.frames.values() for label in frame.labels}
        self._teams: list[tuple[int, int]] = []
        self._tracks: list[tuple[FrameBoxes, FrameBoxes]] = []
        self._pitch = np.zeros((2, 2), np.int64)
        self._steadiness = Steadiness(len(Label)) if with_stability else None
        self._last: Result | None = None

    def add(self, result: Result) -> None:
        if self._steadiness:
            last, self._last = self._last, result
            same_shot = last is not None and last.shot == result.shot
            flow = dense_flow(last.picture.planes[0], result.picture.planes[0]) if last and same_shot else None
            self._steadiness.add(result.mask, flow)
        if truth := self._clip.frames.get(result.frame):
            self._add_labelled(result, truth, self._clip.pitches.get(result.frame))

    def _add_labelled(self, result: Result, truth: FrameObjects, pitch: np.ndarray | None) -> None:
        found = FrameObjects.from_rows([[o.x, o.y, o.w, o.h, o.label, o.track_id] for o in result.objects])
        tallies, excused, is_settled = self._scores.tallies, _assistants(found, pitch), result.time_s >= SETTLING_S
        groups = {"people_f1": tuple(Label)[Label.BALL + 1 :]}
        if Label.PERSON not in self._known:
            groups |= {"referee_f1": (Label.REFEREE,)} | ({"keeper_f1": KEEPERS} if is_settled else {})
        for name, labels in groups.items():
            ours = np.isin(found.labels, labels)
            tallies[name] += tally_boxes(truth.boxes[np.isin(truth.labels, labels)], found.boxes[ours], excused[ours])
        theirs, ours = truth.labels != Label.BALL, found.labels != Label.BALL
        if Label.BALL in self._known:
            tallies["ball_f1"] += tally_ball(truth.boxes[~theirs], found.boxes[~ours], len(result.mask))
        if is_settled:
            rows, columns = match_boxes(truth.boxes[theirs], found.boxes[ours])
            pairs = zip(truth.labels[theirs][rows], found.labels[ours][columns], strict=True)
            self._teams += [pair for pair in pairs if pair[0] in TEAMS]
        if self._clip.has_identities:
            self._tracks.append(((truth.ids[theirs], truth.boxes[theirs]), (found.ids[ours], found.boxes[ours])))
        if pitch is not None:
            self._pitch += _pitch_counts(result.mask, pitch)

    def finish(self) -> Scores:
        scores = self._scores
        scores.tallies["team_accuracy"] = tally_teams(*(np.reshape(self._teams, (-1, 2)).T - Label.TEAM_A))
        scores.figures["pitch_iou"] = float(iou(self._pitch)[1])
        if self._tracks:
            scores.figures |= {name.lower(): value for name, value in hota(*zip(*self._tracks, strict=True)).items()}
        if self._steadiness:
            scores.figures["stability"] = self._steadiness.stability
            scores.figures["flicker"] = self._steadiness.flicker
        return scores
