"""Reads masks: a picture of colours or of class indices for each photograph."""

import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from rtseg.core.classes import MAX_CLASSES
from rtseg.core.errors import UsageError
from rtseg.datasets.labelled import BACKGROUND, UNLABELLED, Dataset, Labels, Picture
from rtseg.datasets.legend import SUPER_CUP, Legend, by_number

_MASK_NAME = re.compile(r"(.+?)(\.\w+___fuse|_mask|_label)")
_MASK_FOLDERS = {"masks", "mask", "labels", "annotations", "ann_dir", "segmentationclass"}
_OTHER_EXPORTS = re.compile(r"___save|/SegmentationObject/")
_UNLABELLED_COLOURS = (0x000000, 0xE0E0C0)  # unless the legend names them; the second is Pascal VOC's border
_GREY = 0x010101


def _runs(path: Path, as_colours: bool) -> tuple[np.ndarray, np.ndarray, tuple[int, int]]:
    """The value (0xRRGGBB, with index n as grey n) and length of each run of pixels, and the size."""
    try:
        with Image.open(path) as image:
            if image.mode in ("RGB", "RGBA") or (image.mode == "P" and as_colours):
                rgba = np.asarray(image.convert("RGBA")).view(">u4").ravel()
            else:
                rgba = np.asarray(image.getchannel(0) if image.mode == "LA" else image).ravel()
            size = image.size
    except (OSError, ValueError, Image.DecompressionBombError):
        raise UsageError(f"{path}: not a readable picture") from None
    starts = np.r_[0, 1 + np.flatnonzero(rgba[1:] != rgba[:-1])]
    values = rgba[starts].astype(np.int64)
    if rgba.dtype == ">u4":
        values = np.where(values & 0xFF, values >> 8, 0)
    elif ((values > UNLABELLED) & (values != 0xFFFF)).any():
        raise UsageError(f"{path}: holds the index {values.max()}; a mask has at most {MAX_CLASSES} classes")
    else:
        values = np.minimum(values, UNLABELLED) * _GREY
    return values, np.diff(starts, append=len(rgba)), size


def _describe(value: int) -> str:
    return f"the index {value & 0xFF}" if value % _GREY == 0 else f"the colour #{value:06x}"


def _labels(path: Path, table: dict[int, int], as_colours: bool, size: tuple[int, int]) -> Labels:
    values, lengths, own = _runs(path, as_colours)
    if own != size:
        raise UsageError(f"{path}: the mask is {own[0]}x{own[1]}, and its picture {size[0]}x{size[1]}")
    distinct, which = np.unique(values, return_inverse=True)
    if strangers := [value for value in distinct.tolist() if value not in table]:
        hint = "; was it resized with smoothing, or saved lossily?" if len(strangers) > 8 else ""
        raise UsageError(f"{path}: {_describe(strangers[0])} belongs to no class{hint}")
    indices = np.array([table[value] for value in distinct.tolist()], np.uint8)
    return Labels(np.repeat(indices[which], lengths).reshape(size[::-1]), None)


def _guess_legend(paths: list[Path]) -> Legend:
    def distinct(path: Path) -> set[int]:
        values = set(np.unique(_runs(path, False)[0]).tolist())
        if len(values) > MAX_CLASSES // 2:
            raise UsageError(f"{path}: has {len(values)} values; was it resized with smoothing, or saved lossily?")
        return values

    values = distinct(paths[0])
    if values - {0} and {f"#{value:06x}" for value in values - {0}} <= SUPER_CUP.keys():
        return SUPER_CUP
    with ThreadPoolExecutor() as pool:
        values = values.union(*pool.map(distinct, paths))
    if values <= {0, 0xFFFFFF}:
        return {"#000000": BACKGROUND, "#ffffff": "class_1"}
    if all(value % _GREY == 0 for value in values):
        return {index: f"class_{index}" for value in sorted(values) if (index := value & 0xFF) != UNLABELLED}
    return {f"#{value:06x}": f"#{value:06x}" if value else BACKGROUND for value in sorted(values)}


def _table(legend: Legend) -> tuple[tuple[str, ...], dict[int, int]]:
    colours = {int(key[1:], 16): name for key, name in legend.items() if isinstance(key, str)}
    numbered = {index * _GREY: name for index, name in enumerate(by_number(legend))}
    classes = tuple(dict.fromkeys((colours or numbered).values()))
    table = dict.fromkeys(_UNLABELLED_COLOURS if colours else (UNLABELLED * _GREY,), UNLABELLED)
    return classes, table | {value: classes.index(name) for value, name in (colours or numbered).items()}


def _pair(folder: Path, images: list[Path]) -> dict[Path, Path]:
    masks: dict[str, list[Path]] = defaultdict(list)
    photographs = []
    for path in images:
        named = _MASK_NAME.fullmatch(path.stem)
        if named or _MASK_FOLDERS & {part.lower() for part in path.relative_to(folder).parts[:-1]}:
            masks[named[1] if named else path.stem].append(path)
        elif not _OTHER_EXPORTS.search(path.as_posix()):
            photographs.append(path)
    pairs = {}
    for path in photographs if masks else []:
        candidates = masks.get(path.stem) or masks.get(path.name)
        if not candidates:
            raise UsageError(f"{path}: has no mask")
        pairs[path] = mask = max(candidates, key=lambda mask: len(set(mask.parts) & set(path.parts[:-1])))
        if mask.suffix.lower() in (".jpg", ".jpeg"):
            raise UsageError(f"{mask}: JPEG changes a mask's values; export the masks as PNG")
    return pairs


def read_masks(folder: Path, images: list[Path], legend: Legend | None) -> Dataset | None:
    if not (pairs := _pair(folder, images)):
        return None
    as_colours = any(isinstance(key, str) for key in legend or ())
    legend = legend or _guess_legend(list(pairs.values()))
    classes, table = _table(legend)
    pictures = [Picture(path, partial(_labels, mask, table, as_colours)) for path, mask in pairs.items()]
    return Dataset(folder, "colour masks" if isinstance(next(iter(legend)), str) else "index masks", classes, pictures)
