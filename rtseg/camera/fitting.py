"""Fits a camera to points and lines seen in a picture, by robust Gauss-Newton steps."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from rtseg.camera import pinhole
from rtseg.camera.pinhole import (
    BEND,
    HALF_LENGTH,
    HALF_WIDTH,
    LOG_FOCAL,
    PAN,
    PARAMETERS,
    POSITION,
    ROLL,
    TILT,
    X,
    Y,
    Z,
)
from rtseg.core.jit import kernel

# A point of the pitch should appear at `seen`, as measured along one direction of the picture.
CONSTRAINT = np.dtype(
    [
        ("offset", float, 2),  # with `per_half_size`, as in `pitch.MARKING_POINT`
        ("per_half_size", float, 2),
        ("seen", float, 2),  # in lens coordinates
        ("normal", float, 2),  # that direction, divided by the measurement's standard deviation
        ("share", float),  # of an independent measurement: neighbours err together
    ]
)
NO_CONSTRAINTS = np.zeros(0, CONSTRAINT)
OUTLIER_DEVIATIONS = 2.0
MAX_BEND = 0.3
BEHIND_CAMERA = 1e3  # the error of a point there
LINEAR_MOVE_SHARE, MAX_MOVE_SHARE = 0.01, 0.2  # of the camera's distance from the centre spot, in one step
# Keeps a step finite along whatever the picture leaves undecided, as a standard deviation of each parameter.
_STEP_INFORMATION = np.diag(np.array([0.3, 0.3, 0.3, 0.5, 0.3, 30, 30, 15, 10, 10]) ** -2.0)


class Belief(NamedTuple):
    """A Gaussian over a camera's parameters, in the form in which independent ones add up."""

    information: np.ndarray
    weighted_mean: np.ndarray  # the information times the mean

    @classmethod
    def around(cls, mean: np.ndarray, deviations: np.ndarray) -> "Belief":
        return cls(np.diag(deviations**-2.0), mean * deviations**-2.0)

    def plus(self, other: "Belief") -> "Belief":
        return Belief(self.information + other.information, self.weighted_mean + other.weighted_mean)


@kernel
def _linearise(camera: np.ndarray, constraints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each constraint's error in standard deviations, and its derivative by each parameter."""
    turn, focal = pinhole.rotation(camera[PAN], camera[TILT], camera[ROLL]), np.exp(camera[LOG_FOCAL])
    errors, slopes = np.full(len(constraints), BEHIND_CAMERA), np.zeros((len(constraints), PARAMETERS))
    roll_cos, roll_sin, bend = np.cos(camera[ROLL]), np.sin(camera[ROLL]), camera[BEND]
    for index in range(len(constraints)):
        each, slope = constraints[index], slopes[index]
        x = each.offset[0] + each.per_half_size[0] * camera[HALF_LENGTH]
        y = each.offset[1] + each.per_half_size[1] * camera[HALF_WIDTH]
        right, down, ahead = pinhole.before_camera(camera, turn, x, y)
        if ahead < pinhole.MIN_DEPTH_M:
            continue
        u, v = focal * right / ahead, focal * down / ahead
        factor, along = pinhole.unbending(bend, u, v), each.normal[0] * u + each.normal[1] * v
        errors[index] = factor * along - each.normal[0] * each.seen[0] - each.normal[1] * each.seen[1]
        slope[BEND] = -0.5 * factor**3 * along * (u * u + v * v)
        by_u = factor * each.normal[0] - bend * factor**3 * along * u
        by_v = factor * each.normal[1] - bend * factor**3 * along * v
        slope[LOG_FOCAL] = by_u * u + by_v * v
        by_right, by_down, by_ahead = by_u * focal / ahead, by_v * focal / ahead, -slope[LOG_FOCAL] / ahead
        for axis in range(3):
            slope[X + axis] = -(by_right * turn[0, axis] + by_down * turn[1, axis] + by_ahead * turn[2, axis])
        slope[HALF_LENGTH], slope[HALF_WIDTH] = -slope[X] * each.per_half_size[0], -slope[Y] * each.per_half_size[1]
        slope[PAN] = slope[Y] * (x - camera[X]) - slope[X] * (y - camera[Y])
        slope[ROLL] = by_right * down - by_down * right
        level_down = right * roll_sin + down * roll_cos
        slope[TILT] = by_ahead * level_down - ahead * (by_right * roll_sin + by_down * roll_cos)
    return errors, slopes


@kernel
def _normal_equations(camera: np.ndarray, constraints: np.ndarray, leniency: float) -> tuple[np.ndarray, np.ndarray]:
    errors, slopes = _linearise(camera, constraints)
    information, weighted_mean = np.zeros((PARAMETERS, PARAMETERS)), np.zeros(PARAMETERS)
    for index in range(len(errors)):
        # Cauchy's loss, or with leniency the absolute error's: that reaches far, yet a few strays cannot drag it.
        squared = (errors[index] / OUTLIER_DEVIATIONS) ** 2
        weight = constraints[index].share / np.sqrt((1 + squared) * (1 + squared / leniency**2))
        wanted = -errors[index]
        for row in range(PARAMETERS):
            wanted += slopes[index, row] * camera[row]
        for row in range(PARAMETERS):
            weighted_mean[row] += weight * slopes[index, row] * wanted
            for column in range(PARAMETERS):
                information[row, column] += weight * slopes[index, row] * slopes[index, column]
    return information, weighted_mean


def solve(information: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """As `np.linalg.solve`, which takes longer to check its arguments than to solve."""
    is_solved, solution = cv2.solve(information, wanted.reshape(len(wanted), -1))
    if not is_solved:
        raise np.linalg.LinAlgError("the equations leave something undecided")
    return solution.reshape(wanted.shape)


def evidence(camera: np.ndarray, constraints: np.ndarray, leniency: float = 1.0) -> Belief:
    """What the constraints say of cameras near this one."""
    return Belief(*_normal_equations(camera, constraints, leniency))


def deviations(camera: np.ndarray, constraints: np.ndarray) -> np.ndarray:
    """How many standard deviations each constraint is from being met."""
    return np.abs(_linearise(camera, constraints)[0])


def _moved(camera: np.ndarray, step: np.ndarray, constraints: np.ndarray) -> np.ndarray:
    """A step that carries the camera far also spoils its aim, as the derivatives cannot foresee. This aims it again."""
    errors, slopes = _linearise(camera, constraints)
    foreseen, camera = errors + slopes @ step, camera + step
    errors, slopes = _linearise(camera, constraints)
    slopes = slopes[:, :BEND] * (np.abs(foreseen) < BEHIND_CAMERA)[:, None]
    camera[:BEND] += solve(slopes.T @ slopes + _STEP_INFORMATION[:BEND, :BEND], slopes.T @ (foreseen - errors))
    return camera


def fit(camera: np.ndarray, constraints: np.ndarray, prior: Belief, leniencies: tuple[float, ...]) -> np.ndarray:
    """One step for each leniency, which is how many times further off than usual a constraint may lie."""
    for leniency in leniencies:
        information, weighted_mean = prior.plus(evidence(camera, constraints, leniency))
        step = solve(information + _STEP_INFORMATION, weighted_mean - information @ camera)
        moved_share = cv2.norm(step[POSITION], cv2.NORM_INF) / max(cv2.norm(camera[POSITION], cv2.NORM_INF), 1)
        if moved_share < LINEAR_MOVE_SHARE:
            camera = camera + step
        else:
            camera = _moved(camera, step * min(1, MAX_MOVE_SHARE / moved_share), constraints)
        camera[BEND], camera[Z] = min(max(camera[BEND], -MAX_BEND), MAX_BEND), min(camera[Z], -0.5)
        camera[LOG_FOCAL] = min(max(camera[LOG_FOCAL], -1), 4)
    if not math.isfinite(sum(camera.tolist())):  # the kernels would read outside the picture
        raise np.linalg.LinAlgError("the fit diverged")
    return camera


def point_constraints(places: np.ndarray, seen: np.ndarray, normals: np.ndarray, share: float) -> np.ndarray:
    """Two for each point. `normals` is (2, 2) or (points, 2, 2), with a row for each of the two."""
    constraints = np.zeros((len(places), 2), CONSTRAINT)
    constraints["offset"], constraints["seen"] = places[:, None], seen[:, None]
    constraints["normal"], constraints["share"] = normals, share
    return constraints.ravel()


def joined(*constraints: np.ndarray) -> np.ndarray:
    """As `np.concatenate`, which takes longer to compare the fields than the fit takes."""
    return np.concatenate([each.view(np.uint8) for each in constraints]).view(CONSTRAINT)


def ground_error_m(camera: np.ndarray, belief: Belief, in_view: np.ndarray) -> float:
    """How far off, on average, the belief leaves the points of `pinhole.ground_in_view`, given the pitch's size."""
    _, slopes = _linearise(camera, point_constraints(in_view[:, 0], in_view[:, 1], np.eye(2), 1))
    slopes = slopes.reshape(-1, 2, PARAMETERS)[..., :HALF_LENGTH]
    # Moving the camera over the ground moves what it sees by as much, which turns the picture's units into metres.
    in_metres = np.linalg.solve(slopes[..., X : Y + 1], slopes).reshape(-1, HALF_LENGTH)
    covariance = np.linalg.inv((belief.information + _STEP_INFORMATION)[:HALF_LENGTH, :HALF_LENGTH])
    return float(np.sqrt(((in_metres @ covariance) * in_metres).reshape(len(in_view), -1).sum(1)).mean())
