"""Chooses the ball among the candidates: the end of the likeliest path through the recent frames.

Several paths stay alive, so a wrong choice is undone as soon as the evidence turns.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from rtseg.camera.motion import Motion
from rtseg.network.heads import STRIDE
from rtseg.track.people import centres, heights

# Scores are log-odds against there being no ball, earned for each frame of this length.
FRAME_S = 0.04
EVEN_PROBABILITY = 0.33  # a candidate this likely neither helps nor harms its path
TOP_PROBABILITY = 0.9
BIRTH_COST, KICK_COST, MISS_COST = 1.5, 1.0, 0.7
FLIGHT_BONUS = 1.3
FLIGHT_SPEED = 3.0  # body heights a second
# Old evidence fades by this factor, which bounds how long a wrong path can outlive it.
FADING = 0.88
TOP_SPEED = 24.0  # body heights a second: about 150 km/h
GRAPHIC_DRIFT = 0.4
COAST_S = 0.5
MAX_PATHS = 8
MIN_PITCH_SHARE = 0.05


@dataclass(frozen=True)
class Path:
    position: np.ndarray
    velocity: np.ndarray  # over the pitch: the camera's motion is removed
    seen_at: np.ndarray  # on the screen
    size: np.ndarray
    probability: float
    score: float
    unseen_s: float = 0.0
    idle_s: float = 0.0  # how long it has lain still with nobody near
    sightings: int = 1


def _logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


class BallTracker:
    def __init__(self, size: tuple[int, int]) -> None:
        self._size = size
        self._paths: list[Path] = []

    def predict(self, motion: Motion) -> np.ndarray | None:
        """Move on by a frame, and return where the ball is expected."""
        elapsed = motion.elapsed_s
        self._paths = [
            replace(
                path,
                position=motion.move(path.position) + path.velocity * elapsed,
                velocity=path.velocity * motion.zoom * math.exp(-elapsed * (4 if path.unseen_s else 0.3)),
                unseen_s=path.unseen_s + elapsed,
                score=path.score * FADING ** (elapsed / FRAME_S),
            )
            for path in ([] if motion.is_cut else self._paths)
        ]
        return self._paths[0].position if self._paths else None

    def update(self, candidates: np.ndarray, people: np.ndarray, ground: np.ndarray, elapsed_s: float) -> Path | None:
        """The ball, if there is one. `people` holds boxes, and `ground` marks cells."""
        body = float(np.median(heights(people))) if len(people) else min(self._size) / 8
        frames = min(elapsed_s / FRAME_S, 3) or 2.0  # a lone picture has only this frame to go by
        if not self._paths and ground.mean() < MIN_PITCH_SHARE:  # a round blur in the crowd behind a face
            return None
        nearest = _nearest_people(np.vstack([candidates[:, :2], *(path.position for path in self._paths)]), people)
        paths = [self._extend(row, gap, ground, body, frames) for row, gap in zip(candidates, nearest, strict=False)]
        for path, gap in zip(self._paths, nearest[len(candidates) :], strict=True):
            # A ball goes out of sight easily behind a player, and seldom on open grass.
            is_covered = gap < 0.7
            score = path.score - MISS_COST * frames * (0.5 if is_covered else 1)
            if score > 0 and all(p.score < score or math.dist(path.position, p.position) > 2 for p in paths):
                paths.append(replace(path, score=score))
        paths.sort(key=lambda path: -path.score)
        self._paths = paths[:MAX_PATHS]
        if not self._paths:
            return None
        best = self._paths[0]
        is_inside = all(0 <= best.position[axis] < self._size[axis] for axis in (0, 1))
        return best if is_inside and best.score > (2 if best.unseen_s else 0.5) and best.unseen_s < COAST_S else None

    def _extend(self, candidate: np.ndarray, nearest: float, ground: np.ndarray, body: float, frames: float) -> Path:
        """The best path that ends at this candidate."""
        position, size, probability = candidate[:2], candidate[2:4], float(candidate[4])
        x, y = (position // STRIDE).astype(int)
        is_over_pitch = ground[max(0, y - 1) : y + 2, max(0, x - 1) : x + 2].any()
        best = Path(position, np.zeros(2), position, size, probability, -BIRTH_COST * (1 if is_over_pitch else 2))
        for path in self._paths:
            if path.score + FLIGHT_BONUS * frames <= best.score:  # they are in order, so none after it can win
                break
            gap_s = max(path.unseen_s, 1e-3)
            error = position - path.position
            distance = math.hypot(*error)
            spread = 1.5 + body * gap_s * (0.8 + 3 * gap_s) + 0.15 * math.hypot(*path.velocity) * gap_s
            rolled = 0.5 * (distance / spread) ** 2
            # Only a kick, a header or a bounce changes its course at once. One sighting has no course yet.
            kicked = 2 * (distance / (TOP_SPEED * body * min(gap_s, 0.25))) ** 2
            kicked += KICK_COST * (0.3 if path.sightings == 1 else 1 if nearest < 1.5 else 2)
            score = path.score - min(rolled, kicked)
            # During a pan, a dot in a score graphic seems to fly over the pitch.
            is_graphic = math.dist(position, path.seen_at) < GRAPHIC_DRIFT
            is_fast = path.sightings > 2 and math.hypot(*path.velocity) > FLIGHT_SPEED * body and not is_graphic
            if is_fast and rolled < 1 and nearest > 0.7:  # away from people, only the ball holds such a course
                score += FLIGHT_BONUS * frames
            if score > best.score:
                velocity = path.velocity + error / gap_s * (0.6 if rolled < kicked and path.sightings > 1 else 1)
                is_idle = nearest > 2 and (is_graphic or math.hypot(*velocity) < 0.7 * body)
                idle_s = path.idle_s + gap_s if is_idle else path.idle_s * 0.7**frames
                best = Path(position, velocity, position, size, probability, score, 0.0, idle_s, path.sightings + 1)
        gain = _logit(min(max(probability, 0.02), TOP_PROBABILITY)) - _logit(EVEN_PROBABILITY)
        # A spot or a spare ball lies idle for good. So may a dead ball, which must then be seen clearly.
        gain -= min(best.idle_s * 2, 1.3) if is_over_pitch else min(best.idle_s * 50, 3.5)
        return replace(best, score=best.score + gain * frames)


def _nearest_people(positions: np.ndarray, people: np.ndarray) -> list[float]:
    """From each position, the distance to the nearest person's centre, in that person's heights."""
    gaps = np.linalg.norm(centres(people) - positions[:, None], axis=2) / heights(people)
    return gaps.min(1, initial=np.inf).tolist()
