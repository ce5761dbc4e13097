"""The real pictures that training draws on: labelled frames, close-ups, cut-out people, and stands."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rtseg.core.errors import UsageError
from rtseg.core.homography import facing_forward

PICTURE_SIZE = (896, 504)
STAND_SIZE = (640, 128)
PERSON_SIZE = (24, 48)
STANDS_PER_MATCH = 16
FLATTENED_CONDITION = 1e8  # such a homography was fitted to points in a row, and is no camera's
CLOSE_UP_HEIGHT = 0.45  # a person taller than this share of the picture makes it a close-up
_FIELD, _PERSON = 3, 5  # in the masks of the scenery set


@dataclass(frozen=True)
class LabelledFrame:
    match: str
    picture: np.ndarray  # RGB, of PICTURE_SIZE
    homography: np.ndarray  # pitch metres to the picture, whose width runs from -1 to 1 and whose pixels are square


@dataclass(frozen=True)
class Scenery:
    close_ups: list[np.ndarray]  # RGB, of PICTURE_SIZE
    stands: list[np.ndarray]  # RGB, of STAND_SIZE, with the foot of the boards along the bottom
    people: list[np.ndarray]  # RGBA, of PERSON_SIZE


def _read(path: Path) -> np.ndarray:
    picture = cv2.imread(str(path))
    if picture is None:
        raise UsageError(f"{path}: missing, or not a picture")
    return cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def _shrunk(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if picture.shape[1] > size[0] else cv2.INTER_LINEAR)


def read_frames(folder: Path) -> list[LabelledFrame]:
    """`folder` has a labels.json that lists each picture's `file`, `match` and `homography`."""

    def read(label: dict) -> LabelledFrame:
        picture = _read(folder / label["file"])
        height, width = picture.shape[:2]
        centred = np.array([[2, 0, 1 - width], [0, 2, 1 - height], [0, 0, width]]) / width
        homography = facing_forward(centred @ label["homography"])
        return LabelledFrame(f"{folder.name}/{label['match']}", _shrunk(picture, PICTURE_SIZE), homography)

    try:
        labels = [label for label in json.loads((folder / "labels.json").read_bytes()) if label["homography"]]
    except (OSError, ValueError, KeyError) as error:
        raise UsageError(f"{folder}: has no usable labels.json ({error})") from None
    labels = [label for label in labels if np.linalg.cond(label["homography"]) < FLATTENED_CONDITION]
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(read, labels))


def _stand(picture: np.ndarray, is_field: np.ndarray) -> list[np.ndarray]:
    """What lies above the field's far edge, sheared level."""
    rows, width = is_field.shape
    columns = np.flatnonzero(is_field.any(0))
    if len(columns) < 0.9 * width:
        return []
    edge = np.interp(np.arange(width), columns, is_field.argmax(0)[columns]).astype(np.float32)
    edge = cv2.blur(edge[None], (61, 1))[0]
    if np.median(edge) < 0.12 * rows:
        return []
    # Where the picture ends too soon, its upper part repeats, so that no second row of boards appears.
    above = np.arange(width * STAND_SIZE[1] // STAND_SIZE[0], 0, -1, dtype=np.float32)[:, None]
    period = np.maximum(0.6 * edge, 1)
    down = np.where(above < edge, edge - above, period - np.abs((above - edge) % (2 * period) - period))
    across = np.broadcast_to(np.arange(width, dtype=np.float32), down.shape).copy()
    return [_shrunk(cv2.remap(picture, across, down.astype(np.float32), cv2.INTER_LINEAR), STAND_SIZE)]


def stands_of(frames: list[LabelledFrame]) -> list[np.ndarray]:
    """A few from each match: the labelled frames come from many more stadiums than the masks do."""
    width, height = PICTURE_SIZE
    to_pixels = np.array([[width, 0, width], [0, width, height], [0, 0, 2]])
    from_plan = np.array([[1, 0, -56], [0, 1, -38], [0, 0, 1]])  # the pitch and its margins, a pixel to a metre
    by_match: dict[str, list[np.ndarray]] = {}
    for frame in frames:
        stands = by_match.setdefault(frame.match, [])
        if len(stands) < STANDS_PER_MATCH:
            plan = np.ones((76, 112), np.uint8)
            is_field = cv2.warpPerspective(plan, to_pixels @ frame.homography @ from_plan, PICTURE_SIZE)
            stands += _stand(frame.picture, is_field > 0)
    return [stand for stands in by_match.values() for stand in stands]


def _scenery(path: Path) -> Scenery:
    picture = _read(path)
    mask = _read(path.parent.parent / "labels" / f"{path.stem}.png")[..., 0]
    mask = cv2.resize(mask, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    count, patches, boxes, _ = cv2.connectedComponentsWithStats((mask == _PERSON).astype(np.uint8))
    people = []
    for patch in range(1, count):
        left, top, width, height, _ = boxes[patch]
        if height > 40 and 1.5 < height / width < 3.5:
            window = np.s_[top : top + height, left : left + width]
            red, green, blue = picture[window].transpose(2, 0, 1)
            is_grass = green > 1.12 * np.maximum(red, blue)  # the masks are brushed loosely
            alpha = ((patches[window] == patch) & ~is_grass).astype(np.uint8) * 255
            people.append(_shrunk(np.dstack([picture[window], alpha]), PERSON_SIZE))
    is_close_up = boxes[1:, cv2.CC_STAT_HEIGHT].max(initial=0) > CLOSE_UP_HEIGHT * mask.shape[0]
    if is_close_up:
        return Scenery([_shrunk(picture, PICTURE_SIZE)], [], people)
    return Scenery([], _stand(picture, mask == _FIELD), people[:4])


def read_scenery(folder: Path) -> Scenery:
    """`folder` has images/, and index masks in labels/ where 3 is the field and 5 a person."""
    with ThreadPoolExecutor(3) as pool:
        parts = list(pool.map(_scenery, sorted((folder / "images").glob("*"))))
    scenery = Scenery(
        [picture for part in parts for picture in part.close_ups],
        [stand for part in parts for stand in part.stands][::2],
        [person for part in parts for person in part.people],
    )
    if not (scenery.close_ups and scenery.stands and scenery.people):
        raise UsageError(f"{folder}: needs a close-up, a view of the stands, and a person")
    return scenery
