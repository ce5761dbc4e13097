"""Real players' upper bodies, with their shirts found and their own numbers painted out."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rtseg.datasets import yolo
from rtseg.datasets.labelled import read_rgb
from rtseg.detect.numbers import CROP_CENTRE

TILE_PX, TILE_SIDE = 80, 0.75  # wider than the network's crop, to leave room for loose boxes
SHORTEST_PX = 48
# Down from the top of the box, in its heights.
NECK, SHOULDERS, WAIST, HEM = 0.15, 0.19, 0.42, 0.50
GRASS_DISTANCE, CLOTH_DISTANCE = 17, 24  # in Lab, with lightness at half weight
UNMARKED_SPREAD = 4.0  # a back whose colours spread less bears no number, and keeps its real folds

_PX_PER_HEIGHT = TILE_PX / TILE_SIDE
_AXIS = (np.arange(TILE_PX, dtype=np.float32) + 0.5) / _PX_PER_HEIGHT - TILE_SIDE / 2
_DOWN = _AXIS + CROP_CENTRE


@dataclass(frozen=True)
class Torso:
    """Lengths are in the person's heights, from the tile's centre."""

    pixels: np.ndarray  # (TILE_PX, TILE_PX, 5) uint8: RGB with a blank shirt, the person's mask, and the shirt's
    spine_x: float
    lean: float  # the spine's step to the right for each step down
    half_width: float
    height_px: float  # in the picture that it came from


def _tile(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    left, top, right, bottom = box.tolist()
    side, centre = round(TILE_SIDE * (bottom - top)), ((left + right) / 2, top + CROP_CENTRE * (bottom - top))
    square = cv2.getRectSubPix(image, (side, side), (centre[0] - 0.5, centre[1] - 0.5))
    return cv2.resize(square, (TILE_PX, TILE_PX), interpolation=cv2.INTER_AREA if side > TILE_PX else cv2.INTER_LINEAR)


def upper_bodies(folder: Path) -> Iterator[tuple[np.ndarray, float]]:
    """An RGB tile and a height in pixels for each whole, upright person in a YOLO folder."""
    for path in yolo.list_images(folder):
        image = read_rgb(path)
        rows, columns = image.shape[:2]
        for shape in yolo.read_shapes(yolo.label_path(path), columns, rows):
            width, height = shape.box[2:] - shape.box[:2]
            if height >= SHORTEST_PX and 0.2 < width / height < 0.85 and 1 < shape.box[1] < shape.box[3] < rows - 2:
                yield _tile(image, shape.box), float(height)


def _disc(diameter: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))


def _distance(lab: np.ndarray, among: np.ndarray) -> np.ndarray:
    return np.linalg.norm(lab - np.median(among.reshape(-1, 3), axis=0), axis=2)


def _rows(top: float, bottom: float) -> np.ndarray:
    return (top < _DOWN) & (bottom > _DOWN)


def blank_torso(tile: np.ndarray, height_px: float) -> Torso | None:
    """None unless one torso stands out from a plain background."""
    lab = cv2.cvtColor(tile, cv2.COLOR_RGB2Lab) * np.array([0.5, 1, 1], np.float32)
    from_grass = _distance(lab, np.hstack([lab[:, :12], lab[:, -12:]]))
    # Blur smears a bright shirt far into the grass, so the edge is put part of the way up from one to the other.
    edge = max(GRASS_DISTANCE, 0.4 * np.percentile(from_grass[_rows(SHOULDERS, WAIST)], 85))
    person = cv2.morphologyEx((from_grass > edge).astype(np.uint8), cv2.MORPH_CLOSE, _disc(5))
    trunks = cv2.morphologyEx(person, cv2.MORPH_OPEN, _disc(11)) * _rows(NECK, HEM)[:, None].astype(np.uint8)
    parts = cv2.connectedComponents(trunks)[1]
    middle = parts[_rows(SHOULDERS, WAIST)][:, np.abs(_AXIS) < 0.08]
    if not middle.any():
        return None
    trunk = parts == np.bincount(middle[middle > 0]).argmax()
    back = trunk[_rows(SHOULDERS + 0.03, WAIST)]
    widths = back.sum(1)
    if widths.min() < 0.1 * _PX_PER_HEIGHT or widths.max() > 0.4 * _PX_PER_HEIGHT:
        return None
    lean, spine_x = np.polyfit(_AXIS[_rows(SHOULDERS + 0.03, WAIST)], back @ _AXIS / widths, 1)

    inside = cv2.erode(trunk.astype(np.uint8), _disc(3))
    from_cloth = _distance(lab, lab[(inside > 0) & _rows(NECK, WAIST)[:, None]])
    blank = tile.astype(np.float32)
    if from_cloth[cv2.erode(inside, _disc(5)) > 0].mean() > UNMARKED_SPREAD:
        weight = (inside / (1 + (from_cloth / 10) ** 2) + 1e-6).astype(np.float32)
        cloth = cv2.GaussianBlur(blank * weight[..., None], (0, 0), 5) / cv2.GaussianBlur(weight, (0, 0), 5)[..., None]
        blank += (cloth - blank) * cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 0.8)[..., None]
    sleeves = (from_cloth < CLOTH_DISTANCE) & (person > 0) & _rows(NECK - 0.02, HEM)[:, None]
    bodies = cv2.connectedComponents(person)[1]
    own = bodies == np.bincount(bodies[trunk]).argmax()
    masks = [cv2.GaussianBlur(mask * np.float32(255), (0, 0), 0.8) for mask in (own, own & (trunk | sleeves))]
    pixels = np.dstack([blank, *masks]).round().astype(np.uint8)
    return Torso(pixels, spine_x, lean, np.median(widths) / 2 / _PX_PER_HEIGHT, height_px)
