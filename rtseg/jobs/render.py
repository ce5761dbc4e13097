"""Draws saved tracks on their video."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rtseg.core.class_names import is_ball
from rtseg.core.errors import UsageError
from rtseg.core.results import Team, TrackedObject
from rtseg.core.threads import run_ahead
from rtseg.jobs.spot_checks import SpotChecks
from rtseg.match.identities import SIDES
from rtseg.match.playback import Playback
from rtseg.outputs.overlay import Overlay
from rtseg.pipeline.result import Result
from rtseg.video.frame import Frame
from rtseg.video.source import Source

FRAMES_AHEAD = 8  # between the threads that decode, paint and encode
MAX_OUTSIDE = 0.02  # of the boxes, whose centres may lie beyond the frame while they are predicted
LATE_S = 0.5  # by which tracks may outlast their video
_NO_MASK = np.empty((0, 0), np.uint8)


def _camera_motion(before: tuple[TrackedObject, ...], after: tuple[TrackedObject, ...]) -> np.ndarray:
    """Tracks do not hold it. The shift that most people share is near enough for the ball's short trail."""
    earlier = {found.track_id: found.centre for found in before if not is_ball(found.class_name)}
    moves = [(*found.centre, *earlier[found.track_id]) for found in after if found.track_id in earlier]
    motion = np.eye(2, 3)
    if moves:
        x, y, earlier_x, earlier_y = np.array(moves).T
        motion[:, 2] = np.sort([x - earlier_x, y - earlier_y])[:, len(moves) // 2]
    return motion


@dataclass(frozen=True)
class Rendering:
    """`rows` are all of the file at `path`, and `tracks` is from `identify`."""

    source: Source
    path: Path
    rows: pd.DataFrame
    tracks: pd.DataFrame
    teams: tuple[Team, Team]
    pitch_size: tuple[float, float]
    overlay: Overlay

    def _another_video(self, sign: str) -> UsageError:
        return UsageError(f"{self.path}: not the tracks of {self.source.name}; {sign}")

    def frames(self, start_s: float, duration_s: float) -> Generator[Frame]:
        """Painted. Raises `UsageError` as soon as the tracks prove to be another video's, at the latest at the end."""
        rows, (width, height) = self.rows, self.source.size
        if ((rows["x"] + rows["w"] / 2 > width) | (rows["y"] + rows["h"] / 2 > height)).mean() > MAX_OUTSIDE:
            raise self._another_video(f"their boxes reach beyond its {width}x{height} pixels")
        wanted = rows[rows["time_s"].between(start_s - 1, start_s + duration_s + 1)]
        playback, checks, last_s = Playback(wanted, self.tracks), SpotChecks(), None
        before: tuple[TrackedObject, ...] = ()
        with closing(run_ahead(self.source.frames(start_s, duration_s), FRAMES_AHEAD, "decoder")) as frames:
            for frame in frames:
                result = self._result(frame, playback, checks, before)
                if checks.is_another_video():
                    break
                self.overlay.advance(result)
                yield self.overlay.paint(result)
                before, last_s = result.objects, result.time_s
        if checks.is_another_video(is_last=True):
            raise self._another_video("their boxes hold nobody in its pictures")
        expected_s = rows["time_s"][rows["time_s"] < start_s + duration_s].max()
        if last_s is None or last_s + max(LATE_S, 2 / float(self.source.rate)) < expected_s:
            raise self._another_video(f"they go on to {rows['time_s'].iloc[-1]:.1f} s, past its end")

    def _result(
        self, frame: Frame, playback: Playback, checks: SpotChecks, before: tuple[TrackedObject, ...]
    ) -> Result:
        rows, time_s = playback.rows_of(frame.index), float(frame.time)
        objects = playback.objects(rows)
        if objects and abs(playback.time_s(rows) - time_s) > 0.6 / self.source.rate:
            times = f"{playback.time_s(rows):.2f} s in them, and at {time_s:.2f} s in it"
            raise self._another_video(f"frame {frame.index} is at {times}")
        checks.look(frame, objects)
        team_a, team_b = (
            team if team.is_pinned else replace(team, colour=checks.shirts.get(side))
            for side, team in zip(SIDES, self.teams, strict=True)
        )
        return Result(
            frame=frame.index,
            time_s=time_s,
            shot=playback.shot(rows),
            objects=objects,
            teams=(team_a, team_b),
            camera=_camera_motion(before, objects),
            classes=playback.classes,
            pitch_size=self.pitch_size,
            mask=_NO_MASK,
            picture=frame,
        )
