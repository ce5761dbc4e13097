"""Scores a clip's results against its labels."""

import cv2
import numpy as np

from rtseg.core.class_names import object_label, plain_name
from rtseg.core.classes import KEEPERS, SCENERY, TEAMS, Label
from rtseg.core.geometry import box_iou, match
from rtseg.core.results import TrackedObject
from rtseg.datasets.cameras import LabelledCamera
from rtseg.datasets.clips import DISTRACTOR, FrameObjects, LabelledClip
from rtseg.evaluation.calibration import CalibrationScorer
from rtseg.evaluation.classes import nearest_class
from rtseg.evaluation.labels import check_fit, check_frames, check_size
from rtseg.evaluation.metrics.masks import confusion, iou
from rtseg.evaluation.metrics.objects import MATCH_IOU, match_boxes, tally_ball, tally_boxes, tally_teams
from rtseg.evaluation.metrics.people import tally_erased, tally_purity
from rtseg.evaluation.metrics.reference import FrameBoxes, hota
from rtseg.evaluation.metrics.stability import OUTSIDE, Steadiness, dense_flow
from rtseg.evaluation.objects import Boxes, ObjectScorer
from rtseg.evaluation.pictures import PictureScorer
from rtseg.evaluation.scores import Scores
from rtseg.pipeline.result import Result
from rtseg.pipeline.settings import Settings
from rtseg.pipeline.stream import Pipeline
from rtseg.video.opening import open_source

SETTLING_S = 1.0  # teams and keepers are learned from the video, so its first second is not judged
# Labels with a pitch outline name only the main referee, so an assistant this near it is no error.
TOUCHLINE_PIXELS = 130


def _assistants(found: FrameObjects, pitch: np.ndarray | None) -> np.ndarray:
    if pitch is None:
        return np.zeros(len(found.labels), bool)
    depths = [cv2.pointPolygonTest(pitch, ((x0 + x1) / 2, y1), True) for x0, _, x1, y1 in found.boxes.tolist()]
    return (found.labels == Label.REFEREE) & (np.array(depths) <= TOUCHLINE_PIXELS)


def _pitch_counts(result: Result, pitch: np.ndarray) -> np.ndarray:
    names = [plain_name(result.classes.get(index, "")) for index in range(256)]
    called = cv2.LUT(
        result.mask, np.array([name == "ground" if name in SCENERY else OUTSIDE for name in names], np.uint8)
    )
    return confusion(cv2.fillPoly(np.zeros_like(called), [pitch], 1), called, 2)


def _without_distractors(
    objects: list[TrackedObject], truth: FrameObjects, uncounted: FrameObjects
) -> list[TrackedObject]:
    """As TrackEval does it: all labelled people compete for each one found, by their summed IoU."""
    is_counted_person = truth.labels != Label.BALL
    labelled = np.vstack([truth.boxes[is_counted_person], uncounted.boxes])
    labels = np.r_[truth.labels[is_counted_person], uncounted.labels]
    overlap = box_iou(labelled, np.reshape([found.box for found in objects], (-1, 4)))
    rows, columns = match(-overlap * (overlap >= MATCH_IOU), -1e-6)
    return [found for column, found in enumerate(objects) if column not in columns[labels[rows] == DISTRACTOR]]


class ClipScorer:
    def __init__(self, clip: LabelledClip, classes: int, with_stability: bool) -> None:
        self._clip, self._scores = clip, Scores()
        self._known = {Label(label) for frame in clip.frames.values() for label in frame.labels}
        self._roles = list(dict.fromkeys(plain_name(str(label), as_role=True) for label in sorted(self._known)))
        self._objects = ObjectScorer(dict(enumerate(self._roles)))
        self._teams: list[tuple[int, int]] = []
        self._tracks: list[tuple[FrameBoxes, FrameBoxes]] = []
        self._pitch = np.zeros((2, 2), np.int64)
        self._steadiness = Steadiness(classes) if with_stability else None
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
        objects = list(result.objects)
        if uncounted := self._clip.uncounted.get(result.frame):
            objects = _without_distractors(objects, truth, uncounted)
        named = [(o, label) for o in objects if (label := object_label(o.class_name))]
        found = FrameObjects.from_rows([[o.x, o.y, o.w, o.h, label, o.track_id] for o, label in named])
        tallies, excused, is_settled = self._scores.tallies, _assistants(found, pitch), result.time_s >= SETTLING_S
        groups = {"people_f1": tuple(Label)[Label.BALL + 1 : Label.UNKNOWN]}
        if Label.PERSON not in self._known:
            groups |= {"referee_f1": (Label.REFEREE,)} | ({"keeper_f1": KEEPERS} if is_settled else {})
        for name, labels in groups.items():
            ours = np.isin(found.labels, labels)
            tallies[name] += tally_boxes(truth.boxes[np.isin(truth.labels, labels)], found.boxes[ours], excused[ours])
        theirs, ours = truth.labels != Label.BALL, found.labels != Label.BALL
        if Label.BALL in self._known:
            tallies["ball_f1"] += tally_ball(truth.boxes[~theirs], found.boxes[~ours], len(result.mask))
        rows, columns = match_boxes(truth.boxes[theirs], found.boxes[ours])
        in_mask = [index for index, name in result.classes.items() if object_label(name) in groups["people_f1"]]
        tallies["erased"] += tally_erased(found.boxes[ours][columns], result.mask, in_mask)
        if is_settled:
            pairs = zip(truth.labels[theirs][rows], found.labels[ours][columns], strict=True)
            self._teams += [pair for pair in pairs if pair[0] in TEAMS]
        self._tracks.append(((truth.ids[theirs], truth.boxes[theirs]), (found.ids[ours], found.boxes[ours])))
        if pitch is not None and "ground" in map(plain_name, result.classes.values()):
            self._pitch += _pitch_counts(result, pitch)
        if is_settled:
            is_labelled = np.isin(np.arange(len(named)), match_boxes(truth.boxes, found.boxes)[1])
            self._add_roles(
                result, truth, [o for (o, _), kept in zip(named, is_labelled | ~excused, strict=True) if kept]
            )

    def _add_roles(self, result: Result, labelled: FrameObjects, objects: list[TrackedObject]) -> None:
        roles = [nearest_class(str(Label(label)), self._roles) for label in labelled.labels]
        truth = Boxes(labelled.boxes, np.array(roles, int), np.ones(len(roles)))
        found = Boxes.from_rows([[*o.box, nearest_class(o.class_name, self._roles), o.confidence] for o in objects])
        missed, name, gallery = self._objects.add(truth, found), f"frame {result.frame}", self._scores.gallery
        gallery.offer_frame(1 - len(missed) / max(len(roles), 1), name, result, truth.boxes[missed], None)
        gallery.offer_missed(name, result, truth, missed, self._objects.classes)

    @property
    def people(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The labelled and the found boxes of each labelled frame so far."""
        return [(truth, found) for (_, truth), (_, found) in self._tracks]

    def finish(self) -> Scores:
        scores = self._scores
        scores.take_objects(self._objects)
        scores.tallies["team_accuracy"] = tally_teams(*(np.reshape(self._teams, (-1, 2)).T - Label.TEAM_A))
        scores.figures["pitch_iou"] = float(iou(self._pitch)[1])
        if self._clip.has_identities:
            scores.figures |= {name.lower(): value for name, value in hota(*zip(*self._tracks, strict=True)).items()}
            scores.tallies["purity"] = tally_purity(self._tracks)
        if self._steadiness:
            scores.figures["stability"] = self._steadiness.stability
            scores.figures["flicker"] = self._steadiness.flicker
        return scores


def score_clip(
    clip: LabelledClip, settings: Settings, with_stability: bool = False, camera: LabelledCamera | None = None
) -> Scores:
    pipeline = Pipeline(open_source(clip.video), settings, with_logits=bool(clip.masks))
    scorer = ClipScorer(clip, len(pipeline.classes), with_stability)
    pixels = PictureScorer([str(label) for label in Label][: Label.UNKNOWN], pipeline.model) if clip.masks else None
    places = CalibrationScorer(camera, pipeline.source.size) if camera else None
    check_size(clip, pipeline.source)
    masks, decoded = enumerate(clip.read_masks(pipeline.source.size)), set()
    for result in pipeline.results():
        scorer.add(result)
        decoded.add(result.frame)
        if places:
            places.add(result)
        if pixels and result.frame in clip.frames:
            pixels.add_pixels(result, next(mask for frame, mask in masks if frame == result.frame))
    check_frames(clip, decoded)
    check_fit(clip, pipeline.source, scorer.people)
    scores = scorer.finish()
    if places:
        places.check_length()
        scores.position_errors_m = places.errors_m
    if pixels:
        scores.take_pixels(pixels.pixels)
    return scores
