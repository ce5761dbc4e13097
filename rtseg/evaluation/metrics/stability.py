"""How steady masks are, once optical flow has aligned them. A frozen mask can score well too."""

import cv2
import numpy as np

from rtseg.evaluation.metrics.masks import confusion, iou, ratio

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
        # Rows are the class in the first of three frames. Column 1 counts flickers, and column 0 the rest.
        self._triples = np.zeros((classes, 2), np.int64)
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
            verdicts = ((first == third) & (first != second)).view(np.uint8) | (third == OUTSIDE) * np.uint8(OUTSIDE)
            self._triples += confusion(first, verdicts, len(self._counts))[:, :2]
        self._last, self._earlier = mask, (self._last, aligned, flow)

    @property
    def stability_by_class(self) -> np.ndarray:
        """Each mask's IoU with the next one warped back; NaN for a class that never appears."""
        return iou(self._counts)

    @property
    def stability(self) -> float:
        return float(np.nanmean(self.stability_by_class)) if self._counts.any() else float("nan")

    @property
    def flicker_by_class(self) -> np.ndarray:
        """The share of a class's pixels that change and change back within three frames."""
        return ratio(self._triples[:, 1], self._triples.sum(1))

    @property
    def flicker(self) -> float:
        return float(self._triples[:, 1].sum() / self._triples.sum()) if self._triples.any() else float("nan")
