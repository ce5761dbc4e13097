"""Where the ball is in doubt, the network looks again at a small square, enlarged."""

from dataclasses import replace

import numpy as np

from rtseg.backends.choice import Engines
from rtseg.backends.engine import Engine, Shapes
from rtseg.core.geometry import heights
from rtseg.core.spaces import FrameSpaces, Region
from rtseg.detect.ball import BALL_MAPS, find_candidates, merge_looks
from rtseg.network.model import Model
from rtseg.pipeline.looks import enlarged_size, look_at, region_around
from rtseg.track.positions import feet_of
from rtseg.video.frame import Frame

LOOK_SIZE, ZOOM = 96, 2  # the square as the network gets it, and its scale against the whole frame's
LOOK_SHAPES = Shapes((LOOK_SIZE, LOOK_SIZE), maps=BALL_MAPS)
EXPECTED_REACH = LOOK_SIZE / 5  # input pixels: a candidate this near to the expected place is the same ball
SURE_PROBABILITY = 0.4
FIRST_LOOKS = 4  # in a shot's first frame, or a lone picture, where no past says which candidate to believe
FAR_HEIGHT = 60  # input pixels. At the feet of somebody smaller, the first look can take the ball for a boot.


def first_places(candidates: np.ndarray, people: np.ndarray) -> list[np.ndarray]:
    """Where to look in a shot's first frame: at the best candidates, and at the feet in the far ones of these boxes."""
    places = list(candidates["position"][:FIRST_LOOKS])
    for feet in feet_of(people[heights(people) < FAR_HEIGHT]):
        if all(np.abs(feet - place).max() > EXPECTED_REACH / 2 for place in places):
            places.append(feet)
    return places


def places_in_doubt(candidates: np.ndarray, expected: np.ndarray | None) -> list[np.ndarray]:
    """Where a second look could change the outcome: at the expected place, and at a rival that outscores it."""
    if expected is None:
        return list(candidates["position"][:1])
    is_near = np.abs(candidates["position"] - expected).max(1) <= EXPECTED_REACH
    holder, rivals = candidates["probability"][is_near].max(initial=0), candidates[~is_near]
    places = [] if holder > SURE_PROBABILITY else [expected]
    return places + [rival["position"] for rival in rivals[:1] if rival["probability"] > holder]


class SecondLook:
    def __init__(self, engines: Engines, main: Engine, model: Model, spaces: FrameSpaces) -> None:
        self._size = enlarged_size(LOOK_SHAPES.input_size, ZOOM, spaces.input, spaces.picture)
        shapes = replace(LOOK_SHAPES, frame_size=self._size, luma_shares=main.shapes.luma_shares)
        self._engine = engines.open_beside(main, model, shapes)

    def regions(self, places: list[np.ndarray], spaces: FrameSpaces) -> list[Region]:
        """Of the picture, around these places in input pixels."""
        points = (spaces.input_to_picture.points(place).tolist() for place in places)
        return [region_around(point, self._size, spaces.picture) for point in points]

    def judge(self, candidates: np.ndarray, region: Region, picture: Frame, spaces: FrameSpaces) -> np.ndarray:
        """The candidates, after a look at this region."""
        look = look_at(region, picture, spaces.picture, self._engine)
        return merge_looks(candidates, spaces.input, find_candidates(look.outputs), look.space)
