"""A network that has learned from all that the sets label, and then labels what each of them leaves out."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from rtseg.core.classes import BACKGROUND_COUNT, NETWORK_CLASSES
from rtseg.network.model import INSTANCES
from rtseg.network.modules import build_network
from rtseg.training.recipe import IMAGENET, Recipe
from rtseg.training.soccer.reading import read_picture
from rtseg.training.soccer.sample import BALL, CLASS_SET, PERSON

WIDENING = 3
# Its encoder knows far more than these few pictures can teach, so it is moved gently.
LEARNING_RATE, ENCODER_RATE_SHARE = 0.002, 0.08
BEST_HEIGHT, ZOOMS = 80, (0.7, 2.0)  # it reads a picture again, enlarged so that people are about this tall
MIN_SCORE = 0.25
POSSIBLE_CLASS = 0.2  # a background class with this probability stays allowed
DOUBT = 0.3, 0.62  # between these probabilities, a pixel may or may not be a person, or the ball


@dataclass(frozen=True)
class Opinion:
    """What the teacher sees in a picture."""

    allowed: np.ndarray  # (height, width) CLASS_SET; a person may have any role
    owners: np.ndarray  # (height, width): n for the nth of `people`, or 0
    people: np.ndarray  # rows as `decode_people` gives them
    ball_peaks: np.ndarray  # (n, 3): x, y and probability


def teacher_recipe(recipe: Recipe) -> Recipe:
    return replace(
        recipe,
        encoder=recipe.teacher,
        start_from=IMAGENET,
        steps=recipe.teacher_steps,
        learning_rate=LEARNING_RATE,
        encoder_rate_share=ENCODER_RATE_SHARE,
    )


def new_teacher(recipe: Recipe, pretrained: bool = True) -> nn.Module:
    return build_network(INSTANCES, recipe.teacher, len(NETWORK_CLASSES), pretrained, widening=WIDENING)


def ask(teacher: nn.Module, image: np.ndarray, input_size: tuple[int, int]) -> Opinion:
    """The mean of each reading and its mirror image, at the usual size and at the best one for its people."""
    usual = read_picture(teacher, image, input_size, 0.4, (False, True))
    heights = (usual.people[:, 3] - usual.people[:, 1]) * input_size[0] / image.shape[1]
    zoom = np.clip(BEST_HEIGHT / np.median(heights), *ZOOMS) if len(heights) else 1.3
    zoom = round(3 * zoom) / 3  # each new size costs a search for the fastest convolutions
    best_size = round(input_size[0] * zoom), round(input_size[1] * zoom)
    best = read_picture(teacher, image, best_size, MIN_SCORE, (False, True))

    scenery = (usual.classes + best.classes)[:BACKGROUND_COUNT] + 1e-6
    is_possible = scenery / scenery.sum(0) > POSSIBLE_CLASS
    allowed = sum(is_possible[index].short() << index for index in range(BACKGROUND_COUNT))
    assert isinstance(allowed, torch.Tensor)
    for classes, chances in ((PERSON, 0.25 * usual.person + 0.75 * best.person), (BALL, best.ball)):
        allowed = torch.where(chances > DOUBT[1], classes, allowed | (chances > DOUBT[0]).short() * classes)
    labels = allowed.cpu().numpy().astype(CLASS_SET)
    owners = best.owners * (labels & PERSON > 0)
    return Opinion(labels, owners, best.people, best.ball_peaks)
