"""Stages duels in which one player stoops before another, so that his head lies on a body that is not his."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from rtseg.training.soccer.cutouts import Bank, Cutout
from rtseg.training.soccer.kits import Kit
from rtseg.training.soccer.paste import paste_person
from rtseg.training.soccer.sample import GROUND, Sample, without_objects

HIP, WAISTBAND = 0.5, 0.05  # of his height: where he bends, and how far the two halves overlap there
HEAD = 0.12  # of his height
STOOP_DEGREES = 10, 60


def dressed(cutout: Cutout, kit: Kit, rng: Generator) -> Cutout:
    """While he is upright, which is how a kit knows where each garment lies."""
    alone = without_objects(cutout.pixels[..., :3].copy(), GROUND)
    number = alone.add_person(np.array([0, 0, *alone.owners.shape[::-1]]), cutout.classes)
    alone.owners[cutout.pixels[..., 3] > 0] = number
    kit.dress(alone, number, rng)
    return replace(cutout, pixels=np.dstack([alone.image, cutout.pixels[..., 3]]))


def stooped(cutout: Cutout, degrees: float) -> Cutout:
    """Turned about the hips from the waist up."""
    height = len(cutout.pixels)
    hip, band = round(HIP * height), round(WAISTBAND * height)
    legs = cv2.copyMakeBorder(cutout.pixels, band, 0, hip + band, hip + band, cv2.BORDER_CONSTANT)
    trunk, waist = legs.copy(), legs[hip : hip + 2 * band + 1, :, 3].sum(0) + 1e-6
    legs[:hip], trunk[hip + 2 * band :] = 0, 0
    turn = cv2.getRotationMatrix2D((float(np.average(np.arange(len(waist)), weights=waist)), hip + band), degrees, 1)
    trunk = cv2.warpAffine(trunk, turn, trunk.shape[1::-1], flags=cv2.INTER_NEAREST)
    pixels = np.where(trunk[..., 3:] >= legs[..., 3:], trunk, legs)
    x, y, across, down = cv2.boundingRect(pixels[..., 3].copy())
    return replace(cutout, pixels=np.ascontiguousarray(pixels[y : y + down, x : x + across]))


def paste_duel(
    crop: Sample, bank: Bank, kits: tuple[Kit, Kit], feet: np.ndarray, height: float, rng: Generator
) -> None:
    """The one who stoops stands at `feet`. His opponent is behind his head, or now and then before it."""

    def player(kit: Kit, degrees: float) -> tuple[Cutout, float]:
        upright = bank.draw(height, rng)
        bent = stooped(dressed(upright, kit, rng) if rng.random() < 0.75 else upright, degrees)
        return bent, height * len(bent.pixels) / len(upright.pixels)

    front, front_height = player(kits[0], rng.uniform(*STOOP_DEGREES))
    number = paste_person(crop, front, feet, front_height, rng)
    rows, columns = np.nonzero(crop.owners == number) if number else ((), ())
    if not len(rows):
        return
    head_x = np.mean(columns, where=rows < np.min(rows) + HEAD * height)
    back, back_height = player(kits[1], abs(rng.normal(0, 15)))
    place = np.array([head_x, feet[1]]) + height * rng.normal((0, -0.1), (0.12, 0.09))
    paste_person(crop, back, place, back_height * rng.uniform(0.92, 1.12), rng)
