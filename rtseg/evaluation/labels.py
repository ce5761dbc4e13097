"""Reads the labels of a clip: rtseg's JSON, or a MOTChallenge sequence."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rtseg.core.classes import Label
from rtseg.core.errors import UsageError
from rtseg.video.containers import open_file

# As SoccerNet's gameinfo.ini names them.
_MOT_ROLES = {
    "player team left": Label.TEAM_A,
    "player team right": Label.TEAM_B,
    "goalkeeper team left": Label.GOALKEEPER_A,
    "goalkeeper team right": Label.GOALKEEPER_B,
    "referee": Label.REFEREE,
    "ball": Label.BALL,
}


@dataclass(frozen=True)
class FrameObjects:
    boxes: np.ndarray  # (n, 4): x0, y0, x1, y1
    labels: np.ndarray
    ids: np.ndarray

    @classmethod
    def from_rows(cls, rows: list[list[float]]) -> "FrameObjects":
        """Each row is x, y, w, h, label, id."""
        table = np.array(rows, float).reshape(-1, 6)
        return cls(np.c_[table[:, :2], table[:, :2] + table[:, 2:4]], table[:, 4].astype(int), table[:, 5].astype(int))


@dataclass(frozen=True)
class LabelledClip:
    name: str
    video: Path
    frames: dict[int, FrameObjects]
    pitches: dict[int, np.ndarray]  # (points, 2) outlines
    has_identities: bool

    @property
    def masks(self) -> Path | None:
        """A mask for each frame, as `--masks FILE.mkv` writes them."""
        path = self.video.with_suffix(".labels.mkv")
        return path if path.is_file() else None

    def read_masks(self, size: tuple[int, int]) -> Iterator[np.ndarray]:
        assert self.masks
        with open_file(self.masks) as container:
            for picture in container.decode(video=0):
                if (picture.width, picture.height) != size:
                    raise UsageError(f"{self.masks}: its masks are not the clip's size")
                yield picture.to_ndarray(format="gray")


def _read_json(path: Path) -> LabelledClip:
    frames, pitches = {}, {}
    for entry in json.loads(path.read_bytes()):
        rows = [[*person["box"], Label[person["class"].upper()], 0] for person in entry["people"]]
        frames[entry["frame"]] = FrameObjects.from_rows(rows)
        if entry.get("pitch"):
            pitches[entry["frame"]] = np.array(entry["pitch"], np.int32).reshape(-1, 2)
    return LabelledClip(path.stem, path.with_suffix(".mp4"), frames, pitches, has_identities=False)


def _read_mot(folder: Path) -> LabelledClip:
    info = folder / "gameinfo.ini"
    text = info.read_text(encoding="utf-8-sig").replace("goalkeepers", "goalkeeper") if info.exists() else ""
    roles = {int(n): _MOT_ROLES.get(role.strip()) for n, role in re.findall(r"trackletID_(\d+)\s*=([^;\n]*)", text)}
    table = np.loadtxt(folder / "gt/gt.txt", delimiter=",", ndmin=2, encoding="utf-8-sig")
    rows: dict[int, list[list[float]]] = {frame: [] for frame in range(int(table[:, 0].max()))}
    for frame, identity, *box in table[(table[:, 6:7] != 0).all(1), :6].tolist():  # 0 there means "leave out"
        rows[int(frame) - 1].append([*box, roles.get(int(identity)) or Label.PERSON, identity])
    frames = {frame: FrameObjects.from_rows(found) for frame, found in rows.items()}
    video = folder if (folder / "img1").is_dir() else folder / "video.mp4"
    return LabelledClip(folder.resolve().name, video, frames, {}, has_identities=True)


def read_clips(path: Path) -> list[LabelledClip]:
    """A sequence's folder, a clip with `NAME.json` beside it, or a folder of either. Empty for anything else."""
    clips = []
    for entry in sorted(path.iterdir()) if path.is_dir() and not (path / "gt").is_dir() else [path]:
        labels = entry / "gt/gt.txt" if entry.is_dir() else entry.with_suffix(".json")
        try:
            if labels.is_file() and (entry.is_dir() or entry.suffix == ".mp4"):
                clips.append(_read_mot(entry) if entry.is_dir() else _read_json(labels))
        except (ValueError, KeyError, TypeError) as error:
            raise UsageError(f"{labels}: not usable labels ({error!r})") from None
    return clips
