"""Points that a user has matched between the pitch and the first frame, and the camera that they give."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from rtseg.camera.pitch import LENGTHS_M, WIDTHS_M
from rtseg.core.errors import UsageError
from rtseg.core.homography import transform

Landmarks = tuple[tuple[float, ...], ...]  # each is pitch x and y in metres, then x and y in displayed pixels
MAX_FILE_BYTES, MAX_LANDMARKS = 100_000, 500
BEYOND_LINES_M = 15  # a landmark may be a board or a post beside the pitch
MAX_MISFIT = 0.05  # of the landmarks' spread in the picture
MIN_FLATNESS = 1e-3  # a ratio of singular values, below which the points leave the camera undecided
_FORM = "a JSON list of four or more [pitch_x, pitch_y, pixel_x, pixel_y]"


def _is_decided(points: np.ndarray) -> bool:
    """Whether some four of them have no three in a row: then only the identity leaves them all in place."""
    x, y = ((points - points.mean(0)) / max(points.std(0).max(), 1e-9)).T
    lifted, nothing = np.column_stack([x, y, np.ones_like(x)]), np.zeros((len(x), 3))
    equations = np.block([[lifted, nothing, -x[:, None] * lifted], [nothing, lifted, -y[:, None] * lifted]])
    strengths = np.linalg.svd(equations, compute_uv=False)
    return bool(strengths[7] > MIN_FLATNESS * strengths[0])


def homography_of(landmarks: Landmarks) -> np.ndarray:
    """From metres to displayed pixels. Raises ValueError if no camera could see them so."""
    metres, pixels = np.hsplit(np.array(landmarks), 2)
    if not (_is_decided(metres) and _is_decided(pixels)):
        raise ValueError("it needs four points of which no three lie in a row")
    homography, _ = cv2.findHomography(metres.copy(), pixels.copy())
    if homography is not None:
        homography *= np.sign(homography[2] @ (*metres.mean(0), 1))
    if (
        homography is None
        or not (np.abs(transform(homography, metres) - pixels) <= MAX_MISFIT * np.ptp(pixels, axis=0).max()).all()
    ):
        raise ValueError("no camera sees the points like that; look for two that are swapped, or a wrong sign")
    if np.linalg.det(homography) < 0:
        raise ValueError("the points are mirrored; x runs to the main camera's right, and y towards it")
    return homography


def _checked(rows: object) -> Landmarks:
    try:
        table = np.array(rows, float)
    except (ValueError, TypeError, OverflowError):
        raise ValueError(f"it must be {_FORM}") from None
    if table.ndim != 2 or table.shape[1] != 4 or len(table) < 4 or not (np.abs(table) < 1e6).all():
        raise ValueError(f"it must be {_FORM}")
    if len(table) > MAX_LANDMARKS:
        raise ValueError(f"it may list {MAX_LANDMARKS} points at most")
    landmarks = tuple(map(tuple, table.tolist()))
    homography_of(landmarks)
    return landmarks


def read_landmarks(
    given: str | os.PathLike[str] | Sequence[Sequence[float]], size: tuple[float, float] | None
) -> Landmarks:
    """From a JSON file, or from the list itself. `size` is the pitch's, if it is known."""
    name = os.fspath(given) if isinstance(given, str | os.PathLike) else None
    try:
        if name is not None:
            with Path(name).open("rb") as file:
                text = file.read(MAX_FILE_BYTES + 1)
            if len(text) > MAX_FILE_BYTES:
                raise ValueError(f"it is too large to be {_FORM}")
            given = json.loads(text)
        landmarks = _checked(given)
    except OSError as error:
        raise UsageError(f"{name}: cannot be read ({error.strerror})") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        raise UsageError(f"{name}: not JSON; it must be {_FORM}") from None
    except ValueError as error:
        raise UsageError(f"{name or 'landmarks'}: {error}") from None
    reach = np.divide(size or (LENGTHS_M[1], WIDTHS_M[1]), 2) + BEYOND_LINES_M
    for x, y, *_ in landmarks:
        if abs(x) > reach[0] or abs(y) > reach[1]:
            advice = "each landmark begins with its metres from the centre spot"
            raise UsageError(f"{name or 'landmarks'}: ({x:g}, {y:g}) is far off the pitch; {advice}")
    return landmarks


def check_inside(landmarks: Landmarks, frame_size: tuple[int, int]) -> None:
    """A corner just out of view can be guessed, but one far outside was marked on a picture of another size."""
    for *_, x, y in landmarks:
        if (np.abs(np.divide((x, y), frame_size) - 0.5) > 0.6).any():
            raise UsageError(
                "the landmark at pixel ({:g}, {:g}) lies outside the {}x{} frame".format(x, y, *frame_size)
            )
