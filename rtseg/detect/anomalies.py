"""Finds the regions of an anomaly map that lie on the pitch, and tells score graphics from things."""

import cv2
import numpy as np

from rtseg.detect.blobs import find_blobs
from rtseg.network.heads import STRIDE
from rtseg.track.patches import PatchTrack

# Scores are in units of the threshold. A region spreads from the cells past it to those past this.
OUTLINE_SCORE = 0.4
MIN_CORE_CELLS = 6
MIN_GROUND_AROUND = 0.4
# Shares of the picture, from its top and bottom: where broadcasters put graphics, and where their logos.
GRAPHIC_BANDS, LOGO_BANDS, LOGO_SIDES = (0.25, 0.3), (0.16, 0.14), 0.2
RULED_EDGE, EDGE_CONTRAST = 65, 20  # input pixels; levels
MIN_PAN = 8.0


def find_regions(scores: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """Rows for a `PatchTracker`, in input pixels. Both maps have a cell for every STRIDE pixels."""
    rows = []
    for x0, y0, x1, y1 in find_blobs(scores - OUTLINE_SCORE, MIN_CORE_CELLS)[:, :4].astype(int).tolist():
        inside, margin = scores[y0:y1, x0:x1], 2 + (x1 - x0 + y1 - y0) // 8
        # What stands on the pitch may reach up in front of the boards, so its lower part decides.
        around = np.s_[(y0 + y1) // 2 : y1 + margin, max(0, x0 - margin) : x1 + margin]
        beside = ground[around][scores[around] <= OUTLINE_SCORE]
        if (inside > 1).sum() >= MIN_CORE_CELLS and beside.sum() > MIN_GROUND_AROUND * len(beside):
            rows.append([STRIDE * x0, STRIDE * y0, STRIDE * x1, STRIDE * y1, 0, 1 - 0.5 ** float(inside.max())])
    return np.reshape(rows, (-1, 6))


def _has_ruled_edge(picture: np.ndarray, box: np.ndarray) -> bool:
    """Whether a long, exactly level edge meets the box. A camera hardly ever films one."""
    x0, y0, x1, y1 = (box + np.array([-RULED_EDGE, -6, RULED_EDGE, 6])).clip(0).astype(int)
    part = picture[y0:y1, x0:x1].astype(np.int16)
    if min(part.shape[:2]) < 2:
        return False
    is_edge = (np.abs(np.diff(part, axis=0)).max(2) > EDGE_CONTRAST).view(np.uint8)
    return bool(cv2.erode(is_edge, np.ones((1, RULED_EDGE), np.uint8), borderValue=(0,)).any())


def may_be_graphic(track: PatchTrack, picture: np.ndarray) -> bool:
    """What looks like one is cleared only by moving with the pitch."""
    x, y = track.centre / picture.shape[1::-1]
    is_logo = min(x, 1 - x) < LOGO_SIDES and not LOGO_BANDS[0] < y < 1 - LOGO_BANDS[1]
    is_caption = not GRAPHIC_BANDS[0] < y < 1 - GRAPHIC_BANDS[1] and _has_ruled_edge(picture, track.box)
    pan, slip = np.linalg.norm([track.underneath, track.on_screen - track.underneath], axis=1)
    return bool((is_logo or is_caption) and not (pan > MIN_PAN and slip < 0.4 * pan))
