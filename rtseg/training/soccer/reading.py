"""What a network in training makes of a whole picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rtseg.detect.ball import find_candidates
from rtseg.detect.boxes import as_people
from rtseg.detect.decoders import InstanceDecoder
from rtseg.detect.instances import decode_people
from rtseg.network import heads
from rtseg.network.model import fit_input
from rtseg.training.precision import has_bf16
from rtseg.video.frame import resize

_MIRRORED_CHANNELS = [2, 1, 0, *range(3, heads.INSTANCE_CHANNELS)]  # left and right change places


@dataclass(frozen=True)
class Reading:
    """All in the picture's own pixels."""

    classes: Tensor  # (classes, height, width) probabilities
    person: Tensor  # (height, width) probabilities
    ball: Tensor
    people: np.ndarray  # rows as `decode_people` gives them
    owners: np.ndarray  # (height, width): n for the nth of `people`, or 0
    ball_peaks: np.ndarray  # (n, 3): x, y and probability


def _maps(network: nn.Module, frames: Tensor, is_mirrored: bool) -> list[Tensor]:
    with torch.autocast(frames.device.type, torch.bfloat16, enabled=frames.is_cuda and has_bf16(frames.device)):
        outputs = network(frames.flip(2) if is_mirrored else frames)
    logits, detail, instances = (output[0].permute(2, 0, 1).float() for output in outputs[:3])
    outlines = functional.pixel_shuffle(detail[: heads.BALL_CENTRE], 2)
    maps = [logits, outlines, detail[heads.BALL_CENTRE], instances[_MIRRORED_CHANNELS] if is_mirrored else instances]
    return [values.flip(-1) for values in maps] if is_mirrored else maps


@torch.no_grad()
def read_picture(
    network: nn.Module,
    image: np.ndarray,
    input_size: tuple[int, int],
    min_score: float,
    mirrorings: Sequence[bool] = (False,),
) -> Reading:
    size, device = image.shape[1::-1], next(network.parameters()).device
    fitted = fit_input(input_size, (size[0], size[1]))
    frames = torch.tensor(resize(image, fitted), device=device)[None]
    looks = zip(*(_maps(network, frames, is_mirrored) for is_mirrored in mirrorings), strict=True)
    logits, outlines, centres, instances = (torch.stack(each).mean(0) for each in looks)
    head, to_picture = instances.permute(1, 2, 0).contiguous().cpu().numpy(), np.divide(size, fitted)
    people = decode_people(head)
    people = people[people[:, heads.INSTANCE_SCORE] >= min_score][:255]
    owners = InstanceDecoder().owners({"instances": head, "people": outlines[0].cpu().numpy()}, as_people(people))
    people[:, :4] *= np.tile(to_picture, 2)
    balls = find_candidates({"ball_centres": centres.cpu().numpy(), "ball": outlines[1].cpu().numpy()})
    logits, outlines = (functional.interpolate(m[None], size[::-1], mode="bilinear")[0] for m in (logits, outlines))
    return Reading(
        logits.softmax(0),
        outlines[0].sigmoid(),
        outlines[1].sigmoid(),
        people,
        cv2.resize((owners + 1).astype(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT),
        np.column_stack([balls["position"] * to_picture, balls["probability"]]),
    )
