"""The steps after tracking, which nothing earlier waits for: masks, anomalies and places on the pitch."""

from dataclasses import dataclass

import numpy as np

from rtseg.core.spaces import FrameSpaces
from rtseg.core.stopwatch import Stopwatch
from rtseg.masks.edges import FULL
from rtseg.masks.instances import number_instances
from rtseg.pipeline import letterbox
from rtseg.pipeline.placing import Placer
from rtseg.pipeline.result import Result
from rtseg.pipeline.scene import Composing, Observation, Pictures, Scene
from rtseg.pipeline.unknown import UnknownAnalyser


@dataclass
class Finisher:
    """Frames come in order."""

    classes: dict[int, str]
    composing: Composing
    with_logits: bool
    unknown: UnknownAnalyser | None
    placer: Placer | None
    stopwatch: Stopwatch

    def __post_init__(self) -> None:
        indices = {name: index for index, name in self.classes.items()}
        self._bars_label, self._shot = indices.get("audience", indices.get("background", 0)), -1

    def finish(self, seen: Observation, scene: Scene) -> Result:
        spaces, calibration = seen.spaces, seen.calibration
        self._shot += seen.motion.starts_shot
        pictures = scene.compose() if self.composing.masks else None
        mask, scores, instances, matte = np.empty((0, 0), np.uint8), None, None, None
        if self.unknown:
            with self.stopwatch("anomalies"):
                scores = letterbox.put_back(self.unknown.flag(scene, pictures, seen), spaces, 0)
        if self.placer:
            with self.stopwatch("positions"):
                calibration = self.placer.place(scene, seen)
        if pictures:
            mask = letterbox.put_back(pictures.mask, spaces, self._bars_label, per_pixel=True)
            instances = self._instances(scene, pictures, mask, spaces) if self.composing.instances else None
            matte = None if pictures.matte is None else self._matte(pictures.matte, mask, spaces)
        return Result(
            frame=seen.frame.index,
            time_s=float(seen.frame.time),
            shot=self._shot,
            objects=tuple(scene.objects),
            teams=scene.teams,
            camera=spaces.input_to_displayed.motion(seen.motion.matrix),
            classes=self.classes,
            view=calibration.view,
            homography=calibration.homography,
            pitch_size=calibration.pitch_size,
            mask=mask,
            instances=instances,
            matte=matte,
            picture=seen.frame,
            anomaly_scores=scores,
            logits=letterbox.put_back(seen.outputs["logits"], spaces, 0) if self.with_logits else None,
        )

    def _instances(self, scene: Scene, pictures: Pictures, mask: np.ndarray, spaces: FrameSpaces) -> np.ndarray:
        with self.stopwatch("instances"):
            owners = None if pictures.owners is None else letterbox.put_back(pictures.owners, spaces, 0, per_pixel=True)
            return number_instances(mask, scene.objects, owners, pictures.owner_ids)

    def _matte(self, matte: np.ndarray, mask: np.ndarray, spaces: FrameSpaces) -> np.ndarray:
        wanted, unknown = self.composing.matte_of, max(self.classes)
        matte = letterbox.put_back(matte, spaces, FULL if self._bars_label in wanted else 0, per_pixel=True)
        if self.unknown:
            matte[mask == unknown] = FULL if unknown in wanted else 0
        return matte
