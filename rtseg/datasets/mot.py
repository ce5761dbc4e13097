"""Reads a MOTChallenge sequence's labels, and leaves out what TrackEval does."""

import logging
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from rtseg.core.class_names import object_label, plain_name
from rtseg.core.classes import Label
from rtseg.core.errors import UsageError
from rtseg.core.ini import read_ini
from rtseg.datasets.clips import DISTRACTOR, FrameObjects, LabelledClip
from rtseg.datasets.legend import by_number, read_legend
from rtseg.datasets.text import read_table

LABELS_FILE = "gt/gt.txt"
MAX_FRAMES = 1_000_000  # over five hours at 50 FPS
NO_CLASS, PEDESTRIAN, LAST_CLASS = -1, 1, 13
DISTRACTORS = (2, 7, 8, 12)  # on a vehicle, static, a distractor, a reflection: finding one is neither right nor wrong
# As SoccerNet's gameinfo.ini names them.
_ROLES = {
    "player_team_left": Label.TEAM_A,
    "player_team_right": Label.TEAM_B,
    "goalkeeper_team_left": Label.GOALKEEPER_A,
    "goalkeeper_team_right": Label.GOALKEEPER_B,
    "goalkeepers_team_left": Label.GOALKEEPER_A,
    "goalkeepers_team_right": Label.GOALKEEPER_B,
    "referee": Label.REFEREE,
    "ball": Label.BALL,
}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Row:
    frame: int
    identity: int
    box: list[float]  # x, y, width, height
    is_counted: bool
    kind: float  # the class, or in the first MOTChallenge's ten columns, a position in metres


def _row(cells: list[str]) -> _Row:
    frame, identity, x, y, width, height, *rest = numbers = [float(cell) for cell in filter(None, cells)]
    if not (all(cells[:6]) and all(map(math.isfinite, numbers)) and frame.is_integer() and identity.is_integer()):
        raise ValueError
    if min(frame, width, height) < 0:
        raise ValueError
    flag, kind = rest[0] if rest else 1, rest[1] if len(rest) > 1 else NO_CLASS
    return _Row(int(frame), int(identity), [x, y, width, height], flag != 0, kind)


def _read_rows(path: Path) -> list[_Row]:
    rows: dict[tuple[int, int], _Row] = {}
    for line, cells in read_table(path).items():
        try:
            row = _row(cells)
        except ValueError:
            raise UsageError(f"{path}, line {line}: must begin with the numbers frame,id,x,y,width,height") from None
        if rows.setdefault((row.frame, row.identity), row) is not row:
            raise UsageError(f"{path}, line {line}: id {row.identity} appears twice in frame {row.frame}")
    return list(rows.values())


def _classes(path: Path, rows: list[_Row]) -> tuple[dict[float, Label], tuple[int, ...]]:
    """The values of the class column that are scored, each with its label, and those that mark distractors."""
    kinds = {row.kind for row in rows}
    if (names_file := path.with_name("labels.txt")).is_file():  # CVAT's, counted from 1
        names = dict(enumerate(by_number(read_legend(names_file)), 1))
        if unnamed := kinds - names.keys():
            raise UsageError(f"{path}: has class {min(unnamed):g}, which {names_file.name} does not name")
        return {kind: label for kind, name in names.items() if (label := object_label(name))}, ()
    if max(kinds, default=0) < PEDESTRIAN or any(kind % 1 for kind in kinds):
        return dict.fromkeys(kinds, Label.PERSON), ()
    if min(kinds) < PEDESTRIAN or max(kinds) > LAST_CLASS:
        raise UsageError(f"{path}: its classes are not MOTChallenge's, where 1 is a person; name them in labels.txt")
    return {PEDESTRIAN: Label.PERSON}, DISTRACTORS


def _roles(path: Path) -> dict[int, Label]:
    """By identity. A value is a role, then a semicolon and the shirt's number."""
    values = {key.removeprefix("trackletid_"): value.partition(";")[0] for key, value in read_ini(path).items()}
    return {int(key): _ROLES.get(plain_name(role), Label.PERSON) for key, role in values.items() if key.isdecimal()}


def read_sequence(folder: Path) -> LabelledClip:
    path, roles = folder / LABELS_FILE, _roles(folder / "gameinfo.ini")
    rows = _read_rows(path)
    classes, distractors = _classes(path, rows)
    first, last = min([1, *(row.frame for row in rows)]), max([0, *(row.frame for row in rows)])
    if first == 0:
        logger.info("%s: has a frame 0, so its frames are taken to count from 0", path)
    if last > MAX_FRAMES:
        raise UsageError(f"{path}: has a frame {last}, and the limit is {MAX_FRAMES}")
    counted: dict[int, list[list[float]]] = {frame: [] for frame in range(last - first + 1)}
    uncounted: dict[int, list[list[float]]] = defaultdict(list)
    for row in rows:
        if row.is_counted and row.kind in classes:
            counted[row.frame - first].append([*row.box, roles.get(row.identity, classes[row.kind]), row.identity])
        else:
            label = DISTRACTOR if row.kind in distractors else Label.PERSON
            uncounted[row.frame - first].append([*row.box, label, row.identity])
    if not any(counted.values()):
        raise UsageError(f"{path}: has no row to score; one needs a flag other than 0, and the class of a person")
    if uncounted:
        logger.info("%s: %d rows are left out by their flag or class", path, sum(map(len, uncounted.values())))
    stated = {key: int(value) for key, value in read_ini(folder / "seqinfo.ini").items() if value.isdecimal()}
    return LabelledClip(
        folder.resolve().name,
        folder if (folder / "img1").is_dir() else folder / "video.mp4",
        path,
        {frame: FrameObjects.from_rows(found) for frame, found in counted.items()},
        uncounted={frame: FrameObjects.from_rows(found) for frame, found in uncounted.items()},
        has_identities=True,
        size=(stated["imwidth"], stated["imheight"]) if stated.get("imwidth") and stated.get("imheight") else None,
        length=stated.get("seqlength"),
    )
