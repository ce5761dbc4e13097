"""In a very wide view, the network looks again at the far people that it is unsure of, on a sheet at twice the size."""

import numpy as np

from rtseg.backends.choice import Engines
from rtseg.backends.engine import Engine
from rtseg.core.geometry import centres, heights
from rtseg.core.spaces import Region, Space
from rtseg.detect.boxes import SCORE
from rtseg.detect.instances import decode_people, take_cells
from rtseg.detect.soccer import find_ground
from rtseg.network.heads import STRIDE, Outputs
from rtseg.network.model import Model
from rtseg.pipeline.looks import enlarged_size, region_around
from rtseg.pipeline.sheets import open_sheet_engine
from rtseg.pipeline.tiles import SHEET_HEIGHTS, SHEET_WIDTH
from rtseg.video.frame import Frame

ZOOM, TILES = 2, 5
TILE_SIZE = SHEET_WIDTH // TILES, SHEET_HEIGHTS[0]  # on the sheet
FAR_HEIGHT = 32  # input pixels
DOUBTFUL_SCORE = 0.62


class CloseLook:
    """`main` is the engine for whole frames."""

    def __init__(self, engines: Engines, main: Engine, model: Model) -> None:
        self._input_size = main.shapes.input_size
        self._engine = open_sheet_engine(engines, main, model, TILE_SIZE[1])

    def amend(self, outputs: Outputs, frame: Frame) -> None:
        """Correct the maps of a whole `frame`."""
        picture = Space.displayed(frame.size)
        space, (width, height) = picture.resized(self._input_size), TILE_SIZE
        if not (regions := self._regions(outputs, space, picture)):
            return
        sheet = np.zeros((1, height, TILES * width, 3), np.uint8)
        for index, region in enumerate(regions):
            sheet[0, :, index * width : (index + 1) * width] = frame.crop(*region).rgb(TILE_SIZE)
        tiles = np.split(self._engine.run(sheet)[0]["instances"], TILES, axis=1)
        for region, tile in zip(regions, tiles, strict=False):
            to_tile = space.to(picture.cropped(region).resized(TILE_SIZE))
            take_cells(outputs["instances"], np.ascontiguousarray(tile), to_tile.scale, to_tile.offset)

    @staticmethod
    def _regions(outputs: Outputs, space: Space, picture: Space) -> list[Region]:
        people, ground = decode_people(outputs["instances"]), find_ground(outputs)
        people = people[(people[:, SCORE] < DOUBTFUL_SCORE) & (heights(people) < FAR_HEIGHT)]
        below_feet = np.minimum(people[:, 3] // STRIDE + 1, len(ground) - 1).astype(int)
        people = people[ground[below_feet, (centres(people)[:, 0] // STRIDE).astype(int)]][:TILES]
        size = enlarged_size(TILE_SIZE, ZOOM, space, picture)
        return [region_around(place, size, picture) for place in space.to(picture).points(centres(people)).tolist()]
