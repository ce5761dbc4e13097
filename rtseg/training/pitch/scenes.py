"""Makes up what each training picture shows: a camera, a pitch, and people. `render` then draws it.

Picture coordinates run from -1 to 1 across the width, and have square pixels.
"""

from collections import Counter

import numpy as np

from rtseg.camera.pinhole import rotation, upright_projection
from rtseg.camera.pitch import STANDARD_LENGTH_M, STANDARD_WIDTH_M
from rtseg.training.pitch.material import CLOSE_UP_HEIGHT, PICTURE_SIZE, LabelledFrame

REAL_SHARE, CLOSE_UP_SHARE = 0.3, 0.04  # the rest are rendered
PEOPLE = 20
PERSON_HEIGHT_M = 1.8
HALF_HEIGHT = PICTURE_SIZE[1] / PICTURE_SIZE[0]
NO_PICTURE = -1
STANDARD_HALF_SIZE = np.array([STANDARD_LENGTH_M, STANDARD_WIDTH_M]) / 2


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _rendered_camera(random: np.random.Generator, half: np.ndarray) -> np.ndarray:
    uniform = random.uniform
    target = np.clip(random.normal(0, (32, 14)), -half + 4, half - 4)
    span = _log_uniform(random, 24, 85)  # metres across the picture, at the target
    kind = random.choice(["main", "wide", "side", "end", "any", "close"], p=[0.5, 0.12, 0.13, 0.13, 0.09, 0.03])
    if kind in ("main", "wide"):
        back = half[1] + _log_uniform(random, 9, 55)
        place = random.normal(0, 3), back, back * _log_uniform(random, 0.14, 0.45)
        if kind == "wide":
            target, span = target * 0.6, uniform(70, 150)
    elif kind == "side":
        back = half[1] + _log_uniform(random, 4, 45)
        place = uniform(-1.1, 1.1) * half[0], back, back * _log_uniform(random, 0.08, 0.45)
        target[0] = np.clip(random.normal(0.6 * place[0], 20), -half[0], half[0])
    elif kind == "end":
        back = _log_uniform(random, 6, 55)
        place = half[0] + back, random.normal(0, 7), (back + 15) * _log_uniform(random, 0.2, 0.8)
        target = np.array([half[0] * (1 - 2 * uniform() ** 1.5) * 0.85, 0.6 * target[1]])
    else:
        angle = uniform(0, 2 * np.pi)
        outward = np.array([np.cos(angle), np.sin(angle)])
        x, y = outward / np.abs(outward / (half + uniform(4, 30))).max()
        place = x, y, _log_uniform(random, 3, 40)
        span = _log_uniform(random, 3, 16) if kind == "close" else span
    position = np.array(place) * (1, 1, -1)
    ahead = np.append(target, 0) - position
    focal = max(2 * np.linalg.norm(ahead) / span, 1.0)
    pan, tilt = np.arctan2(ahead[0], -ahead[1]), np.arctan2(ahead[2], np.hypot(*ahead[:2]))
    turn = rotation(pan, tilt, random.normal(0, 0.008 if uniform() < 0.8 else 0.04))
    stretch = np.exp(random.normal(0, 0.12)) if uniform() < 0.2 else 1.0
    return np.diag([focal, focal * stretch, 1]) @ turn @ np.column_stack([np.eye(3), -position])


def _reframing(random: np.random.Generator) -> np.ndarray:
    """Takes a real picture to a training one, roughly as another zoom, aim and camera height would."""
    zoom = _log_uniform(random, 0.85, 2.3)
    slack = max(1 - 1 / zoom, 0) + 0.12
    shift = np.eye(3)
    shift[:2, 2] = random.uniform(-slack, slack, 2) * (1, HALF_HEIGHT)
    warp = np.diag([zoom, zoom * _log_uniform(random, 0.72, 1.2), 1])
    warp += random.normal(0, [[0, 0.12, 0], [0.025, 0, 0], [0.04, 0.08, 0]])
    return warp @ shift


def _people(random: np.random.Generator, projection: np.ndarray, half: np.ndarray, count: int) -> np.ndarray:
    """(PEOPLE, 3): the feet's x and y in the picture, and the height there; nearest last. Unused rows are tiny."""
    spots = random.uniform(-1, 1, (4 * PEOPLE, 2)) * (1, HALF_HEIGHT)
    if random.uniform() < 0.3:  # a crowded set piece
        spots = 0.5 * spots[0] + 0.35 * spots
    ground = np.insert(spots, 2, 1, 1) @ np.linalg.inv(projection[:, [0, 1, 3]]).T
    places = ground[:, :2] / ground[:, 2:]
    kept = np.flatnonzero((ground[:, 2] > 0) & (np.abs(places) < half + 1).all(1))[:count]
    kept = kept[np.argsort(spots[kept, 1])]
    heads = np.insert(places[kept], [2, 2], [-PERSON_HEIGHT_M, 1], 1) @ projection.T
    people = np.tile([9, 9, 1e-3], (PEOPLE, 1))
    people[: len(kept), :2] = spots[kept]
    people[: len(kept), 2] = np.clip(spots[kept, 1] - heads[:, 1] / heads[:, 2], 0.015, 2)
    return people


def describe(
    projection: np.ndarray, half_size: np.ndarray = STANDARD_HALF_SIZE, is_close_up: bool = False
) -> dict[str, np.ndarray]:
    """As much of a scene as its targets need."""
    rays = np.linalg.inv(projection[:, :3])
    return {
        "rays": rays,  # a point of the picture to its direction from the camera, in metres for each of depth
        "position": -rays @ projection[:, 3],
        "heading": projection[2, :2] / np.linalg.norm(projection[2, :2]),
        "half_size": half_size,
        "is_close_up": np.array(is_close_up),
    }


class Scenes:
    """Pictures are numbered with the labelled frames first, and then the close-ups."""

    def __init__(self, frames: list[LabelledFrame], close_ups: int) -> None:
        self._projections = [upright_projection(frame.homography)[0] for frame in frames]
        self._close_ups = close_ups
        # A match with many frames is still one stadium.
        counts = Counter(frame.match for frame in frames)
        weights = np.array([counts[frame.match] ** -0.5 for frame in frames])
        self._chances = weights / weights.sum()

    def make(self, random: np.random.Generator) -> dict[str, np.ndarray]:
        half = STANDARD_HALF_SIZE
        draw, picture, reframing = random.uniform(), NO_PICTURE, np.eye(3)
        is_real, is_close_up = draw < REAL_SHARE, draw > 1 - CLOSE_UP_SHARE
        mirror = random.choice([-1, 1])
        if is_real or is_close_up:
            reframing = np.diag([mirror, 1, 1]) @ _reframing(random)
        if is_real:
            picture = random.choice(len(self._chances), p=self._chances)
            projection = reframing @ self._projections[picture] @ np.diag([mirror, 1, 1, 1])
        else:
            if random.uniform() < 0.6:
                half = np.clip(half + random.normal((-1, -0.4), (2, 1.3)), (46, 29), (56, 38))
            projection = _rendered_camera(random, half)
        if is_close_up:
            picture = len(self._chances) + int(random.integers(self._close_ups))
        count = int(random.integers(0, 6) if is_real else random.integers(3, PEOPLE + 1))
        people = _people(random, projection, half, count)
        is_close_up |= people[:, 2].max() > CLOSE_UP_HEIGHT * 2 * HALF_HEIGHT and not is_real
        drawing = {"picture": np.array(picture), "to_picture": np.linalg.inv(reframing), "people": people}
        return describe(projection, half, is_close_up) | drawing
