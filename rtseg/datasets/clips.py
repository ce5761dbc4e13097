"""A clip's labels, and rtseg's own JSON for them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from av import FFmpegError

from rtseg.core.class_names import plain_name
from rtseg.core.classes import Label
from rtseg.core.errors import UsageError
from rtseg.datasets.labelled import finite
from rtseg.datasets.text import read_json
from rtseg.video.containers import open_file

DISTRACTOR = -1  # in place of a label, for somebody whom it is neither right nor wrong to find
_OBJECTS = {str(label): label for label in Label if Label.BALL <= label <= Label.PERSON}


@dataclass(frozen=True)
class FrameObjects:
    boxes: np.ndarray  # (n, 4): x0, y0, x1, y1 in pixels
    labels: np.ndarray
    ids: np.ndarray

    @classmethod
    def from_rows(cls, rows: list[list[float]]) -> "FrameObjects":
        """Each row is x, y, w, h, label, id."""
        x, y, width, height, labels, ids = np.array(rows, float).reshape(-1, 6).T
        return cls(np.c_[x, y, x + width, y + height], labels.astype(int), ids.astype(int))


@dataclass(frozen=True)
class LabelledClip:
    """Frames count from 0."""

    name: str
    video: Path
    labels_file: Path
    frames: dict[int, FrameObjects]
    pitches: dict[int, np.ndarray] = field(default_factory=dict)  # (points, 2) outlines
    uncounted: dict[int, FrameObjects] = field(default_factory=dict)  # labelled, but marked as not to be scored
    has_identities: bool = False
    size: tuple[int, int] | None = None  # of the labelled video, where that is stated
    length: int | None = None  # likewise, in frames

    @property
    def masks(self) -> Path | None:
        """A mask for each frame, as `--masks FILE.mkv` writes them."""
        path = self.video.with_suffix(".labels.mkv")
        return path if path.is_file() else None

    def read_masks(self, size: tuple[int, int]) -> Iterator[np.ndarray]:
        """Asking for more than there are is an error."""
        assert self.masks
        try:
            with open_file(self.masks) as container:
                for picture in container.decode(video=0):
                    if (picture.width, picture.height) != size:
                        raise UsageError(f"{self.masks}: its masks are not the clip's size")
                    yield picture.to_ndarray(format="gray")
        except (FFmpegError, IndexError):
            raise UsageError(f"{self.masks}: cannot be decoded") from None
        raise UsageError(f"{self.masks}: ends before the last labelled frame")


def _row(person: dict[str, Any]) -> list[float]:
    if (label := _OBJECTS.get(plain_name(str(person["class"])))) is None:
        raise ValueError(f"the class {person['class']!r} is none of {', '.join(_OBJECTS)}")
    box = finite(person["box"])
    if box.shape != (4,) or box[2:].min() < 0:
        raise ValueError("a box must be x, y, width and height")
    return [*box, label, 0]


def read_json_clip(video: Path) -> LabelledClip:
    path, frames, pitches = video.with_suffix(".json"), {}, {}
    if not isinstance(entries := read_json(path), list):
        raise UsageError(f"{path}: must be a list with an entry for each labelled frame")
    for place, entry in enumerate(entries, 1):
        try:
            number = finite(entry["frame"]).item()
            if (frame := int(number)) in frames or frame != number or frame < 0:
                raise ValueError(f"frame {number:g} is {'listed twice' if number in frames else 'not a count from 0'}")
            frames[frame] = FrameObjects.from_rows([_row(person) for person in entry["people"]])
            if entry.get("pitch"):
                pitches[frame] = finite(entry["pitch"]).astype(np.int32).reshape(-1, 2)
        except (KeyError, TypeError, ValueError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise UsageError(f"{path}, entry {place}: {cause}") from None
    return LabelledClip(video.stem, video, path, frames, pitches)
