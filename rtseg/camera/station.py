"""Pools what many frames say of where a camera stands, and of the pitch's size."""

import numpy as np

from rtseg.camera.fitting import Belief, solve
from rtseg.camera.pinhole import (
    AIM,
    BEND,
    HALF_SIZE,
    HALF_WIDTH,
    LOG_FOCAL,
    PAN,
    PARAMETERS,
    ROLL,
    STATION,
    TILT,
    X,
    Y,
    Z,
)
from rtseg.camera.pitch import STANDARD_SIZE, PitchSize

ROLL_DEVIATION, BEND_DEVIATION = 0.012, 0.01
UNKNOWN_DEVIATION = 1e3
HALF_SIZE_DEVIATIONS_M, GIVEN_SIZE_DEVIATION_M = (1.0, 0.5), 1e-3
MAIN_OFFSET_DEVIATION_M = 3.0  # the main camera stands level with the halfway line
MAX_MAIN_OFFSET_M, MIN_HEIGHT_M, MIN_HANGING_HEIGHT_M = 15.0, 4.0, 15.0
# Frames that differ by less than this in pan, tilt and log focal length show the same lines, with the same errors.
VIEW_STEPS = (0.07, 0.04, 0.25)
VIEW_SHARE = 0.3  # of an independent measurement, as even different views share lines
NEWEST_SHARE = 0.1  # of what is remembered of a view


def stands_like_main(camera: np.ndarray) -> bool:
    return abs(camera[X]) < MAX_MAIN_OFFSET_M and camera[Y] > camera[HALF_WIDTH] and -camera[Z] > MIN_HEIGHT_M


def is_mounted(camera: np.ndarray) -> bool:
    """Whether a camera can stand or hang there. A phone on a small pitch fits a full one from low over the grass."""
    is_over_pitch = (np.abs(camera[X : Y + 1]) < camera[HALF_SIZE]).all()
    return bool(-camera[Z] > (MIN_HANGING_HEIGHT_M if is_over_pitch else MIN_HEIGHT_M))


def any_camera(size: PitchSize | None, likely_size: PitchSize = STANDARD_SIZE, is_main: bool = False) -> Belief:
    """What is expected before a picture is seen. `size` is the pitch's, if it is known."""
    mean, deviations = np.zeros(PARAMETERS), np.full(PARAMETERS, UNKNOWN_DEVIATION)
    deviations[ROLL], deviations[BEND] = ROLL_DEVIATION, BEND_DEVIATION
    mean[HALF_SIZE] = np.divide(size or likely_size, 2)
    deviations[HALF_SIZE] = GIVEN_SIZE_DEVIATION_M if size else HALF_SIZE_DEVIATIONS_M
    if is_main:
        deviations[X] = MAIN_OFFSET_DEVIATION_M
    return Belief.around(mean, deviations)


class Station:
    """One camera on its tripod. Each view counts once, so that a long still shot makes it no surer."""

    def __init__(self, prior: Belief) -> None:
        self._prior = self.belief = prior
        self.has_seen_an_end = False  # until then, the lines there may be metres from where they are expected
        self._views: dict[tuple[int, ...], Belief] = {}

    def learn(self, camera: np.ndarray, seen: Belief, is_sighting: bool = False) -> None:
        """`seen` is what one frame says by itself. A sighting is kept apart, as it knows lines too faint to follow."""
        information, weighted_mean = seen.plus(self._prior)
        # Whatever the aim, which the next frame does not share.
        through_aim = solve(information[AIM, AIM], information[AIM, STATION]).T
        said = Belief(np.zeros_like(information), np.zeros_like(weighted_mean))
        said.information[STATION, STATION] = (
            seen.information[STATION, STATION] - through_aim @ information[AIM, STATION]
        )
        said.weighted_mean[STATION] = seen.weighted_mean[STATION] - through_aim @ weighted_mean[AIM]
        view = tuple(round(camera[each] / step) for each, step in zip((PAN, TILT, LOG_FOCAL), VIEW_STEPS, strict=True))
        view = (*view, is_sighting)
        if before := self._views.get(view):
            change = Belief(*(NEWEST_SHARE * (VIEW_SHARE * new - old) for new, old in zip(said, before, strict=True)))
            self._views[view] = before.plus(change)
        else:
            self._views[view] = change = Belief(*(VIEW_SHARE * part for part in said))
        self.belief = self.belief.plus(change)

    @property
    def mean(self) -> np.ndarray:
        return np.linalg.solve(*self.belief)
