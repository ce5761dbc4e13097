"""What the pipeline yields for each frame."""

from dataclasses import dataclass, field, fields

import numpy as np

from rtseg.core.results import FrameRecord
from rtseg.video.frame import Frame


@dataclass(frozen=True, slots=True, kw_only=True)
class Result(FrameRecord):
    """A frame's record, with its pixels: about 5 MB at 1080p. To keep many, keep each one's `record`.

    Attributes:
        mask: (height, width) uint8, a key of `classes` for each displayed pixel. Empty if masks are off.
        instances: Where asked for, (height, width) uint8: n on the pixels of `objects[n - 1]`, and 0 elsewhere.
        matte: Where asked for, (height, width) uint8: how much of each pixel the chosen classes cover, out of 255.
        picture: The frame itself, in YUV.
        anomaly_scores: With `anomalies`, a coarse map that spans the frame, in which 1 is the threshold.
        logits: Where asked for, the network's own, as a coarse (rows, columns, classes) map that spans the frame.
    """

    mask: np.ndarray = field(repr=False)
    picture: Frame = field(repr=False)
    instances: np.ndarray | None = field(default=None, repr=False)
    matte: np.ndarray | None = field(default=None, repr=False)
    anomaly_scores: np.ndarray | None = field(default=None, repr=False)
    logits: np.ndarray | None = field(default=None, repr=False)

    @property
    def record(self) -> FrameRecord:
        """Everything but the pixels."""
        return FrameRecord(**{each.name: getattr(self, each.name) for each in fields(FrameRecord)})

    def rgb(self) -> np.ndarray:
        """The frame itself, as (height, width, 3) uint8."""
        return self.picture.rgb()
