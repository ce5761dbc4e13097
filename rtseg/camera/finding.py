"""Finds the camera in one picture, and tests it against the lines."""

from typing import NamedTuple

import numpy as np

from rtseg.camera import fitting, pinhole
from rtseg.camera.fitting import NO_CONSTRAINTS
from rtseg.camera.following import CLEAR_GAIN, GOOD_SUPPORT, MIN_PROBES, REACH, Follower, on_paint, shows_enough
from rtseg.camera.lines import Picture, find_paint
from rtseg.camera.pinhole import HALF_SIZE, PIXEL
from rtseg.camera.pitch import STANDARD_SIZE, PitchSize
from rtseg.camera.sighting import FEW_MARKED, Sighting, marked_cells
from rtseg.camera.station import Station, any_camera, is_mounted, stands_like_main
from rtseg.core.homography import transform
from rtseg.network.pitch_heads import MARKING_CHANNELS

# A camera passes with any of these: the share of its lines that is painted, and of the network's that it explains.
# Faint paint is excused if the network's lines fit very well, and its strays, such as a goal's, if the paint is plain.
PASS_MARKS = ((0.4, 0.93), (0.6, 0.86), (0.8, 0.65))
KNOWN_STATION_MARK = (0.5, 0.75)  # a camera whose place is known can hardly fit by chance
PLAIN_SUPPORT = 0.7  # with less, other starts are tried
KEPT_STATIONS = 3
KNOWN_STATION_HANDICAP = 0.08  # in support: with its place held, a camera cannot bend to the lines as a free one can
LANDMARK_DEVIATION = 3 * PIXEL
END_IN_VIEW_M = 15.0  # with the view's middle this far from the halfway line, play is at one end
ALONG_THE_PITCH = 0.9  # the sine of a pan beyond which the camera's side of the pitch cannot be assumed


class Found(NamedTuple):
    follower: Follower | None
    looks_main: bool  # even if its paint is too faint to pass


class Finder:
    """It remembers the main camera from shot to shot: several, as a reel of highlights changes grounds."""

    def __init__(self, size: PitchSize | None) -> None:
        self._size = size
        self._stations: list[Station] = []  # the latest first
        self.play_x_m: float | None = None  # where the main camera looked last

    @property
    def likely_size(self) -> PitchSize:
        return self._size or (PitchSize(*2 * self._stations[0].mean[HALF_SIZE]) if self._stations else STANDARD_SIZE)

    def find(self, sighting: Sighting, picture: Picture) -> Found:
        anywhere, at_halfway = any_camera(self._size, self.likely_size), any_camera(self._size, is_main=True)
        camera = sighting.fitted(sighting.rough_camera(anywhere), anywhere)
        if not is_mounted(camera) and not self._stations:
            return Found(None, False)
        is_main, is_side = stands_like_main(camera), abs(np.sin(camera[pinhole.PAN])) < ALONG_THE_PITCH
        best = self._tested(camera, Station(at_halfway if is_main else anywhere), sighting, picture)
        # With few lines the fit may wander off, or take the foot of the boards for a touchline that is too faint.
        for lines_seen in (sighting.without_far_touchline(), sighting) if is_side else ():
            if best and best.support > PLAIN_SUPPORT:
                break
            start = lines_seen.fitted(lines_seen.rough_camera(at_halfway), at_halfway)
            other = self._tested(start, Station(at_halfway), lines_seen, picture)
            if other and (not best or other.support > best.support + CLEAR_GAIN):
                best, camera, is_main = other, start, stands_like_main(other.camera)
        for known in self._stations if is_main or (is_side and not best) else ():
            again = self._tested(sighting.fitted(camera, known.belief), known, sighting, picture)
            if again and (not best or again.support > best.support - KNOWN_STATION_HANDICAP):
                return Found(again, True)
        if best is None:
            is_clear = len(sighting.marked) > FEW_MARKED and sighting.explained(camera) > PASS_MARKS[0][1]
            return Found(None, is_main and is_clear and shows_enough(camera, picture))
        return Found(best if is_main else self._facing_play(best, picture), is_main)

    def adopt(self, follower: Follower) -> None:
        """Learn from a camera that is now followed."""
        follower.begin()
        if stands_like_main(follower.camera):
            others = [known for known in self._stations if known is not follower.station]
            self._stations = [follower.station, *others][:KEPT_STATIONS]

    def _facing_play(self, found: Follower, picture: Picture) -> Follower | None:
        """From behind a goal both ends look the same. Such a shot shows the end that the main camera just left."""
        if self.play_x_m is None or abs(np.sin(found.camera[pinhole.PAN])) < ALONG_THE_PITCH:
            return found
        if min(abs(self.play_x_m), abs(found.centre_m[0])) < END_IN_VIEW_M:
            return None
        if found.centre_m[0] * self.play_x_m > 0:
            return found
        camera = pinhole.turned_round(found.camera)
        return Follower(camera, find_paint(camera, picture, REACH), NO_CONSTRAINTS, found.station, picture)

    def _tested(self, camera: np.ndarray, station: Station, sighting: Sighting, picture: Picture) -> Follower | None:
        seen = fitting.joined(sighting.places, sighting.on_markings(camera))
        camera, paint = on_paint(camera, picture, station.belief, seen)
        support, explained = paint.support(camera), sighting.explained(camera)
        marks = (*PASS_MARKS, KNOWN_STATION_MARK) if station in self._stations else PASS_MARKS
        passes = paint.probes >= MIN_PROBES and any(support > first and explained > second for first, second in marks)
        return (
            Follower(camera, paint, seen, station, picture)
            if passes and is_mounted(camera) and shows_enough(camera, picture)
            else None
        )

    def refine(self, homography: np.ndarray, places: np.ndarray, picture: Picture) -> Follower | None:
        """The camera on the lines that agrees with a user's homography at these places, if there is one."""
        station = Station(any_camera(self._size))
        held = fitting.point_constraints(places, transform(homography, places), np.eye(2) / LANDMARK_DEVIATION, 1)
        start = pinhole.from_homography(homography, self.likely_size)
        camera = fitting.fit(start, held, station.belief, (1e3, 1e3, 100.0, 10.0, 3.0, 1.0))
        camera, paint = on_paint(camera, picture, station.belief, held)
        agrees = fitting.deviations(camera, held).max() < fitting.OUTLIER_DEVIATIONS
        if not agrees or paint.probes < MIN_PROBES or paint.support(camera) < GOOD_SUPPORT:
            return None
        return Follower(camera, paint, held, station, picture) if shows_enough(camera, picture) else None


def rehearse(picture: Picture) -> None:
    """Compile every kernel now, even if this picture shows no pitch, or the first cut to one would stall a feed."""
    homography = np.array([[2, 0, 0], [0, 0.5, 0], [0, -1, 60.0]])
    camera, station = pinhole.from_homography(homography, STANDARD_SIZE), Station(any_camera(None))
    centre = fitting.point_constraints(np.zeros((1, 2)), np.zeros((1, 2)), np.eye(2), 1)
    marked = marked_cells(np.zeros((1, 1, MARKING_CHANNELS)), np.ones((1, 1, 2)), np.ones((1, 1, 2)), PIXEL)
    Sighting(homography, centre, marked, picture.extent).on_markings(camera)
    _, paint = on_paint(camera, picture, station.belief, centre)  # that fit may run wild, and see no pitch at all
    follower = Follower(camera, paint, centre, station, picture)
    follower.update(picture, np.eye(3), 0)
    follower.flattened()
