"""A pinhole camera over a pitch, as one vector of parameters so that they can be fitted together.

It projects to lens coordinates: from the picture's centre, in units of half its longer side.
"""

import numpy as np

from rtseg.core.jit import kernel

# Angles are in radians, and the rest of those after BEND in metres. BEND is barrel distortion.
PAN, TILT, ROLL, LOG_FOCAL, BEND, X, Y, Z, HALF_LENGTH, HALF_WIDTH = range(10)
PARAMETERS = 10
POSITION, HALF_SIZE = slice(X, Z + 1), slice(HALF_LENGTH, HALF_WIDTH + 1)
AIM, STATION = slice(PAN, X), slice(X, PARAMETERS)  # what changes from frame to frame, and what does not
PIXEL = 2 / 960  # errors are stated in pixels of a picture 960 wide, whatever its real size
MIN_DEPTH_M = 0.5


@kernel
def rotation(pan: float, tilt: float, roll: float) -> np.ndarray:
    """Rows: the picture's right, its down, and ahead, on the pitch's axes. With no pan, ahead is towards -y."""
    right = (np.cos(pan), np.sin(pan), 0.0)
    down = (-right[1] * np.sin(tilt), right[0] * np.sin(tilt), np.cos(tilt))
    ahead = (right[1] * np.cos(tilt), -right[0] * np.cos(tilt), np.sin(tilt))
    rows = np.empty((3, 3))
    for axis in range(3):
        rows[0, axis] = right[axis] * np.cos(roll) + down[axis] * np.sin(roll)
        rows[1, axis] = down[axis] * np.cos(roll) - right[axis] * np.sin(roll)
        rows[2, axis] = ahead[axis]
    return rows


@kernel
def before_camera(camera: np.ndarray, turn: np.ndarray, x: float, y: float) -> tuple[float, float, float]:
    """A point of the ground in metres right of, below and ahead of the camera, whose `rotation` is `turn`."""
    dx, dy, dz = x - camera[X], y - camera[Y], -camera[Z]
    return (
        turn[0, 0] * dx + turn[0, 1] * dy + turn[0, 2] * dz,
        turn[1, 0] * dx + turn[1, 1] * dy + turn[1, 2] * dz,
        turn[2, 0] * dx + turn[2, 1] * dy + turn[2, 2] * dz,
    )


@kernel
def unbending(bend: float, u: float, v: float) -> float:
    """What the lens multiplies a point by. Bounded, so that points far outside the picture stay outside it."""
    return 1 / np.sqrt(1 + bend * min(u * u + v * v, 3.0))


@kernel
def project(camera: np.ndarray, turn: np.ndarray, focal: float, x: float, y: float) -> tuple[float, float]:
    """Where a point of the ground appears. One behind the camera appears far outside the picture."""
    right, down, ahead = before_camera(camera, turn, x, y)
    if ahead < MIN_DEPTH_M:
        return 1e3, 1e3
    u, v = focal * right / ahead, focal * down / ahead
    factor = unbending(camera[BEND], u, v)
    return u * factor, v * factor


@kernel
def project_all(camera: np.ndarray, places: np.ndarray) -> np.ndarray:
    turn, focal = rotation(camera[PAN], camera[TILT], camera[ROLL]), np.exp(camera[LOG_FOCAL])
    seen = np.empty_like(places)
    for index in range(len(places)):
        seen[index, 0], seen[index, 1] = project(camera, turn, focal, places[index, 0], places[index, 1])
    return seen


@kernel
def ground_in_view(camera: np.ndarray, extent: tuple[float, float], across: int, margin_m: float) -> np.ndarray:
    """(points, 2, 2): of a square grid over the picture, those on the pitch; each on the ground, then in the picture.

    `extent` is the picture's half width and half height.
    """
    turn, focal = rotation(camera[PAN], camera[TILT], camera[ROLL]), np.exp(camera[LOG_FOCAL])
    pairs, count = np.empty((across * across, 2, 2)), 0
    for cell in range(across * across):
        u, v = (
            extent[0] * ((cell % across + 0.5) * 2 / across - 1),
            extent[1] * ((cell // across + 0.5) * 2 / across - 1),
        )
        scale = unbending(-camera[BEND], u, v) / focal
        drop = (turn[0, 2] * u + turn[1, 2] * v) * scale + turn[2, 2]
        if drop < 1e-3:
            continue
        x = camera[X] - camera[Z] / drop * ((turn[0, 0] * u + turn[1, 0] * v) * scale + turn[2, 0])
        y = camera[Y] - camera[Z] / drop * ((turn[0, 1] * u + turn[1, 1] * v) * scale + turn[2, 1])
        if abs(x) < camera[HALF_LENGTH] + margin_m and abs(y) < camera[HALF_WIDTH] + margin_m:
            pairs[count, 0, 0], pairs[count, 0, 1], pairs[count, 1, 0], pairs[count, 1, 1] = x, y, u, v
            count += 1
    return pairs[:count]


@kernel
def projection(camera: np.ndarray) -> np.ndarray:
    """(3, 4), from x, y and z, without the lens's bend."""
    turn, matrix = rotation(camera[PAN], camera[TILT], camera[ROLL]), np.zeros((3, 4))
    for row in range(3):
        for axis in range(3):
            matrix[row, axis] = turn[row, axis] * (np.exp(camera[LOG_FOCAL]) if row < 2 else 1.0)
            matrix[row, 3] -= matrix[row, axis] * camera[X + axis]
    return matrix


def upright_projection(homography: np.ndarray) -> tuple[np.ndarray, float]:
    """The (3, 4) camera that has this homography on the ground and is most nearly a true one, and its focal length."""
    focals = np.geomspace(0.6, 30, 100)
    axes = homography[None, :, :2] / np.stack([focals, focals, np.ones_like(focals)], 1)[..., None]
    lengths = np.linalg.svd(axes, compute_uv=False)
    best = np.argmin(lengths[:, 0] / lengths[:, 1])
    down = np.cross(*axes[best].T) / lengths[best].mean() * (focals[best], focals[best], 1)
    return np.insert(homography, 2, down, 1) / lengths[best].mean(), float(focals[best])


def from_homography(homography: np.ndarray, size: tuple[float, float]) -> np.ndarray:
    """A camera from which a fit can start."""
    matrix, focal = upright_projection(homography)
    position = -np.linalg.solve(matrix[:, :3], matrix[:, 3])
    ahead = np.linalg.solve(matrix[:, :3], (0, 0, 1))
    pan, tilt = np.arctan2(ahead[0], -ahead[1]), np.arctan2(ahead[2], np.hypot(*ahead[:2]))
    return np.array([pan, tilt, 0, np.log(focal), 0, *position, size[0] / 2, size[1] / 2])


def turned_round(camera: np.ndarray) -> np.ndarray:
    """The camera that sees the same picture from the opposite side of the pitch."""
    turned = camera.copy()
    turned[PAN] += np.pi
    turned[X : Y + 1] *= -1
    return turned
