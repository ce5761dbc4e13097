"""Turns boxes into model-labelled instance masks with SAM 2.1."""

import hashlib
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from rich.progress import track

from rtseg.core.errors import UsageError
from rtseg.core.files import replacing
from rtseg.datasets import yolo
from rtseg.datasets.labelled import Shape, area_of, file_digest, read_rgb
from rtseg.datasets.legend import find_legend_file
from rtseg.training.precision import bf16_where_native

TEACHER = "facebook/sam2.1-hiera-tiny"
# A distant player is a few cells of SAM's mask grid. So each box is enlarged into a tile of its
# own, and a sheet of tiles shares one pass of the encoder.
TILE_WIDTH, TILE_HEIGHT, SHEET = 64, 128, 512
TILES_ACROSS = SHEET // TILE_WIDTH
TILES_PER_SHEET = TILES_ACROSS * (SHEET // TILE_HEIGHT)
BOX_SHARE_OF_TILE = 0.75
LARGE_SHARE = 0.28  # of the picture's height. A taller box has more cells in the whole picture than in a tile.


class Teacher:
    def __init__(self) -> None:
        from transformers import Sam2Config, Sam2Model, logging

        logging.set_verbosity_error()  # it warns that the checkpoint also has parts for video
        config: Any = Sam2Config.from_pretrained(TEACHER)
        config.prompt_encoder_config.image_size = SHEET
        config.vision_config.backbone_feature_sizes = [[SHEET // s] * 2 for s in (4, 8, 16)]
        self._model = Sam2Model.from_pretrained(TEACHER, config=config).eval()

    def logits(self, sheet: np.ndarray, prompts: np.ndarray) -> np.ndarray:
        """One (SHEET / 4, SHEET / 4) map for each prompt box."""
        pixels = (sheet / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        with torch.inference_mode(), bf16_where_native(self._model.device):
            answer = self._model(
                pixel_values=torch.from_numpy(pixels).float().permute(2, 0, 1)[None],
                input_boxes=torch.from_numpy(prompts).float()[None],
                multimask_output=False,
            )
        return answer.pred_masks[0, :, 0].float().numpy()


_teacher = cache(Teacher)


def _inside(box: np.ndarray, logits: np.ndarray, to_image: np.ndarray, image: np.ndarray) -> np.ndarray:
    mask, area = np.zeros(image.shape[:2], bool), area_of(box)
    mask[area] = cv2.warpAffine(logits, to_image, image.shape[1::-1])[area] > 0
    return mask


def _small_masks(image: np.ndarray, boxes: np.ndarray) -> Iterator[np.ndarray]:
    """A boolean mask at the picture's size for each box, for up to one sheet of boxes."""
    sheet = np.zeros((SHEET, SHEET, 3), np.uint8)
    tile_size = np.array([TILE_WIDTH, TILE_HEIGHT])
    prompts, to_images = [], []
    for index, box in enumerate(boxes):
        corner = tile_size * (index % TILES_ACROSS, index // TILES_ACROSS)
        zoom = BOX_SHARE_OF_TILE * (tile_size / np.maximum(box[2:] - box[:2], 1)).min()
        shift = tile_size / 2 - zoom * (box[:2] + box[2:]) / 2
        sheet[corner[1] :, corner[0] :][:TILE_HEIGHT, :TILE_WIDTH] = cv2.warpAffine(
            image,
            np.c_[np.eye(2) * zoom, shift + (zoom - 1) / 2],
            (TILE_WIDTH, TILE_HEIGHT),
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )
        prompts.append(box * zoom + np.tile(shift + corner, 2))
        to_images.append(np.c_[np.eye(2) * 4 / zoom, (2 - shift - corner) / zoom - 0.5])
    for box, logits, to_image in zip(boxes, _teacher().logits(sheet, np.array(prompts)), to_images, strict=True):
        yield _inside(box, logits, to_image, image)


def _large_masks(image: np.ndarray, boxes: np.ndarray) -> Iterator[np.ndarray]:
    zoom = SHEET / np.array(image.shape[1::-1])
    whole = cv2.resize(image, (SHEET, SHEET), interpolation=cv2.INTER_AREA)
    for box, logits in zip(boxes, _teacher().logits(whole, boxes * np.tile(zoom, 2)), strict=True):
        yield _inside(box, logits, np.c_[np.diag(4 / zoom), 2 / zoom - 0.5], image)


def _cached_instances(image: np.ndarray, shapes: list[Shape], cache: Path) -> Path:
    """A 16-bit PNG, named by all that it depends on, so that an edited picture or label never meets an old one."""
    boxes = np.array([shape.box for shape in shapes], np.float64)
    digest = hashlib.sha256(repr((TEACHER, image.shape, boxes.tolist())).encode() + image.tobytes()).hexdigest()
    if (path := cache / f"{digest[:20]}.png").exists():
        return path
    instances = np.zeros(image.shape[:2], np.uint16)
    far_to_near = sorted(range(len(shapes)), key=lambda row: shapes[row].box[3])
    is_large = [shape.box[3] - shape.box[1] > LARGE_SHARE * len(image) for shape in shapes]
    for masks, wanted in ((_small_masks, False), (_large_masks, True)):
        chosen = [row for row in far_to_near if is_large[row] == wanted]
        for first in range(0, len(chosen), TILES_PER_SHEET):
            rows = chosen[first : first + TILES_PER_SHEET]
            for row, mask in zip(rows, masks(image, boxes[rows]), strict=True):
                instances[mask] = row + 1
    cache.mkdir(parents=True, exist_ok=True)
    with replacing(path) as unfinished:
        unfinished.write_bytes(cv2.imencode(".png", instances)[1].tobytes())
    return path


def box_instances(image: np.ndarray, shapes: list[Shape], cache: Path) -> np.ndarray:
    """(height, width): n where the pixel belongs to the nth shape, counted from 1, and 0 elsewhere.

    `cache` is a folder, which any number of datasets may share.
    """
    packed = np.fromfile(_cached_instances(image, shapes, cache), np.uint8)
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_UNCHANGED))


def write_box_masks(folder: Path, output: Path, overwrite: bool = False) -> None:
    """Bring `output/NAME.png` up to date for each picture. Only `overwrite` replaces one that somebody retouched."""
    cache, images = output / ".cache", yolo.list_images(folder)
    is_pose = yolo.has_keypoints(find_legend_file(folder, folder.iterdir()))
    ours = {file_digest(path) for path in cache.glob("*.png")}
    for path in track(images, "Masks from boxes"):
        image, target = read_rgb(path), (output / path.relative_to(folder / "images")).with_suffix(".png")
        shapes = yolo.read_shapes(yolo.label_path(path), image.shape[1], image.shape[0], is_pose=is_pose)
        made = _cached_instances(image, shapes, cache)
        ours.add(file_digest(made))
        if target.exists() and file_digest(target) not in ours and not overwrite:
            raise UsageError(f"{target}: was retouched, or made from other labels; add --overwrite to replace")
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as unfinished:
            shutil.copyfile(made, unfinished)
