"""Finds where one shot gives way to the next, from this frame and those before it.

Distances are in pictures. Likeness, colour and tone are those of `Thumbnails`.
"""

import bisect
import itertools
from typing import NamedTuple

import numpy as np

from rtseg.camera.sweeps import Seam, Slide
from rtseg.camera.thumbnails import Thumbnails
from rtseg.core.homography import inverse

UNRELATED = 0.3  # the likeness below which the pictures on either side of a flash are of two shots
SURE_SHIFT = 0.5  # and above which the camera's motion meanwhile is known
UNLIKE = 0.4  # a picture with more likeness than this to an older one is of the same shot

# At a cut the picture is unlike the last, and either its colours change this many times more than usual or the last
# step was steady. The usual change is quick to rise and falls by a share a frame, so that a whip pan starts no run
# of cuts. It begins high.
CUT_COLOUR_FACTOR, NOISE_LEVELS, STEADY_STEP = 2, 1, 0.8
USUAL_FALL, FIRST_USUAL_COLOUR = 0.3, 12.0

# A dissolve or a wipe leaves the picture unlike that of a moment ago. Frames take these spans in turn.
SPANS_S, MIN_SPAN_S = (0.3, 0.7, 1.5), 0.2
# After a comparison finds more likeness than this, no transition is under way, and the next can wait.
CALM_LIKENESS, CALM_WAIT_S = 0.6, 0.15
# A close-up changes as much by itself, which is why the evidence is weighed:
STEADINESS_WEIGHT = 1.0  # for the likeness over as long a span before that moment
LIKENESS_WEIGHT = -2.5  # for the likeness over the span
NEW_TONES_WEIGHT, ALL_NEW_TONES = 1.25, 40  # for new tones that came straight in, where motion's come and go
TRAVEL_WEIGHT, MAX_TRAVEL = -1.0, 0.3  # for the camera's travel, which spoils the comparison
AGREEMENT_WEIGHT, AGREEMENT_FRAMES = 0.6, 3  # for a picture that moves as one now, and so should have kept its likeness
ENOUGH_EVIDENCE = 0.1

# Nothing is compared across a whip pan, or with a flash. The pan smears the picture: its sharpness along x, as a
# share of that along y, is under the first of these, and under the second times what it is at other times.
SMEARED, SMEARED_SHARE = 0.55, 0.75
FLAT_SHARPNESS = 0.3  # added to both, so that a washed-out picture is not a smeared one
FLASH_STEP = 15  # levels of weighted luma, from one frame to the next
FLASH_S = 0.4  # a picture that is blank for longer has ended its shot
FADE_STEP = 10  # and so has one that went blank by a smaller change of colour than this

# Whatever else happens this soon afterwards is part of the same transition, as when a logo flies in and out.
AFTER_CUT_S, AFTER_TRANSITION_S = 0.15, 0.8


class Step(NamedTuple):
    """From the last frame to this one."""

    matrix: np.ndarray  # (3, 3): the camera's motion, in shares of the picture's width and height
    agreement: float  # the share of the picture that moved so
    likeness: float  # once aligned by it; taken as 1 where the agreement is high


class Verdict(NamedTuple):
    """As in `Motion`."""

    is_cut: bool
    starts_shot: bool


class _Moment(NamedTuple):
    shown: Thumbnails
    pose: np.ndarray  # the camera's motion since the shot began
    colour_path: float  # the changes of colour since then, summed frame by frame
    agreement: float = 0  # of the step that led to it

    def motion_from(self, old: "_Moment") -> np.ndarray:
        return self.pose @ inverse(old.pose)

    def likeness(self, old: "_Moment") -> float:
        return self.shown.likeness(old.shown, self.motion_from(old))


def _shift(matrix: np.ndarray) -> tuple[float, float]:
    """Of the picture's centre."""
    along_x, along_y, _ = matrix.tolist()
    return (along_x[0] + along_x[1] - 1) / 2 + along_x[2], (along_y[0] + along_y[1] - 1) / 2 + along_y[2]


def _travel(matrix: np.ndarray) -> float:
    return max(map(abs, _shift(matrix)))


def _step_over_blank(last: Thumbnails, now: Thumbnails) -> Step:
    """Some far shift makes any two pitches a little alike, so one is believed only if it fits well."""
    shift = now.shift_from(last)
    if (likeness := now.likeness(last, shift)) > SURE_SHIFT or _travel(shift) < MAX_TRAVEL:
        return Step(shift, 0, likeness)
    return Step(np.eye(3), 0, now.likeness(last, np.eye(3)))


def _has_whip_pan(moments: list[_Moment]) -> bool:
    along_x, along_y = np.transpose([moment.shown.sharpness for moment in moments])
    shares = (along_x + FLAT_SHARPNESS) / (along_y + FLAT_SHARPNESS)
    return bool(shares.min() < min(SMEARED, SMEARED_SHARE * shares.max()))


def _begins_or_ends_in_flash(moments: list[_Moment]) -> bool:
    lights = [moment.shown.light for moment in moments]
    return bool(min(abs(lights[-1] - lights[0]), np.abs(np.diff(lights)).max(initial=0)) > FLASH_STEP)


class _Shot:
    """The last few seconds of one shot, without its blank and its repeated frames."""

    def __init__(self, first: Thumbnails, change: float) -> None:
        self._moments, self._usual_change = [_Moment(first, np.eye(3), 0)], max(change, FIRST_USUAL_COLOUR)
        self._spans_s = itertools.cycle(SPANS_S)
        self._calm_until_s = first.time_s
        self._slides = Slide(0), Slide(1)

    @property
    def last(self) -> Thumbnails:
        return self._moments[-1].shown

    def is_cut_by(self, now: Thumbnails, step: Step) -> bool:
        if step.likeness > UNLIKE:
            return False
        if now.colour_change(self.last) > CUT_COLOUR_FACTOR * (self._usual_change + NOISE_LEVELS):
            return True
        recent = self._moments[min(self._index_at(now.time_s - min(SPANS_S)), len(self._moments) - 2) :]
        if len(recent) < 2 or _has_whip_pan([*recent, _Moment(now, step.matrix, 0)]):
            return False
        return recent[-1].likeness(recent[-2]) > STEADY_STEP

    def add(self, now: Thumbnails, step: Step) -> bool:
        """Returns whether a gradual transition has been seen."""
        last = self._moments[-1]
        change = now.colour_change(last.shown)
        self._usual_change = max(change, self._usual_change + USUAL_FALL * (change - self._usual_change))
        self._moments.append(_Moment(now, step.matrix @ last.pose, last.colour_path + change, step.agreement))
        while self._moments[1].shown.time_s <= now.time_s - 2 * max(SPANS_S):
            del self._moments[0]
        shift = _shift(step.matrix)
        if any(slide.has_ended(last.shown, now, shift) for slide in self._slides):
            return True
        return now.time_s >= self._calm_until_s and self._is_replaced(next(self._spans_s))

    def _index_at(self, time_s: float) -> int:
        """Of the picture that was showing then, or of the first."""
        return max(bisect.bisect(self._moments, time_s, key=lambda moment: moment.shown.time_s) - 1, 0)

    def _is_replaced(self, span_s: float) -> bool:
        now = self._moments[-1]
        span_s = min(span_s, (now.shown.time_s - self._moments[0].shown.time_s) / 2)
        if span_s < MIN_SPAN_S:
            return False
        span = self._moments[self._index_at(now.shown.time_s - span_s) :]
        old = span[0]
        travel = _travel(now.motion_from(old))
        if travel > MAX_TRAVEL:
            return False
        if (likeness := now.likeness(old)) > CALM_LIKENESS:
            self._calm_until_s = now.shown.time_s + CALM_WAIT_S
        if likeness > UNLIKE or _has_whip_pan(span) or _begins_or_ends_in_flash(span):
            return False
        directness = now.shown.colour_change(old.shown) / (now.colour_path - old.colour_path + NOISE_LEVELS)
        new_tones = min(now.shown.tone_change(old.shown) / ALL_NEW_TONES, 1)
        evidence = (
            STEADINESS_WEIGHT * old.likeness(self._moments[self._index_at(old.shown.time_s - span_s)])
            + LIKENESS_WEIGHT * likeness
            + NEW_TONES_WEIGHT * new_tones * directness * (1 - travel / MAX_TRAVEL)  # a pan brings new tones too
            + TRAVEL_WEIGHT * travel
            + AGREEMENT_WEIGHT * np.mean([moment.agreement for moment in span[-AGREEMENT_FRAMES:]])
        )
        return bool(evidence > ENOUGH_EVIDENCE)


class Shots:
    def __init__(self) -> None:
        self._shot: _Shot | None = None  # none until a frame is not blank
        self._first_blank: Thumbnails | None = None  # of the blank frames just before this one
        self._seams, self._is_sweeping = (Seam(0), Seam(1)), False
        self._settled_s = -np.inf

    def update(self, now: Thumbnails, step: Step) -> Verdict:
        """The first frame starts a shot."""
        shot, blank = self._shot, self._first_blank
        is_first = shot is None and blank is None
        self._first_blank = (blank or now) if now.is_blank else None
        if self._first_blank:
            return Verdict(is_first, is_first)
        if shot is None:
            self._begin(now, AFTER_TRANSITION_S if blank else 0)
            return Verdict(is_first, is_first)
        if blank:
            step = _step_over_blank(shot.last, now)
            has_faded = blank.colour_change(shot.last) < FADE_STEP
            if has_faded or now.time_s - blank.time_s > FLASH_S or step.likeness < UNRELATED:
                return self._cut(now, blank.time_s, AFTER_TRANSITION_S)
        elif now.repeats(shot.last):
            return Verdict(False, False)
        elif self._sweep_begins_or_ends(shot.last, now):
            return self._cut(now, now.time_s, AFTER_TRANSITION_S)
        elif shot.is_cut_by(now, step):
            return self._cut(now, now.time_s, AFTER_CUT_S)
        if shot.add(now, step):
            return self._cut(now, now.time_s, AFTER_TRANSITION_S)
        return Verdict(False, False)

    def _sweep_begins_or_ends(self, last: Thumbnails, now: Thumbnails) -> bool:
        """Tracks that start while the seam crosses may be of either picture, so its end is a cut too."""
        was_sweeping = self._is_sweeping
        self._is_sweeping = max(seam.is_crossing(last, now) for seam in self._seams)
        if was_sweeping:
            self._settled_s = now.time_s + AFTER_TRANSITION_S
        return self._is_sweeping != was_sweeping

    def _begin(self, first: Thumbnails, settling_s: float) -> None:
        change = first.colour_change(self._shot.last) if self._shot else 0
        self._shot, self._settled_s = _Shot(first, change), max(self._settled_s, first.time_s + settling_s)

    def _cut(self, now: Thumbnails, since_s: float, settling_s: float) -> Verdict:
        starts_shot = since_s >= self._settled_s
        self._begin(now, settling_s)
        return Verdict(True, starts_shot)
