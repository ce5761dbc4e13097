"""Chooses the ball among the candidates: the end of the likeliest path through the recent frames.

Several paths stay alive, so a wrong choice is undone as soon as the evidence turns. A path's score is its log-odds
against there being no ball. Distances are in body heights and speeds in body heights a second, unless they say not.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from rtseg.camera.motion import Motion
from rtseg.core.geometry import centres, heights
from rtseg.detect.searched import EVERYWHERE, Searched
from rtseg.network.heads import STRIDE
from rtseg.track.spares import PLAIN_PROBABILITY, SpareBalls

# Evidence is earned for each frame of this length, and a longer frame counts as several, up to a limit.
FRAME_S, MAX_FRAMES = 0.04, 3
FIRST_FRAME_WEIGHT = 2.0  # a lone picture has only this frame to go by
EVEN_PROBABILITY = 0.33  # a candidate this likely neither helps nor harms its path
LOWEST_PROBABILITY, TOP_PROBABILITY = 0.02, 0.9
FADING = 0.88  # of old evidence, each frame. It bounds how long a wrong path can outlive that evidence.
BIRTH_COST, OFF_PITCH_BIRTH_COST = 1.5, 3.0
# A ball goes out of sight easily behind a player, and seldom on open grass.
MISS_COST, COVERED_MISS_COST = 0.7, 0.35

# From the ball to the nearest person's centre: within which it may be hidden or kicked, and beyond which it is alone.
COVERED, KICKABLE, ALONE = 0.7, 1.5, 2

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


@dataclass(frozen=True)
class Path:
    """One account of where the ball has been, by its latest state. Lengths are in input pixels."""

    position: np.ndarray
    velocity: np.ndarray  # a second, over the pitch: the camera's motion is removed
    seen_at: np.ndarray  # on the screen
    size: np.ndarray
    probability: float  # of its latest candidate
    score: float
    unseen_s: float = 0.0
    missed_s: float = 0.0  # the part of `unseen_s` in which it was looked for
    idle_s: float = 0.0  # how long it has lain still with nobody near
    sightings: int = 1
    is_flying: bool = False  # at its latest sighting

    @property
    def box(self) -> list[float]:
        return [*(self.position - self.size / 2).tolist(), *(self.position + self.size / 2).tolist()]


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
        elapsed = motion.elapsed_s
        self._spares.move(motion)
        self._paths = [
            replace(
                path,
                position=motion.move(path.position) + path.velocity * elapsed,
                velocity=path.velocity * motion.zoom * math.exp(-elapsed * (MISSED_DRAG if path.missed_s else DRAG)),
                unseen_s=path.unseen_s + elapsed,
                score=path.score * FADING ** (elapsed / FRAME_S),
            )
            for path in ([] if motion.is_cut else self._paths)
        ]
        return self._paths[0].position if self._paths else None

    def search_areas(self) -> np.ndarray:
        """(n, 4) boxes around the best paths' next places."""
        areas = []
        for path in self._paths:
            x, y = path.position.tolist()
            if len(areas) < SOUGHT_PATHS and not any(x0 < x < x1 and y0 < y < y1 for x0, y0, x1, y1 in areas):
                flown = min(path.unseen_s, LONGEST_SEARCH_S) * self._body * SEARCH_SPEED
                reach = SEARCH_MARGIN + max(path.size.tolist()) + (flown if not areas else flown / 2)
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
        body = float(np.median(heights(people))) if len(people) else min(self._size) / BODIES_IN_VIEW
        self._body, self.is_just_lost = body, False
        frames = min(elapsed_s / FRAME_S, MAX_FRAMES) or FIRST_FRAME_WEIGHT
        if not self._paths and ground.mean() < MIN_PITCH_SHARE:
            return None
        candidates = self._without_spares(candidates, people)
        places = np.vstack([candidates["position"], *(path.position for path in self._paths)])
        nearest, count = _nearest_people(places, people), len(candidates)
        paths = [self._extend(each, gap, ground, body, frames) for each, gap in zip(candidates, nearest, strict=False)]
        for path, gap, was_sought in zip(self._paths, nearest[count:], searched.covers(places[count:]), strict=True):
            score, missed_s = path.score, path.missed_s
            if was_sought:
                score -= (COVERED_MISS_COST if gap < COVERED else MISS_COST) * frames
                missed_s += elapsed_s
            if score > 0 and all(p.score < score or math.dist(path.position, p.position) > SAME_PLACE for p in paths):
                paths.append(replace(path, score=score, missed_s=missed_s))
        if self._paths and searched.regions is not None:
            last, best = self._paths[0], max(paths, key=lambda path: path.score, default=None)
            was_plain = last.score > REPORTED_SCORE_IF_MISSED and not last.missed_s and nearest[count] > COVERED
            self.is_just_lost = was_plain and (best is None or best.missed_s > 0)
        paths.sort(key=lambda path: -path.score)
        self._paths = paths[:MAX_PATHS]
        return self._paths[0] if self._paths and self._is_reported(self._paths[0]) else None

    def _without_spares(self, candidates: np.ndarray, people: np.ndarray) -> np.ndarray:
        is_alone = [gap > ALONE for gap in _nearest_people(candidates["position"], people)]
        has_flight = any(p.is_flying and not p.missed_s and p.probability > PLAIN_PROBABILITY for p in self._paths)
        return candidates[~self._spares.find(candidates, is_alone, has_flight)]

    def _is_reported(self, path: Path) -> bool:
        is_inside = all(0 <= path.position[axis] < self._size[axis] for axis in (0, 1))
        least_score = REPORTED_SCORE_IF_MISSED if path.missed_s else REPORTED_SCORE
        return is_inside and path.score > least_score and path.missed_s < COAST_S

    def _extend(self, candidate: np.ndarray, nearest: float, ground: np.ndarray, body: float, frames: float) -> Path:
        """The best path that ends at this candidate. `body` is a body's height in input pixels."""
        position, size, probability = candidate["position"], candidate["size"], float(candidate["probability"])
        x, y = (position // STRIDE).astype(int)
        is_over_pitch = bool(ground[max(0, y - 1) : y + 2, max(0, x - 1) : x + 2].any())
        birth_cost = BIRTH_COST if is_over_pitch else OFF_PITCH_BIRTH_COST
        best = Path(position, np.zeros(2), position, size, probability, -birth_cost)
        for path in self._paths:
            if path.score + FLIGHT_BONUS * frames <= best.score:  # they are in order, so none after it can win
                break
            gap_s, error = max(path.unseen_s, 1e-3), position - path.position
            rolled, kicked = _step_costs(path, math.hypot(*error), gap_s, nearest, body)
            score = path.score - min(rolled, kicked)
            is_graphic = math.dist(position, path.seen_at) < GRAPHIC_DRIFT
            is_fast = path.sightings > 2 and math.hypot(*path.velocity) > FLIGHT_SPEED * body and not is_graphic
            is_flying = is_fast and rolled < MAX_FLIGHT_COST and nearest > COVERED
            if is_flying:
                score += FLIGHT_BONUS * frames
            if score > best.score:
                holds_course = rolled < kicked and path.sightings > 1
                velocity = path.velocity + error / gap_s * (VELOCITY_GAIN if holds_course else 1)
                is_idle = nearest > ALONE and (is_graphic or math.hypot(*velocity) < IDLE_SPEED * body)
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
        return replace(best, score=best.score + _evidence(best, is_over_pitch) * frames)


def _step_costs(path: Path, distance: float, gap_s: float, nearest: float, body: float) -> tuple[float, float]:
    """The cost of being seen `distance` input pixels from the prediction: if it held its course, and if kicked."""
    deviation = POSITION_NOISE + body * gap_s * (SPEED_NOISE + ACCELERATION_NOISE * gap_s)
    deviation += COURSE_NOISE * math.hypot(*path.velocity) * gap_s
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


def _nearest_people(positions: np.ndarray, people: np.ndarray) -> list[float]:
    """From each position, the distance to the nearest person's centre, in that person's heights."""
    gaps = np.linalg.norm(centres(people) - positions[:, None], axis=2) / heights(people)
    return gaps.min(1, initial=np.inf).tolist()
