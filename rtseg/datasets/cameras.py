"""A clip's labelled camera."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rtseg.camera.pitch import PitchSize, parse_size
from rtseg.core.errors import UsageError
from rtseg.core.homography import facing_forward
from rtseg.datasets.clips import LabelledClip
from rtseg.datasets.labelled import finite
from rtseg.datasets.text import read_json


@dataclass(frozen=True)
class LabelledCamera:
    path: Path
    pitch: PitchSize
    homographies: list[np.ndarray | None]  # by frame, from pitch metres to pixels; None where there is no label


def _homography(listed: object) -> np.ndarray | None:
    if listed is None:
        return None
    matrix = finite(listed)
    if matrix.shape != (3, 3) or np.linalg.matrix_rank(matrix) < 3:
        raise ValueError("a homography must be null, or 3x3 with an inverse")
    return facing_forward(matrix)


def read_camera(path: Path) -> LabelledCamera:
    labels = read_json(path)
    try:
        return LabelledCamera(path, parse_size(labels["pitch_m"]), list(map(_homography, labels["homographies"])))
    except (KeyError, TypeError):
        raise UsageError(f"{path}: must be an object with pitch_m and a list of homographies") from None
    except (ValueError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from None


def find_camera(clip: LabelledClip, folder: Path | None) -> LabelledCamera | None:
    """`NAME.json` in the folder, or else `NAME.cameras.json` beside the video."""
    paths = [folder / f"{clip.name}.json"] if folder else []
    return next((read_camera(p) for p in (*paths, clip.video.with_suffix(".cameras.json")) if p.is_file()), None)
