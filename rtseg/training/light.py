"""Varies a crop's light, blur and compression."""

import cv2
import numpy as np
from numpy.random import Generator


def relight(image: np.ndarray, rng: Generator) -> np.ndarray:
    hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV)
    levels = np.arange(256.0)
    table = np.stack(
        [
            (levels + rng.normal(0, 4.5)) % 180,
            levels * np.exp(rng.normal(0, 0.25)),
            255 * (levels / 255) ** np.exp(rng.normal(0, 0.22)) * rng.uniform(0.75, 1.25),
        ],
        1,
    )
    image = cv2.cvtColor(cv2.LUT(hsv, table.clip(0, 255).astype(np.uint8)[None]), cv2.COLOR_HSV2RGB)
    image = cv2.transform(image, np.c_[np.diag(rng.normal(1, 0.04, 3)), np.full(3, rng.normal(0, 8))])
    if rng.random() < 0.15:  # the shadow of a stand
        light = np.ones(image.shape[:2], np.float32)
        corners = (rng.uniform(-0.7, 1.7, (4, 2)) * image.shape[1::-1]).astype(np.int32)
        cv2.fillPoly(light, [corners], rng.uniform(0.35, 0.7))
        light = cv2.blur(light, (int(rng.integers(2, 12)),) * 2) * rng.uniform(1, 1.3)
        image = (image * light[..., None]).clip(0, 255).astype(np.uint8)
    return image


def degrade(image: np.ndarray, rng: Generator) -> np.ndarray:
    choice = rng.random()
    if choice < 0.15:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.1))
    elif choice < 0.3:  # a pan
        image = cv2.blur(image, (int(rng.choice([3, 3, 5, 7])), 1))
    elif choice < 0.42:
        image = cv2.addWeighted(image, 1.7, cv2.GaussianBlur(image, (0, 0), 1.0), -0.7, 0)
    if rng.random() < 0.4:
        packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])[1]
        image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR))
    return image
