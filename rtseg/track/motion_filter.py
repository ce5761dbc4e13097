"""A Kalman filter for each track's box, with the camera's motion removed, and its place on the pitch."""

import math

import numpy as np

from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.homography import FAR, transform_point
from rtseg.core.jit import kernel
from rtseg.track.association import CENTRE_NOISE, noise_factor

MOTION = np.dtype(
    [
        ("velocity", np.float32, 2),  # input pixels a second, over the pitch
        # The filter's, for the centre, in body heights and seconds. Both axes share them.
        ("position_variance", np.float32),
        ("covariance", np.float32),
        ("velocity_variance", np.float32),
        ("is_placed", np.bool_),  # the pitch was known at its last sighting, so the next two fields hold
        ("place", np.float32, 2),  # metres. It stays true out of view, and whatever the camera does.
        ("pace", np.float32, 2),  # metres a second
    ]
)

POSITION_DRIFT, ACCELERATION = 0.01, 0.8  # the variance that the position and the velocity gain each second
FIRST_VELOCITY_VARIANCE = 2.0
MISSED_DRAG = 0.8  # a second
MIN_BOX_GAIN = 0.55  # a box follows its detection at least this closely, or it would lag behind a turn
NO_PITCH = np.zeros((3, 3))  # a homography that places nobody


@kernel
def move_on(tracks: np.ndarray, camera: np.ndarray, zoom: float, elapsed_s: float) -> None:
    """`camera` is the (2, 3) motion of the picture."""
    for track in tracks:
        box, kept = track["box"], math.exp(-elapsed_s * MISSED_DRAG) if track["missed_s"] else 1.0
        x, y = (box[X0] + box[X1]) / 2, (box[Y0] + box[Y1]) / 2
        for axis in range(2):
            track["velocity"][axis] *= zoom * kept
            centre = camera[axis, 0] * x + camera[axis, 1] * y + camera[axis, 2] + track["velocity"][axis] * elapsed_s
            half = (box[axis + 2] - box[axis]) * zoom / 2
            box[axis], box[axis + 2] = centre - half, centre + half
            track["pace"][axis] *= kept
            track["place"][axis] += track["pace"][axis] * elapsed_s
        gained = track["velocity_variance"] * elapsed_s
        track["position_variance"] += (2 * track["covariance"] + gained + POSITION_DRIFT) * elapsed_s
        track["covariance"] += gained
        track["velocity_variance"] += ACCELERATION * elapsed_s


@kernel
def correct(tracks: np.ndarray, rows: np.ndarray, people: np.ndarray) -> None:
    """Draw the tracks in these rows towards their detections."""
    for index in range(len(rows)):
        track, person = tracks[rows[index]], people[index]
        box, seen = track["box"], person["box"]
        total_variance = track["position_variance"] + CENTRE_NOISE**2 * noise_factor(person["visibility"])
        gain, velocity_gain = track["position_variance"] / total_variance, track["covariance"] / total_variance
        for axis in range(2):
            track["velocity"][axis] += velocity_gain * (seen[axis] + seen[axis + 2] - box[axis] - box[axis + 2]) / 2
        for side in range(4):
            box[side] += max(gain, MIN_BOX_GAIN) * (seen[side] - box[side])
        track["velocity_variance"] -= track["covariance"] * velocity_gain
        track["position_variance"] *= 1 - gain
        track["covariance"] *= 1 - gain


@kernel
def place(tracks: np.ndarray, to_pitch: np.ndarray) -> None:
    """Put those seen in this frame on the pitch. `to_pitch` takes input pixels to metres."""
    for track in tracks:
        if track["unseen_s"]:
            continue
        box, velocity = track["box"], track["velocity"]
        x, y, x_by_u, x_by_v, y_by_u, y_by_v = transform_point(to_pitch, (box[X0] + box[X1]) / 2, np.float64(box[Y1]))
        track["is_placed"] = x != FAR
        if track["is_placed"]:
            track["place"][0], track["place"][1] = x, y
            track["pace"][0] = x_by_u * velocity[0] + x_by_v * velocity[1]
            track["pace"][1] = y_by_u * velocity[0] + y_by_v * velocity[1]
