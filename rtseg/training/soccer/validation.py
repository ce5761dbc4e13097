"""Scores the bare network on held-out pictures while it trains. `rtseg eval` scores the whole pipeline."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from torch import nn

from rtseg.core.classes import BACKGROUND_COUNT, FIRST_ROLE_CHANNEL, KEEPER_ROLE, NETWORK_CLASSES
from rtseg.core.geometry import box_iou, match
from rtseg.network.heads import INSTANCE_ROLES
from rtseg.training.soccer.reading import Reading, read_picture
from rtseg.training.soccer.sample import BALL, KEEPER, PERSON, Sample, maybe, surely

SURE_PERSON, SURE_BALL = 0.4, 0.25
BALL_REACH = 20 / 1080  # of the picture's height


class _Ratios:
    def __init__(self) -> None:
        self._sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))

    def add(self, name: str, part: float, whole: float) -> None:
        self._sums[name] += part, whole

    def add_iou(self, name: str, found: np.ndarray, allowed: np.ndarray, classes: int) -> None:
        """Pixels that may or may not be of these classes are left out."""
        wanted = surely(allowed, classes)
        self.add(name, (found & wanted).sum(), wanted.sum() + (found & ~maybe(allowed, classes)).sum())

    def results(self) -> dict[str, float]:
        return {name: float(part / whole) for name, (part, whole) in self._sums.items() if part}


def instance_ious(sample: Sample, instances: np.ndarray) -> np.ndarray:
    """Each labelled person's IoU with the one of `instances`, numbered from 1, that is paired with him, or 0."""
    either = (instances > 0) | (sample.owners > 0)
    pairs = np.zeros((len(sample.people) + 1, int(instances.max()) + 1))
    np.add.at(pairs, (sample.owners[either], instances[either]), 1)
    ious = (pairs / np.maximum(pairs.sum(0) + pairs.sum(1)[:, None] - pairs, 1))[1:, 1:]
    rows, columns = match(1 - ious, 1)
    return np.bincount(rows, ious[rows, columns], len(sample.people))


def _score_people(ratios: _Ratios, sample: Sample, reading: Reading, is_person: np.ndarray) -> None:
    ious = box_iou(sample.people["box"], reading.people[:, :4])
    is_tight = sample.people["is_tight"].all()
    rows, columns = match(1 - ious, 0.5 if is_tight else 0.75)
    ratios.add("recall", len(rows), len(sample.people))
    is_keeper = reading.people[columns, INSTANCE_ROLES].argmax(1) == KEEPER_ROLE
    roles = sample.people["roles"][rows]
    keepers = (sample.people["roles"] == KEEPER).sum() + (is_keeper & (~maybe(roles, KEEPER) | (roles == KEEPER))).sum()
    ratios.add("keeper_f1", 2 * (is_keeper & (roles == KEEPER)).sum(), keepers)
    if not is_tight or not len(rows):
        return
    ratios.add("precision", len(rows), len(reading.people))
    ratios.add("box_iou", ious[rows, columns].sum(), len(rows))
    ratios.add("instance_iou", instance_ious(sample, reading.owners * is_person).sum(), len(sample.people))


def _score_ball(ratios: _Ratios, sample: Sample, reading: Reading) -> None:
    peaks = reading.ball_peaks[reading.ball_peaks[:, 2] > SURE_BALL]
    best, centres = peaks[np.argsort(-peaks[:, 2])[:1], :2], (sample.balls[:, :2] + sample.balls[:, 2:]) / 2
    is_hit = (np.linalg.norm(best[:, None] - centres, axis=2) < BALL_REACH * len(sample.image)).any()
    ratios.add("ball_f1", 2 * is_hit, len(best) + min(len(centres), 1))


def score_set(network: nn.Module, samples: Iterable[Sample], input_size: tuple[int, int]) -> dict[str, float]:
    ratios = _Ratios()
    for sample in samples:
        reading = read_picture(network, sample.image, input_size, SURE_PERSON)
        is_person, is_ball = ((chances > 0.5).cpu().numpy() for chances in (reading.person, reading.ball))
        winners = reading.classes[:BACKGROUND_COUNT, ::2, ::2].argmax(0).byte().cpu().numpy()
        winners[(is_person | is_ball)[::2, ::2]] = FIRST_ROLE_CHANNEL
        allowed = np.ascontiguousarray(sample.allowed[::2, ::2])
        for index, name in enumerate(NETWORK_CLASSES[:BACKGROUND_COUNT]):
            ratios.add_iou(f"{name}_iou", winners == index, allowed, 1 << index)
        ratios.add_iou("person_iou", is_person[::2, ::2], allowed, PERSON)
        ratios.add_iou("ball_iou", is_ball[::2, ::2], allowed, BALL)
        _score_people(ratios, sample, reading, is_person)
        _score_ball(ratios, sample, reading)
    return ratios.results()
