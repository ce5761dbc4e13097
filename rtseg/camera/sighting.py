"""Turns the pitch network's answer for one picture into a first camera."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from rtseg.camera import fitting, lines, pinhole
from rtseg.camera.fitting import Belief
from rtseg.camera.pinhole import PIXEL
from rtseg.camera.pitch import LINE_COUNT, MARKING_POINTS, STANDARD_LENGTH_M, STANDARD_SIZE, STANDARD_WIDTH_M, Marking
from rtseg.core.homography import facing_forward, local_scales
from rtseg.core.jit import kernel
from rtseg.network import pitch_heads as heads
from rtseg.network.heads import Outputs

MIN_PITCH_SHARE, MIN_PITCH_CELLS = 0.06, 20  # of the picture
REACH_M, REACH_ERRORS = 3.0, 2.5  # how far a line may be from where the network places its cell
MAX_PLACE_ERROR_M = 10.0  # as the network itself expects, in the median cell
PLACES_USED, INDEPENDENT_PLACES = 150, 3
MARKING_DEVIATION = 2.5 * PIXEL
ALIKE_CELLS = 6.0
MARKING_LEAD = 0.5  # in logits, over no marking
BORDER_CELLS = 1  # where the network takes the picture's edge for a touchline that is about to come into view
EXPLAINED_DEVIATIONS = 3.0
FEW_MARKED = 40  # cells; a handful on bare grass refutes nothing
# Each round pairs every marking cell with the nearest line of its own, and then takes these steps.
ROUNDS = ((16.0, 8.0), (6.0, 4.0), (2.0, 1.5), (1.0, 1.0))


# A cell through which the network sees a line pass.
MARKED_CELL = np.dtype([("at", float, 2), ("line", np.int64)])


@kernel
def _name_lines(kinds: np.ndarray, places: np.ndarray, reaches: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The line of each cell's kind nearest to its place, or -1 if none is in reach, as the two answers disagree."""
    numbers = np.full(len(kinds), -1)
    for cell in range(len(kinds)):
        least = 1.0
        for point in points[::4]:
            if point.marking == kinds[cell]:
                x = point.offset[0] + point.per_half_size[0] * STANDARD_LENGTH_M / 2 - places[cell, 0]
                y = point.offset[1] + point.per_half_size[1] * STANDARD_WIDTH_M / 2 - places[cell, 1]
                distance = (x / reaches[cell, 0]) ** 2 + (y / reaches[cell, 1]) ** 2
                if distance < least:
                    numbers[cell], least = point.line, distance
    return numbers


@kernel
def _pair_markings(cells: np.ndarray, probes: np.ndarray, points: np.ndarray) -> np.ndarray:
    found, numbers, count = np.empty(len(cells), fitting.CONSTRAINT), np.empty(len(cells), np.int64), 0
    firsts = np.zeros(LINE_COUNT + 1, np.int64)  # the probes come line by line
    for probe in probes:
        firsts[points[probe.point].line + 1 :] += 1
    for cell in cells:
        nearest, least = -1, 1e9
        for index in range(firsts[cell.line], firsts[cell.line + 1]):
            distance = (probes[index].at[0] - cell.at[0]) ** 2 + (probes[index].at[1] - cell.at[1]) ** 2
            if distance < least:
                nearest, least = index, distance
        if nearest >= 0:
            point = points[probes[nearest].point]
            lines.constrain(found[count], point, probes[nearest], cell.at[0], cell.at[1], MARKING_DEVIATION)
            numbers[count] = cell.line
            count += 1
    lines.share_out(found, numbers[:count], ALIKE_CELLS)
    return found[:count]


@dataclass(frozen=True)
class Sighting:
    """A pitch, as the network sees it. Points of the picture are in lens coordinates."""

    homography: np.ndarray
    places: np.ndarray  # constraints
    marked: np.ndarray  # of MARKED_CELL
    extent: tuple[float, float]

    def on_markings(self, camera: np.ndarray) -> np.ndarray:
        """Constraints. A line just outside the picture may belong inside it."""
        probes = lines.probes_in_view(camera, (self.extent[0] + 0.6, self.extent[1] + 0.6), 6 * PIXEL)
        return _pair_markings(self.marked, probes, MARKING_POINTS)

    def explained(self, camera: np.ndarray) -> float:
        """The share of the markings seen that this camera accounts for."""
        near = fitting.deviations(camera, self.on_markings(camera)) < EXPLAINED_DEVIATIONS
        return 1 - (len(self.marked) - np.count_nonzero(near)) / max(len(self.marked), FEW_MARKED)

    def without_far_touchline(self) -> "Sighting":
        is_far = (MARKING_POINTS["marking"] == Marking.TOUCHLINE) & (MARKING_POINTS["per_half_size"][:, 1] < 0)
        return replace(self, marked=self.marked[self.marked["line"] != MARKING_POINTS["line"][is_far][0]])

    def rough_camera(self, prior: Belief) -> np.ndarray:
        start = pinhole.from_homography(self.homography, STANDARD_SIZE)
        return fitting.fit(start, self.places, prior, (1e3, 1e3, 30.0, 10.0, 3.0))

    def fitted(self, camera: np.ndarray, prior: Belief) -> np.ndarray:
        for leniencies in ROUNDS:
            camera = fitting.fit(camera, fitting.joined(self.places, self.on_markings(camera)), prior, leniencies)
        return camera


def _centres(chosen: np.ndarray, stride: int) -> np.ndarray:
    """Of the chosen cells of a map, in input pixels from its middle."""
    return (np.argwhere(chosen)[:, ::-1] + 0.5 - np.divide(chosen.shape[::-1], 2)) * stride


def marked_cells(logits: np.ndarray, places: np.ndarray, errors_m: np.ndarray, input_pixel: float) -> np.ndarray:
    best = np.ascontiguousarray(logits.transpose(2, 0, 1)[: heads.NO_MARKING]).max(0)  # far quicker than `max(2)`
    is_marked = logits[..., heads.NO_MARKING] < best - MARKING_LEAD
    answers, coarse = logits[is_marked], tuple(np.argwhere(is_marked).T * heads.MARKING_STRIDE // heads.PLACE_STRIDE)
    cells = np.empty(len(answers), MARKED_CELL)
    offsets = answers[:, heads.MARKING_OFFSET] * heads.MARKING_STRIDE
    cells["at"] = (_centres(is_marked, heads.MARKING_STRIDE) + offsets) * input_pixel
    kinds, reaches = answers[:, : heads.NO_MARKING].argmax(1), REACH_M + REACH_ERRORS * errors_m[coarse]
    cells["line"] = _name_lines(kinds, places[coarse], reaches, MARKING_POINTS)
    return cells[cells["line"] >= 0]


def read_sighting(outputs: Outputs, input_pixel: float, extent: tuple[float, float]) -> Sighting | None:
    """None if the network sees no pitch that it can place. `input_pixel` is its pixel's size in lens coordinates."""
    answers = outputs["places"].astype(float)
    is_pitch = answers[..., heads.ON_PITCH] > 0
    seen = _centres(is_pitch, heads.PLACE_STRIDE) * input_pixel
    cells_in_picture = 4 * extent[0] * extent[1] / (heads.PLACE_STRIDE * input_pixel) ** 2
    if len(seen) < max(MIN_PITCH_SHARE * cells_in_picture, MIN_PITCH_CELLS):
        return None
    looks_along = answers[is_pitch, heads.LOOKS_ALONG].mean() > 0
    places = answers[..., heads.FROM_END if looks_along else heads.FROM_SIDE] * heads.PLACE_UNIT_M
    errors_m = np.exp(answers[..., heads.FROM_END_LOG_ERROR if looks_along else heads.FROM_SIDE_LOG_ERROR].clip(-1, 4))
    used = np.linspace(0, len(seen) - 1, min(len(seen), PLACES_USED)).astype(int)
    seen, used_places, used_errors_m = seen[used], places[is_pitch][used], errors_m[is_pitch][used]
    if np.median(used_errors_m.max(1)) > MAX_PLACE_ERROR_M:
        return None
    to_ground, _ = cv2.findHomography(seen, used_places)
    if to_ground is None:
        return None
    to_ground = facing_forward(to_ground)
    normals = local_scales(to_ground, seen) / used_errors_m[..., None]
    if not np.isfinite(normals).all():  # the answer is mirrored, or folds over the horizon
        return None
    constraints = fitting.point_constraints(used_places, seen, normals, INDEPENDENT_PLACES / len(seen))
    marked = marked_cells(outputs["markings"], places, errors_m, input_pixel)
    inside = np.subtract(extent, BORDER_CELLS * heads.MARKING_STRIDE * input_pixel)
    return Sighting(np.linalg.inv(to_ground), constraints, marked[(np.abs(marked["at"]) < inside).all(1)], extent)
