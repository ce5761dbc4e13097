"""Chooses the ball among the candidates: the end of the likeliest path through the recent frames.

Several paths stay alive, so a wrong choice is undone as soon as the evidence turns. A path's score is its log-odds
against there being no ball. Distances are in body heights and speeds in body heights a second, unless they say not.
A point is a complex number, x + yj, on which Python is many times quicker than on an array of two.
"""

import math
import statistics
from typing import NamedTuple

import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.geometry import X0, X1, Y0, Y1, heights
from rtseg.core.homography import FAR
from rtseg.core.jit import kernel
from rtseg.detect.instances import NEAR_HEIGHT
from rtseg.detect.searched import EVERYWHERE, Searched
from rtseg.network.heads import STRIDE
from rtseg.track.spares import ALONE, PLAIN_PROBABILITY, Sighting, SpareBalls, likely_in_play, point_mover

# Evidence is earned for each frame of this length, and a longer frame counts as several, up to a limit.
FRAME_S, MAX_FRAMES = 0.04, 3
FIRST_FRAME_WEIGHT, FIRST_FRAME_ODDS = 2.0, 1.2  # a lone picture has only this frame to go by
EVEN_PROBABILITY = 0.33  # a candidate this likely neither helps nor harms its path
LOWEST_PROBABILITY, TOP_PROBABILITY = 0.02, 0.9
FADING = 0.88  # of old evidence, each frame. It bounds how long a wrong path can outlive that evidence.
BIRTH_COST, OFF_PITCH_BIRTH_COST = 1.5, 3.0
# A ball goes out of sight easily behind a player, and seldom on open grass.
MISS_COST, COVERED_MISS_COST = 0.7, 0.35

# From the ball to the nearest person's centre: within which it may be hidden, or kicked.
COVERED, KICKABLE = 0.7, 1.5

DRAG, MISSED_DRAG = 0.3, 4  # a second. A hidden ball has mostly been stopped.
VELOCITY_GAIN = 0.6
# How far a ball that holds its course strays from the prediction: input pixels, a speed, an acceleration,
# and a share of its own speed.
POSITION_NOISE, SPEED_NOISE, ACCELERATION_NOISE, COURSE_NOISE = 1.5, 0.8, 3, 0.15
# Only a kick, a header or a bounce changes its course at once. One sighting has no course yet.
KICK_COST, LONELY_KICK_COST, FIRST_STEP_COST = 1.0, 2.0, 0.3
TOP_SPEED, TOP_SPEED_COST = 24.0, 2  # about 150 km/h
LONGEST_FLIGHT_S = 0.25  # a longer gap does not widen where a kick may have taken it
# Away from people, only the ball holds a fast course.
FLIGHT_BONUS, FLIGHT_SPEED, MAX_FLIGHT_COST = 1.3, 3.0, 1
GRAPHIC_DRIFT = 0.4  # input pixels. During a pan, a dot in a score graphic seems to fly over the pitch.

# A spot or a spare ball lies idle for good. So may a dead ball, which must then be seen clearly.
IDLE_SPEED, IDLE_FADING = 0.7, 0.7
IDLE_COST_PER_S, MAX_IDLE_COST = 2, 1.3
OFF_PITCH_IDLE_COST_PER_S, MAX_OFF_PITCH_IDLE_COST = 50, 3.5

REPORTED_SCORE, REPORTED_SCORE_IF_MISSED, COAST_S = 0.5, 2, 0.5
MAX_PATHS = 8
# Between whole frames, so many paths are looked for: this many input pixels around, and as far as this speed takes it.
SOUGHT_PATHS, SEARCH_MARGIN, SEARCH_SPEED, LONGEST_SEARCH_S = 2, 14, 10.0, 0.1
SAME_PLACE = 2  # input pixels
MIN_PITCH_SHARE = 0.05  # with less in view, a round blur is the crowd behind a face
BODIES_IN_VIEW = 8  # the picture's shorter side, where it shows nobody to measure by


class Path(NamedTuple):
    """One account of where the ball has been, by its latest state. Lengths are in input pixels."""

    place: complex
    velocity: complex  # a second, over the pitch: the camera's motion is removed
    seen_at: complex  # on the screen
    size: complex
    probability: float  # of its latest candidate
    score: float
    unseen_s: float = 0.0
    missed_s: float = 0.0  # the part of `unseen_s` in which it was looked for
    idle_s: float = 0.0  # how long it has lain still with nobody near
    sightings: int = 1
    is_flying: bool = False  # at its latest sighting

    @property
    def position(self) -> tuple[float, float]:
        return self.place.real, self.place.imag

    @property
    def box(self) -> list[float]:
        low, high = self.place - self.size / 2, self.place + self.size / 2
        return [low.real, low.imag, high.real, high.imag]


def _logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


class BallTracker:
    """For each frame, call `predict` and then `update`."""

    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._paths: list[Path] = []  # the best first
        self._spares, self._body = SpareBalls(), 0.0
        self.is_just_lost = False  # it was in flight, or on open grass, and has now been missed

    def predict(self, motion: Motion) -> np.ndarray | None:
        """Move on by a frame, and return where the ball is expected."""
        elapsed, move = motion.elapsed_s, point_mover(motion)
        self._spares.move(motion)
        kept, kept_if_missed = (motion.zoom * math.exp(-elapsed * drag) for drag in (DRAG, MISSED_DRAG))
        self._paths = [
            path._replace(
                place=move(path.place) + path.velocity * elapsed,
                velocity=path.velocity * (kept_if_missed if path.missed_s else kept),
                unseen_s=path.unseen_s + elapsed,
                score=path.score * FADING ** (elapsed / FRAME_S),
            )
            for path in ([] if motion.is_cut else self._paths)
        ]
        return np.array(self._paths[0].position) if self._paths else None

    def search_areas(self) -> np.ndarray:
        """(n, 4) boxes around the best paths' next places."""
        areas: list[tuple[float, float, float, float]] = []
        for path in self._paths:
            x, y = path.position
            if len(areas) < SOUGHT_PATHS and not any(x0 < x < x1 and y0 < y < y1 for x0, y0, x1, y1 in areas):
                flown = min(path.unseen_s, LONGEST_SEARCH_S) * self._body * SEARCH_SPEED
                reach = SEARCH_MARGIN + max(path.size.real, path.size.imag) + (flown if not areas else flown / 2)
                areas.append((x - reach, y - reach, x + reach, y + reach))
        return np.reshape(areas, (-1, 4))

    def update(
        self,
        candidates: np.ndarray,
        people: np.ndarray,
        ground: np.ndarray,
        elapsed_s: float,
        searched: Searched = EVERYWHERE,
    ) -> Path | None:
        """The ball, if there is one. `candidates` are of `CANDIDATE`, `people` are boxes, and `ground` marks cells."""
        body = statistics.median(heights(people).tolist()) if len(people) else min(self._size) / BODIES_IN_VIEW
        self._body, self.is_just_lost = body, False
        frames = min(elapsed_s / FRAME_S, MAX_FRAMES) or FIRST_FRAME_WEIGHT
        if not self._paths and ground.mean() < MIN_PITCH_SHARE:
            return None
        expected = np.reshape([path.position for path in self._paths], (-1, 2))
        nearest = _nearest_people(np.concatenate([candidates["position"], expected]), people.astype(float)).tolist()
        columns = (candidates[name].tolist() for name in ("position", "size", "probability"))
        sightings = [
            Sighting(complex(*position), complex(*size), probability, gap)
            for position, size, probability, gap in zip(*columns, nearest, strict=False)
        ]
        has_flight = any(p.is_flying and not p.missed_s and p.probability > PLAIN_PROBABILITY for p in self._paths)
        kept = self._spares.leave_out(sightings, has_flight)
        # A close-up looks up at a header, and a lone picture cannot wait for the ball to come down.
        may_be_header = not elapsed_s and body > NEAR_HEIGHT
        paths = [
            self._extend(each, may_be_header or _has_ground(each.position, ground), body, frames)
            for each in (kept if elapsed_s else likely_in_play(kept))
        ]
        if not elapsed_s:
            paths = [path._replace(score=path.score + FIRST_FRAME_ODDS) for path in paths]
        gaps = nearest[len(sightings) :]
        for path, gap, was_sought in zip(self._paths, gaps, searched.covers(expected).tolist(), strict=True):
            score, missed_s = path.score, path.missed_s
            if was_sought:
                score -= (COVERED_MISS_COST if gap < COVERED else MISS_COST) * frames
                missed_s += elapsed_s
            if score > 0 and all(p.score < score or abs(path.place - p.place) > SAME_PLACE for p in paths):
                paths.append(path._replace(score=score, missed_s=missed_s))
        paths.sort(key=lambda path: -path.score)
        if self._paths and searched.regions is not None:
            last = self._paths[0]
            was_plain = last.score > REPORTED_SCORE_IF_MISSED and not last.missed_s and gaps[0] > COVERED
            self.is_just_lost = was_plain and (not paths or paths[0].missed_s > 0)
        self._paths = paths[:MAX_PATHS]
        return self._paths[0] if self._paths and self._is_reported(self._paths[0]) else None

    def _is_reported(self, path: Path) -> bool:
        is_inside = all(0 <= path.position[axis] < self._size[axis] for axis in (0, 1))
        least_score = REPORTED_SCORE_IF_MISSED if path.missed_s else REPORTED_SCORE
        return is_inside and path.score > least_score and path.missed_s < COAST_S

    def _extend(self, sighting: Sighting, is_over_pitch: bool, body: float, frames: float) -> Path:
        """The best path that ends at this sighting. `body` is a body's height in input pixels."""
        position, size, probability, nearest = sighting
        birth_cost = BIRTH_COST if is_over_pitch else OFF_PITCH_BIRTH_COST
        best = Path(position, 0j, position, size, probability, -birth_cost)
        for path in self._paths:
            if path.score + FLIGHT_BONUS * frames <= best.score:  # they are in order, so none after it can win
                break
            gap_s, error = max(path.unseen_s, 1e-3), position - path.place
            rolled, kicked = _step_costs(path, abs(error), gap_s, nearest, body)
            score = path.score - min(rolled, kicked)
            is_graphic = abs(position - path.seen_at) < GRAPHIC_DRIFT
            is_fast = path.sightings > 2 and abs(path.velocity) > FLIGHT_SPEED * body and not is_graphic
            is_flying = is_fast and rolled < MAX_FLIGHT_COST and nearest > COVERED
            if is_flying:
                score += FLIGHT_BONUS * frames
            if score > best.score:
                holds_course = rolled < kicked and path.sightings > 1
                velocity = path.velocity + error / gap_s * (VELOCITY_GAIN if holds_course else 1)
                is_idle = nearest > ALONE and (is_graphic or abs(velocity) < IDLE_SPEED * body)
                idle_s = path.idle_s + gap_s if is_idle else path.idle_s * IDLE_FADING**frames
                sightings = path.sightings + 1
                best = Path(
                    position,
                    velocity,
                    position,
                    size,
                    probability,
                    score,
                    idle_s=idle_s,
                    sightings=sightings,
                    is_flying=is_flying,
                )
        return best._replace(score=best.score + _evidence(best, is_over_pitch) * frames)


def _has_ground(position: complex, ground: np.ndarray) -> bool:
    x, y = int(position.real // STRIDE), int(position.imag // STRIDE)
    return bool(np.count_nonzero(ground[max(0, y - 1) : y + 2, max(0, x - 1) : x + 2]))


def _step_costs(path: Path, distance: float, gap_s: float, nearest: float, body: float) -> tuple[float, float]:
    """The cost of being seen `distance` input pixels from the prediction: if it held its course, and if kicked."""
    deviation = POSITION_NOISE + body * gap_s * (SPEED_NOISE + ACCELERATION_NOISE * gap_s)
    deviation += COURSE_NOISE * abs(path.velocity) * gap_s
    kicked = TOP_SPEED_COST * (distance / (TOP_SPEED * body * min(gap_s, LONGEST_FLIGHT_S))) ** 2
    if path.sightings == 1:
        kicked += FIRST_STEP_COST
    else:
        kicked += KICK_COST if nearest < KICKABLE else LONELY_KICK_COST
    return 0.5 * (distance / deviation) ** 2, kicked


def _evidence(path: Path, is_over_pitch: bool) -> float:
    """What its latest sighting earns a path, for one frame."""
    evidence = _logit(min(max(path.probability, LOWEST_PROBABILITY), TOP_PROBABILITY)) - _logit(EVEN_PROBABILITY)
    if is_over_pitch:
        return evidence - min(path.idle_s * IDLE_COST_PER_S, MAX_IDLE_COST)
    return evidence - min(path.idle_s * OFF_PITCH_IDLE_COST_PER_S, MAX_OFF_PITCH_IDLE_COST)


@kernel
def _nearest_people(positions: np.ndarray, people: np.ndarray) -> np.ndarray:
    """From each position, the distance to the nearest person's centre, in that person's heights."""
    nearest = np.full(len(positions), FAR)
    for index in range(len(positions)):
        for box in people:
            across, down = positions[index, 0] - (box[X0] + box[X1]) / 2, positions[index, 1] - (box[Y0] + box[Y1]) / 2
            nearest[index] = min(nearest[index], math.hypot(across, down) / (box[Y1] - box[Y0]))
    return nearest
