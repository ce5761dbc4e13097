"""One small dataset, written as each labelling tool exports it."""

import json
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

CLASSES = ("background", "cone", "=bib, red")
COLOURS = np.array([[0, 0, 0], [250, 50, 83], [250, 51, 83]], np.uint8)
WIDTH, HEIGHT = 160, 128


@cache
def scenes(count=14):
    """Each picture with its mask and its objects, as class and box."""
    rng, made = np.random.default_rng(0), []
    for _ in range(count):
        image = cv2.resize(rng.integers(0, 90, (4, 5, 3), np.uint8) + np.uint8([0, 90, 0]), (WIDTH, HEIGHT))
        mask, objects = np.zeros((HEIGHT, WIDTH), np.uint8), []
        for index, left, colour in ((1, 4, (250, 160, 20)), (2, 84, (200, 20, 200))):
            x, y = left + int(rng.integers(40)), int(rng.integers(4, 84))
            image[y : y + 36, x : x + 30], mask[y : y + 36, x : x + 30] = colour, index
            objects.append((index, x, y, x + 30, y + 36))
        made.append((image, mask, objects))
    return made


def save(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        Path(path).write_text(content, encoding="utf-8-sig", newline="\r\n")
    else:
        (content if isinstance(content, Image.Image) else Image.fromarray(content)).save(path)


def _corners(x0, y0, x1, y1):
    return [x0, y0, x1, y0, x1, y1, x0, y1]


def cvat(root):
    lines = (f"{name}:{r},{g},{b}::\n" for name, (r, g, b) in zip(CLASSES, COLOURS, strict=True))
    save(f"{root}/labelmap.txt", "# label:color_rgb:parts:actions\n" + "".join(lines))
    for n, (image, mask, _) in enumerate(scenes()):
        save(f"{root}/JPEGImages/{n}.png", image)
        save(f"{root}/SegmentationClass/{n}.png", COLOURS[mask])
        save(f"{root}/SegmentationObject/{n}.png", mask)


def roboflow_masks(root):
    rows = (f'{index},"{name}"\n' for index, name in enumerate(CLASSES))
    save(f"{root}/_classes.csv", "Pixel Value, Class\n" + "".join(rows))
    for n, (image, mask, _) in enumerate(scenes()):
        save(f"{root}/{n}.png", image)
        save(f"{root}/{n}_mask.png", mask.astype(np.uint16))


def palette_masks(root):
    save(f"{root}/classes.txt", "\n".join(CLASSES))
    for stray in ("audit.png", "runs/mine/curves.png"):
        save(f"{root}/{stray}", scenes()[0][0])
    save(f"{root}/images/._0.png", "left by macOS")
    for n, (image, mask, _) in enumerate(scenes()):
        save(f"{root}/images/{n}.png", image)
        indexed = Image.fromarray(mask)
        indexed.putpalette(COLOURS.tobytes())
        save(f"{root}/masks/{n}.png", indexed)


def yolo(root, as_boxes=False):
    save(f"{root}/data.yaml", f"names: {json.dumps(CLASSES[1:])}")
    for n, (image, _, objects) in enumerate(scenes()):
        part, rows = "train" if n < 11 else "val", []
        for index, x0, y0, x1, y1 in objects:
            numbers = [(x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0] if as_boxes else _corners(x0, y0, x1, y1)
            rows.append(" ".join(map(str, [index - 1, *(np.reshape(numbers, (-1, 2)) / (WIDTH, HEIGHT)).ravel()])))
        save(f"{root}/images/{part}/{n}.png", image)
        save(f"{root}/labels/{part}/{n}.txt", "\n".join(rows))


def coco(root):
    """Polygons, compressed RLE and plain RLE in turn, with the exporter's own paths and an unused parent class."""
    from pycocotools import mask as rle

    categories = [
        {"id": 10 * index, "name": name, "supercategory": "kit"} for index, name in enumerate(("kit", *CLASSES[1:]))
    ]
    document = {"categories": categories, "images": [], "annotations": []}
    for n, (image, mask, objects) in enumerate(scenes()):
        save(f"{root}/pictures/{n}.png", image)
        document["images"].append({"id": n, "file_name": f"C:\\upload\\{n}.png", "width": WIDTH, "height": HEIGHT})
        for index, *box in objects:
            flat = (mask == index).ravel("F")
            runs = np.diff(np.r_[0, 1 + np.flatnonzero(flat[1:] != flat[:-1]), len(flat)]).tolist()
            packed = rle.encode(np.asfortranarray((mask == index).astype(np.uint8)))["counts"].decode()
            outline = [[_corners(*box)], *({"size": [HEIGHT, WIDTH], "counts": c} for c in (packed, runs))][n % 3]
            document["annotations"].append(
                {"id": 2 * n + index, "image_id": n, "category_id": 10 * index, "segmentation": outline}
            )
    save(f"{root}/annotations/instances_default.json", json.dumps(document))
