"""Gives each person a model-labelled outline, in sets that have only class masks or loose boxes."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from rtseg.core.files import replacing
from rtseg.core.geometry import areas, box_iou, heights, intersections
from rtseg.datasets.labelled import Shape, area_of
from rtseg.training.box_masks import box_instances
from rtseg.training.precision import bf16_where_native
from rtseg.training.soccer.repair import blobs, morph
from rtseg.training.soccer.sample import BACKGROUND, BALL, GROUND, PERSON, Sample, maybe, surely

DETECTOR = "facebook/detr-resnet-50"
DETECTOR_WIDTH, COCO_PERSON, SURE_SCORE = 736, 1, 0.9
NEAR_SHARE = 0.16  # of the picture's height. The detector is asked only about people who are taller.
SAME_PERSON_IOU = 0.6
WHOLE_IOU = 0.75  # of an outline's box with the detector's. With less, SAM has lost a part of him.
GRASS_LEVELS, MAX_GAP_SHARE = 16, 0.35
ARM_REACH = 0.1  # of his height: by this much a loose box is widened on each side


@cache
def _detector() -> Any:
    from transformers import DetrForObjectDetection, logging

    logging.set_verbosity_error()  # it lists the checkpoint's unused counters
    return DetrForObjectDetection.from_pretrained(DETECTOR).eval()


def _detect_people(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    small = cv2.resize(image, (DETECTOR_WIDTH, DETECTOR_WIDTH * height // width), interpolation=cv2.INTER_AREA)
    pixels = torch.from_numpy((small / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).float()
    with torch.inference_mode(), bf16_where_native(pixels.device):
        answer = _detector()(pixel_values=pixels[None].permute(0, 3, 1, 2))
    is_sure = answer.logits[0].float().softmax(-1)[:, COCO_PERSON] > SURE_SCORE
    centres, sides = np.hsplit(answer.pred_boxes[0, is_sure].float().numpy(), 2)
    return np.hstack([centres - sides / 2, centres + sides / 2]).clip(0, 1) * (width, height, width, height)


def _near_people(image: np.ndarray, cache_folder: Path) -> np.ndarray:
    path = cache_folder / f"{hashlib.sha256(DETECTOR.encode() + image.tobytes()).hexdigest()[:20]}.npy"
    if not path.exists():
        cache_folder.mkdir(parents=True, exist_ok=True)
        with replacing(path) as unfinished, unfinished.open("wb") as file:
            np.save(file, _detect_people(image))
    boxes = np.load(path)
    boxes = boxes[np.argsort(-areas(boxes))]
    is_a_part = np.tril(box_iou(boxes, boxes) > SAME_PERSON_IOU, -1).any(1)
    return np.asarray(boxes[~is_a_part & (heights(boxes) > NEAR_SHARE * len(image))])


def _without_specks(body: np.ndarray) -> np.ndarray:
    numbers, stats = blobs(body)
    return np.isin(numbers, 1 + np.flatnonzero(stats[:, 4] > 0.04 * stats[:, 4].sum()))


def _box_of(body: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect(body.view(np.uint8))
    return np.array([x, y, x + width, y + height], np.float32)


def add_outlined(sample: Sample, area: tuple[slice, slice], body: np.ndarray, box: np.ndarray, roles: int) -> None:
    """`body` is SAM's mask within `area`. It is about a pixel too wide, and fills the gaps between limbs."""
    pixels, is_grass = sample.image[area].astype(np.int16), ~body & maybe(sample.allowed[area], GROUND)
    sample.allowed[area][body] |= roles
    if is_grass.any():
        is_gap = body & (np.abs(pixels - np.median(pixels[is_grass], 0)).max(2) < GRASS_LEVELS)
        body = body & ~is_gap if is_gap.sum() < MAX_GAP_SHARE * body.sum() else body  # or his kit is green
    inside = cv2.erode(body.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > 0
    sample.allowed[area][inside] = roles
    sample.owners[area][body] = sample.add_person(box, roles)


def outline_loose_boxes(sample: Sample, shapes: list[Shape], roles: list[int], cache_folder: Path) -> np.ndarray:
    """Returns which of them were given an outline. One that fills its box unlike a body is not trusted."""
    boxes = np.reshape([shape.box for shape in shapes], (-1, 4))
    prompts = boxes + ARM_REACH * np.outer(heights(boxes), (-1, 0, 1, 0))
    instances = box_instances(sample.image, [Shape(0, prompt) for prompt in prompts], cache_folder)
    is_outlined, is_alone = np.zeros(len(boxes), bool), (intersections(prompts, prompts) > 0).sum(1) == 1
    for row, (prompt, height) in enumerate(zip(prompts, heights(boxes), strict=True)):
        area = area_of(prompt)
        body = _without_specks(instances[area] == row + 1)
        box = _box_of(body)
        is_outlined[row] = heights(box) > 0.75 * height and 0.12 < body.mean() < 0.55
        if is_outlined[row]:
            if is_alone[row]:  # with nothing known around it, an outline would be learned too wide
                surroundings = morph(body, cv2.MORPH_DILATE, 11) & ~morph(body, cv2.MORPH_DILATE, 3)
                sample.allowed[area][surroundings] &= BACKGROUND
            add_outlined(sample, area, body, box + np.tile((area[1].start, area[0].start), 2), roles[row])
    return is_outlined


def _add_near_person(sample: Sample, body: np.ndarray, detected: np.ndarray, roles: int) -> None:
    box = _box_of(_without_specks(body))
    is_whole = bool(box_iou(box[None], detected[None]).item() > WHOLE_IOU)
    sample.owners[body] = sample.add_person(box if is_whole else detected, roles, is_whole)


def outline_near_people(sample: Sample, cache_folder: Path, is_careful: bool) -> None:
    """Tell apart the large people of a class mask, which stand in huddles or are cut off by the picture's edge."""
    painted = surely(sample.allowed, PERSON)
    stats = blobs(painted)[1]
    if not (heights(stats) > NEAR_SHARE * len(painted)).any():
        return
    boxes = _near_people(sample.image, cache_folder)
    # The detector finds spectators too.
    boxes = boxes[[maybe(sample.allowed[area_of(box)], PERSON | GROUND).mean() > 0.2 for box in boxes]]
    instances = box_instances(sample.image, [Shape(0, box) for box in boxes], cache_folder)
    reach = len(painted) // 60
    for number, box in enumerate(boxes, 1):
        body = _without_specks(instances == number)
        if not body.any():
            continue
        if is_careful:  # the mask is finer than SAM's, which only says whose each part is
            roles = int(np.bincount(sample.allowed[body]).argmax())
            near = morph(body, cv2.MORPH_DILATE, reach) & (instances == 0)
            own = (body | near) & (sample.allowed == roles) & (sample.owners == 0)
            if not roles & ~PERSON and own.sum() > 0.6 * body.sum():
                _add_near_person(sample, own, box, roles)
        elif painted[body].mean() > 0.5:  # SAM's is the finer
            is_ball = sample.allowed == BALL
            rim = morph(body, cv2.MORPH_DILATE, reach // 2) & ~morph(body, cv2.MORPH_ERODE, reach // 3)
            spill = morph(body, cv2.MORPH_DILATE, 5 * reach) & painted & (instances == 0)
            sample.allowed[rim & ~painted & ~is_ball] |= PERSON
            sample.allowed[spill] |= BACKGROUND
            sample.allowed[body & ~rim & ~is_ball] = PERSON
            _add_near_person(sample, body & ~is_ball, box, PERSON)
