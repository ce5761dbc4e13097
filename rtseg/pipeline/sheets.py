"""Shows the network a frame's tiles, and lays what it makes of them where they lie in the picture."""

import numpy as np

from rtseg.backends.choice import Engines
from rtseg.backends.engine import Engine, Shapes
from rtseg.core.geometry import X0, X1, Y0, Y1
from rtseg.core.jit import kernel
from rtseg.network.heads import STRIDE, Outputs
from rtseg.network.model import Model
from rtseg.pipeline.tiles import GRID, SHEET_HEIGHTS, SHEET_WIDTH, Layout, lay_out
from rtseg.video.frame import Frame

SHEET_MAPS = ("people", "ball", "ball_centres", "instances")  # the background needs the whole picture
NOTHING = np.float32(-12)  # the logit of whatever was not looked at
MAX_SHEET_SHARE = 0.62  # of the input's area. Beyond it, the whole picture costs little more.


@kernel
def _runs(tiles: np.ndarray, corners: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(n, 5): the row and column in the picture, those on the sheets, and the length of each run of cells to copy.

    Where tiles overlap, a cell comes from the one in which it lies deepest, and so sees most around it. A later run
    outweighs an earlier one.
    """
    depths, runs, count = np.zeros((rows, columns), np.int16), np.empty((rows * columns, 5), np.int32), 0
    for index in range(len(tiles)):
        left, top = tiles[index, X0] // STRIDE, tiles[index, Y0] // STRIDE
        right, bottom = tiles[index, X1] // STRIDE, tiles[index, Y1] // STRIDE
        for y in range(top, bottom):
            is_running = False
            for x in range(left, right):
                # A side on the picture's edge hides nothing.
                across = min(x + 1 - left if left else columns, right - x if right < columns else columns)
                depth = min(across, y + 1 - top if top else rows, bottom - y if bottom < rows else rows)
                if depth > depths[y, x] and not is_running and count < len(runs):
                    runs[count, 0], runs[count, 2] = y, y - top + corners[index, 1] // STRIDE
                    runs[count, 1], runs[count, 3] = x, x - left + corners[index, 0] // STRIDE
                    runs[count, 4], count = 0, count + 1
                    is_running = True
                is_running &= depth > depths[y, x]
                if is_running:
                    depths[y, x] = depth
                    runs[count - 1, 4] += 1
    return runs[:count]


@kernel
def _paste(picture: np.ndarray, sheets: np.ndarray, runs: np.ndarray, cell_rows: int, cell_bytes: int) -> None:
    """Both are (rows, bytes), in which a cell has so many rows, and so many bytes in each."""
    for y, x, sheet_y, sheet_x, length in runs:
        for row in range(cell_rows):
            target = picture[y * cell_rows + row, x * cell_bytes :]
            source = sheets[sheet_y * cell_rows + row, sheet_x * cell_bytes :]
            for byte in range(length * cell_bytes):
                target[byte] = source[byte]


def _as_bytes(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1).view(np.uint8)


def open_sheet_engine(engines: Engines, main: Engine, model: Model, rows: int) -> Engine:
    shapes = Shapes((SHEET_WIDTH, rows), maps=SHEET_MAPS, for_latency=main.shapes.for_latency)
    return engines.open_beside(main, model, shapes)


class SheetViewer:
    """`main` is the engine for whole frames."""

    def __init__(self, engines: Engines, main: Engine, model: Model) -> None:
        self._size = width, height = main.shapes.input_size
        self.max_area = MAX_SHEET_SHARE * width * height
        self._engines = {
            rows: open_sheet_engine(engines, main, model, rows)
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
        frame.cut_tiles(self._size, layout.tiles, layout.corners, sheets)
        seen, top = [], 0
        for rows in layout.heights:
            seen += self._engines[rows].run(sheets[None, top : top + rows])
            top += rows
        rows, columns = self._size[1] // STRIDE, self._size[0] // STRIDE
        runs, outputs = _runs(layout.tiles, layout.corners, rows, columns), {}
        for name in ("picture", *SHEET_MAPS):
            values = seen[0][name] if len(seen) == 1 else np.concatenate([sheet[name] for sheet in seen])
            per_cell = values.shape[1] * STRIDE // SHEET_WIDTH
            shape = rows * per_cell, columns * per_cell, *values.shape[2:]
            outputs[name] = backdrop if name == "picture" else np.full(shape, NOTHING)
            _paste(_as_bytes(outputs[name]), _as_bytes(values), runs, per_cell, per_cell * values.strides[1])
        return outputs
