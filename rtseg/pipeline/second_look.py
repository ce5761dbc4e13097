"""Where the ball is in doubt, the network looks again at a small square, enlarged."""

from dataclasses import replace

import numpy as np

from rtseg.backends.choice import Engines
from rtseg.backends.engine import Engine, Shapes
from rtseg.core.spaces import FrameSpaces, Region
from rtseg.detect.ball import BALL_MAPS, find_candidates, merge_looks
from rtseg.network.model import Model
from rtseg.pipeline.looks import enlarged_size, look_at, region_around
from rtseg.video.frame import Frame

LOOK_SIZE, ZOOM = 96, 2  # the square as the network gets it, and its scale against the whole frame's
LOOK_SHAPES = Shapes((LOOK_SIZE, LOOK_SIZE), maps=BALL_MAPS)
EXPECTED_REACH = LOOK_SIZE / 5  # input pixels: a candidate this near to the expected place is the same ball
SURE_PROBABILITY = 0.4
FIRST_LOOKS = 4  # in a shot's first frame, or a lone picture, where no past says which candidate to believe


def places_in_doubt(candidates: np.ndarray, expected: np.ndarray | None, is_cut: bool = False) -> list[np.ndarray]:
    """Where a second look could change the outcome: at the expected place, and at a rival that outscores it."""
    if expected is None:
        return list(candidates["position"][: FIRST_LOOKS if is_cut else 1])
    is_near = np.abs(candidates["position"] - expected).max(1) <= EXPECTED_REACH
    holder, rivals = candidates["probability"][is_near].max(initial=0), candidates[~is_near]
    places = [] if holder > SURE_PROBABILITY else [expected]
    return places + [rival["position"] for rival in rivals[:1] if rival["probability"] > holder]


class SecondLook:
    def __init__(self, engines: Engines, main: Engine, model: Model, spaces: FrameSpaces) -> None:
        self._size = enlarged_size(LOOK_SHAPES.input_size, ZOOM, spaces.input, spaces.picture)
        shapes = replace(LOOK_SHAPES, frame_size=self._size, luma_shares=main.shapes.luma_shares)
        self._engine = engines.open_beside(main, model, shapes)

    def requests(
        self, candidates: np.ndarray, expected: np.ndarray | None, spaces: FrameSpaces, is_cut: bool = False
    ) -> list[Region]:
        """The regions of the picture that are worth a look."""
        in_doubt = places_in_doubt(candidates, expected, is_cut)
        places = (spaces.input_to_picture.points(place).tolist() for place in in_doubt)
        return [region_around(place, self._size, spaces.picture) for place in places]

    def judge(self, candidates: np.ndarray, region: Region, picture: Frame, spaces: FrameSpaces) -> np.ndarray:
        """The candidates, after a look at this region."""
        look = look_at(region, picture, spaces.picture, self._engine)
        return merge_looks(candidates, spaces.input, find_candidates(look.outputs), look.space)
