"""Draws scenery that the sets have too little of: goal frames, sky and lettering."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from rtseg.training.soccer.paste import blend, somewhere_on_grass
from rtseg.training.soccer.sample import AUDIENCE, BACKGROUND, GOAL_BAR, GROUND, Sample, maybe, surely

_FRACTION_BITS = 4


def _lay_behind_people(crop: Sample, coverage: np.ndarray, colour: np.ndarray, classes: int) -> None:
    alpha = (coverage * surely(crop.allowed, BACKGROUND) / np.float32(255))[..., None]
    blend(crop, np.dstack([alpha * colour.astype(np.float32), alpha]), 0, 0, classes)


def _lines(shape: tuple[int, ...], lines: list[np.ndarray], width: float) -> np.ndarray:
    """Drawn at twice the size, so that widths below two pixels differ."""
    coverage = np.zeros((2 * shape[0], 2 * shape[1]), np.uint8)
    fixed = [(line * 2 * 2**_FRACTION_BITS).astype(np.int32) for line in lines]
    cv2.polylines(coverage, fixed, False, 255, max(1, round(2 * width)), cv2.LINE_8, _FRACTION_BITS)
    return cv2.resize(coverage, shape[::-1])


def draw_goal(crop: Sample, person_height: float, rng: Generator) -> None:
    """Seen from any side, against the far edge of the grass. Only the frame is labelled, not the net."""
    feet = [foot for _ in range(6) if (foot := somewhere_on_grass(crop, rng)) is not None]
    if not feet:
        return
    height, turn = 1.35 * person_height * rng.uniform(0.85, 1.15), rng.uniform(0.15, 1.45)
    side = rng.choice([-1, 1])
    along = 3 * height * np.array([side * np.cos(turn), np.sin(turn) * rng.uniform(0.12, 0.35)])
    back, up = 0.7 * height * np.array([side * np.sin(turn), -0.2 * np.cos(turn)]), np.array([0, -height])
    far = min(feet, key=lambda foot: foot[1])
    frame = np.array([far, far + up, far + along + up * 1.05, far + along])
    net = [
        np.array([frame[1] + share * along, frame[1] + share * along + back, far + share * along + back])
        for share in np.linspace(0, 1, 36)
    ]
    net += [frame[[0, 0, 3, 3]] + [0 * back, back, back, 0 * back] + share * up for share in np.linspace(0, 1, 12)]
    white = rng.uniform(185, 255) * rng.uniform(0.93, 1, 3)
    _lay_behind_people(crop, _lines(crop.allowed.shape, net, height / 120) * rng.uniform(0.15, 0.6), white, 0)
    posts = cv2.GaussianBlur(_lines(crop.allowed.shape, [frame], max(1.5, height / 22)), (0, 0), 0.6)
    _lay_behind_people(crop, posts, white, GOAL_BAR)


def draw_sky(crop: Sample, rng: Generator) -> None:
    """Amateur pitches have pale sky where a stadium has stands. It is not a goal, however white."""
    skyline = cv2.resize(rng.uniform(0, len(crop.image), (1, rng.integers(2, 40))), (crop.image.shape[1], 1))
    sky = (np.arange(len(crop.image))[:, None] < skyline) & maybe(crop.allowed, AUDIENCE) & ~maybe(crop.allowed, GROUND)
    colour = rng.uniform(200, 255) - np.array([90, 40, 0]) * rng.random() ** 2
    _lay_behind_people(crop, cv2.blur(sky * np.uint8(255), (3, 3)), colour, AUDIENCE)


def draw_lettering(crop: Sample, rng: Generator) -> None:
    """Dots and round letters pass for the ball, and tall ones for people."""
    coverage = np.zeros(crop.allowed.shape, np.uint8)
    text = "".join(rng.choice(list(string.ascii_letters + string.digits + "oO0i.: "), rng.integers(2, 12)))
    corner = rng.uniform(0, coverage.shape[::-1]).astype(int).tolist()
    cv2.putText(
        coverage, text, corner, (255,), cv2.FontFace("sans"), int(rng.uniform(3, 7) ** 2), int(rng.integers(400, 900))
    )
    if rng.random() < 0.3:
        coverage = np.rot90(coverage[: min(coverage.shape), : min(coverage.shape)])
        coverage = np.pad(coverage, [(0, side - len(coverage)) for side in crop.allowed.shape])
    _lay_behind_people(crop, coverage, np.full(3, 245) if rng.random() < 0.7 else rng.uniform(0, 255, 3), 0)
