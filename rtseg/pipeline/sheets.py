"""Shows the network a frame's tiles, and lays what it makes of them where they lie in the picture."""

from dataclasses import replace

import numpy as np

from rtseg.backends.choice import Engines
from rtseg.backends.engine import Engine
from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel
from rtseg.network.heads import STRIDE, Outputs
from rtseg.network.model import Model
from rtseg.pipeline.tiles import GRID, SHEET_HEIGHTS, SHEET_WIDTH, Layout, lay_out
from rtseg.video.frame import Frame
from rtseg.video.scaling import cut_tiles

SHEET_MAPS = ("people", "ball", "ball_centres", "instances")  # the background needs the whole picture
NOTHING = np.float32(-12)  # the logit of whatever was not looked at
MAX_SHEET_SHARE = 0.62  # of the input's area. Beyond it, the whole picture costs little more.


@kernel
def _cell_sources(tiles: np.ndarray, corners: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(n, 4): a cell's row and column in the picture, and then on the sheets. A later item outweighs an earlier one.

    Where tiles overlap, a cell comes from the one in which it lies deepest, and so sees most around it.
    """
    depths, total = np.zeros((rows, columns), np.int16), 0
    for tile in tiles:
        total += (tile[X1] - tile[X0]) * (tile[Y1] - tile[Y0]) // STRIDE**2
    sources, count = np.empty((total, 4), np.int32), 0
    for index in range(len(tiles)):
        left, top = tiles[index, X0] // STRIDE, tiles[index, Y0] // STRIDE
        right, bottom = tiles[index, X1] // STRIDE, tiles[index, Y1] // STRIDE
        for y in range(top, bottom):
            for x in range(left, right):
                # A side on the picture's edge hides nothing.
                across = min(x + 1 - left if left else columns, right - x if right < columns else columns)
                depth = min(across, y + 1 - top if top else rows, bottom - y if bottom < rows else rows)
                if depth > depths[y, x]:
                    depths[y, x], source = depth, sources[count]
                    source[0], source[2] = y, y - top + corners[index, 1] // STRIDE
                    source[1], source[3] = x, x - left + corners[index, 0] // STRIDE
                    count += 1
    return sources[:count]


@kernel
def _paste(picture: np.ndarray, sheets: np.ndarray, sources: np.ndarray) -> None:
    """Both are (rows of cells, rows in a cell, columns of cells, values in a cell's row)."""
    for source in sources:
        for row in range(picture.shape[1]):
            for value in range(picture.shape[3]):
                picture[source[0], row, source[1], value] = sheets[source[2], row, source[3], value]


class SheetViewer:
    """`main` is the engine for whole frames."""

    def __init__(self, engines: Engines, main: Engine, model: Model) -> None:
        self._size = width, height = main.shapes.input_size
        self.max_area = MAX_SHEET_SHARE * width * height
        shapes = replace(main.shapes, frame_size=None, maps=SHEET_MAPS)
        self._engines = {
            rows: engines.open_beside(main, model, replace(shapes, input_size=(SHEET_WIDTH, rows)))
            for rows in SHEET_HEIGHTS
            if SHEET_WIDTH * rows <= self.max_area
        }

    def rehearse(self, frame: Frame) -> None:
        """Compile the kernels now, for a feed that may begin with a close-up."""
        if layout := lay_out(np.array([[0.0, 0, GRID, GRID]]), self._size, self.max_area):
            self.look(frame, layout, np.zeros((*self._size[::-1], 3), np.uint8))

    def look(self, frame: Frame, layout: Layout, backdrop: np.ndarray) -> Outputs:
        """Maps as of the whole picture. The tiles' pixels are laid on `backdrop`, which is then its "picture"."""
        sheets = np.zeros((sum(layout.heights), SHEET_WIDTH, 3), np.uint8)
        cut_tiles(frame, self._size, layout.tiles, sheets, layout.corners)
        seen, top = [], 0
        for rows in layout.heights:
            seen += self._engines[rows].run(sheets[None, top : top + rows])
            top += rows
        rows, columns = self._size[1] // STRIDE, self._size[0] // STRIDE
        sources, outputs = _cell_sources(layout.tiles, layout.corners, rows, columns), {}
        for name in ("picture", *SHEET_MAPS):
            values = seen[0][name] if len(seen) == 1 else np.concatenate([sheet[name] for sheet in seen])
            per_cell = values.shape[1] * STRIDE // SHEET_WIDTH
            shape = rows * per_cell, columns * per_cell, *values.shape[2:]
            outputs[name] = backdrop if name == "picture" else np.full(shape, NOTHING)
            by_cell = values.reshape(top // STRIDE, per_cell, SHEET_WIDTH // STRIDE, -1)
            _paste(outputs[name].reshape(rows, per_cell, columns, -1), by_cell, sources)
        return outputs
