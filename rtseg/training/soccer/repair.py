"""Derives what a set leaves out, and withdraws the labels that its pictures contradict."""

import cv2
import numpy as np

from rtseg.datasets.labelled import area_of
from rtseg.training.soccer.sample import (
    ADVERTISEMENT,
    ANYTHING,
    AUDIENCE,
    BACKGROUND,
    BALL,
    CLASS_SET,
    GOAL_BAR,
    GROUND,
    PERSON,
    Sample,
    around,
    maybe,
    surely,
)


def morph(mask: np.ndarray, operation: int, width: int, height: int | None = None) -> np.ndarray:
    kernel = np.ones(((height or width) | 1, width | 1), np.uint8)
    return cv2.morphologyEx(mask.astype(np.uint8), operation, kernel) > 0


def blobs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The map of blob numbers from 1, and each blob's x0, y0, x1, y1 and area."""
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    stats = stats[1:].astype(np.float32)
    stats[:, 2:4] += stats[:, :2]
    return numbers, stats


def find_pitch(image: np.ndarray, allowed: np.ndarray) -> None:
    """Narrow unlabelled background: the great sheet of grass is ground, and what is far from it is not."""
    height, width = allowed.shape
    small = cv2.resize(image, (480, 480 * height // width), interpolation=cv2.INTER_AREA)
    hue, saturation, _ = cv2.split(cv2.cvtColor(small, cv2.COLOR_RGB2HSV))
    green = (hue > 28) & (hue < 80) & (saturation > 40)
    if green.mean() < 0.15:
        return
    green &= (np.abs(hue - np.median(hue[green])) < 9) & (saturation > 0.55 * np.median(saturation[green]))
    numbers, stats = blobs(morph(green, cv2.MORPH_OPEN, 5))
    sheets = np.isin(numbers, 1 + np.flatnonzero(stats[:, 4] > 0.02 * green.size))
    if not sheets.any():
        return
    near = morph(sheets, cv2.MORPH_DILATE, 13)
    grass = morph(sheets | (morph(green, cv2.MORPH_OPEN, 3) & near), cv2.MORPH_CLOSE, 5)
    hull = np.zeros(green.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(np.argwhere(grass)[:, ::-1]), 1)
    # Grass may show through a net or lie in deep shade, so only what is not green is ruled out.
    outside = ~morph(hull, cv2.MORPH_DILATE, 3) & ~morph(green, cv2.MORPH_OPEN, 3)
    verdict = np.full(green.shape, BACKGROUND, CLASS_SET)
    verdict[outside] = AUDIENCE | ADVERTISEMENT | GOAL_BAR
    verdict[morph(grass, cv2.MORPH_ERODE, 3)] = GROUND
    verdict_in_full = cv2.resize(verdict, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    np.copyto(allowed, verdict_in_full, where=allowed == BACKGROUND)
    # White that stands on the grass may be a goal post.
    bright = cv2.morphologyEx(image.min(2), cv2.MORPH_TOPHAT, np.ones((1, width // 100), np.uint8)) > 50
    far_edge = ~morph(np.roll(verdict_in_full == GROUND, height // 12, 0), cv2.MORPH_CLOSE, 31)
    allowed[bright & far_edge & (allowed == GROUND)] = GROUND | GOAL_BAR


def doubt_loose_brushwork(image: np.ndarray, allowed: np.ndarray, ball_is_labelled: bool) -> None:
    """Doubt people painted as field, and grass painted as people."""
    height, width = allowed.shape
    field = allowed == GROUND
    weight = cv2.blur(field.astype(np.float32), (61, 61))[..., None]
    grass = cv2.blur(image * field[..., None].astype(np.float32), (61, 61)) / np.maximum(weight, 1e-3)
    unlike_grass = np.abs(image - grass).max(2) > 28
    # Painted lines are thin, and bodies are not.
    _, stats = blobs(morph(unlike_grass & field, cv2.MORPH_OPEN, 5, 7))
    for box in stats[stats[:, 3] - stats[:, 1] < height / 3]:
        area = allowed[around(box, min(12, 0.6 * (box[3] - box[1])))]
        area[area == GROUND] = GROUND | PERSON
    if not ball_is_labelled:
        numbers, stats = blobs(unlike_grass & field)
        small = 1 + np.flatnonzero((stats[:, 2:4] - stats[:, :2]).max(1) < width / 30)
        allowed[morph(np.isin(numbers, small), cv2.MORPH_DILATE, 5)] |= BALL
    person = surely(allowed, PERSON)
    spill = person & ~morph(unlike_grass, cv2.MORPH_CLOSE, 3) & (weight[..., 0] > 0.3)
    allowed[spill | (morph(person, cv2.MORPH_DILATE, 7) & field & unlike_grass)] |= GROUND | PERSON


def doubt_islands(allowed: np.ndarray) -> None:
    """People are sometimes painted in the colour of the boards or the stands, which do not stand amid the field."""
    numbers, stats = blobs(surely(allowed, AUDIENCE | ADVERTISEMENT))
    for number, box in enumerate(stats, 1):
        area, (width, height) = around(box, 3), box[2:4] - box[:2]
        island = numbers[area] == number
        if width < 1.5 * height < len(allowed) and (allowed[area][~island] == GROUND).mean() > 0.6:
            allowed[area][island] = ANYTHING


def separate_frame_from_net(image: np.ndarray, allowed: np.ndarray) -> None:
    """Where "goal" includes the net, keep only its long, solid, white strokes as the frame."""
    numbers, stats = blobs(allowed == GOAL_BAR)
    for number, box in enumerate(stats, 1):
        area = around(box, 4)
        goal = morph(numbers[area] == number, cv2.MORPH_DILATE, 5) & surely(allowed[area], BACKGROUND)
        whiteness = cv2.blur(image[area].min(2), (2, 2))
        brightest = np.percentile(whiteness[goal], 98)
        white = (goal & (whiteness > 0.7 * brightest)).astype(np.uint8)
        length = max(15, int(0.25 * (box[2:4] - box[:2]).min())) | 1
        strokes = np.zeros_like(white)
        for angle in np.deg2rad(np.arange(0, 180, 4)):
            reach = length // 2 * np.array([np.cos(angle), np.sin(angle)])
            start, end = np.round(length // 2 + np.array([reach, -reach])).astype(int).tolist()
            stroke = cv2.line(np.zeros((length, length), np.uint8), start, end, 1)
            strokes |= cv2.morphologyEx(white, cv2.MORPH_OPEN, stroke)
        frame = morph(strokes, cv2.MORPH_OPEN, 1 + length // 25)
        allowed[area][goal] = BACKGROUND
        behind = goal & ~morph(strokes, cv2.MORPH_DILATE, 5) & (whiteness < 0.55 * brightest)
        allowed[area][behind] = BACKGROUND ^ GOAL_BAR
        if brightest > 130 and frame.sum() < 0.3 * goal.sum():
            allowed[area][frame] = GOAL_BAR


def add_lone_people(sample: Sample, bodies: np.ndarray, is_tight: bool) -> None:
    """Each blob of the mask `bodies` that is shaped like one upright person becomes one. Huddles stay unknown."""
    numbers, stats = blobs(morph(bodies, cv2.MORPH_CLOSE, 3, 5))
    for number, (*corners, pixels) in enumerate(stats, 1):
        box = np.array(corners)
        width, height = box[2:] - box[:2]
        area = area_of(box)
        body = (numbers[area] == number) & bodies[area]
        roles = np.unique(sample.allowed[area][body])
        is_upright = 1.35 * width < height < 5 * width and pixels > 0.25 * width * height
        nearby = maybe(sample.allowed[around(box, 0.15 * height)], PERSON).sum()
        is_alone = nearby < (1.25 if is_tight else 2.0) * pixels
        if is_upright and is_alone and height > len(bodies) / 36 and len(roles) == 1:
            sample.owners[area][body] = sample.add_person(box, roles[0], is_tight)
