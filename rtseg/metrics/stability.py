"""How steady masks are, once optical flow has aligned them. A frozen mask can score well too."""

import cv2
import numpy as np

from rtseg.metrics.masks import confusion, iou

OUTSIDE = 255
FLOW_WIDTH = 960


def dense_flow(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """(height, width, 2): where each pixel of the grey picture `before` lies in `after`, as x and y."""
    height, width = before.shape
    scale = min(1, FLOW_WIDTH / max(width, height))
    first, second = (cv2.resize(p, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for p in (before, after))
    small = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(first, second, None)  # type: ignore[call-overload]
    places = cv2.resize(small / scale, (width, height))
    places[..., 0] += np.arange(width, dtype=np.float32)
    places[..., 1] += np.arange(height, dtype=np.float32)[:, None]
    return places


def warp_back(mask: np.ndarray, flow: np.ndarray) -> np.ndarray:
    return cv2.remap(mask, flow, None, cv2.INTER_NEAREST, borderValue=OUTSIDE)  # type: ignore[call-overload]


class Steadiness:
    """Pools stability and flicker over a clip. Pixels that leave the picture are left out."""

    def __init__(self, classes: int) -> None:
        self._counts = np.zeros((classes, classes), np.int64)
        self._flickered = self._followed = 0
        self._last: np.ndarray | None = None
        # The mask before last, the last one warped back to it, and the flow that did so.
        self._earlier: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    def add(self, mask: np.ndarray, flow: np.ndarray | None) -> None:
        """`flow` leads from the frame before to this one, and is None at the start of a shot."""
        if flow is None or self._last is None:
            self._last, self._earlier = mask, None
            return
        aligned = warp_back(mask, flow)
        self._counts += confusion(self._last, aligned, len(self._counts))
        if self._earlier:
            first, second, earlier_flow = self._earlier
            third = warp_back(aligned, earlier_flow)
            self._flickered += int(np.count_nonzero((first == third) & (first != second)))
            self._followed += int(np.count_nonzero(third != OUTSIDE))
        self._last, self._earlier = mask, (self._last, aligned, flow)

    @property
    def stability(self) -> np.ndarray:
        """(classes,): each mask's IoU with the next one warped back."""
        return iou(self._counts)

    @property
    def flicker(self) -> float:
        """The share of pixels whose class changes and changes back within three frames."""
        return self._flickered / self._followed if self._followed else float("nan")
