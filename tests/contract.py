"""What it means for two engines to agree."""

from fractions import Fraction
from functools import cache

import cv2
import numpy as np
from helpers import SAMPLE

from rtseg.backends.engine import Shapes
from rtseg.core.geometry import box_iou
from rtseg.detect.instances import decode_people
from rtseg.network.heads import BOX_CHANNELS, BOX_HEADS, INSTANCE_SCORE, OBJECTNESS
from rtseg.video.frame import BT601, Frame

SHAPES = Shapes((960, 544), frame_size=(1280, 720), luma_shares=BT601)
LEAST_AGREEMENT = {"fp32": 0.999, "fp16": 0.999, "bf16": 0.998, "int8": 0.99}


@cache
def sample_frames():
    """Read by OpenCV, for machines without PyAV."""
    video, frames = cv2.VideoCapture(str(SAMPLE)), []
    for index in range(3):
        packed = cv2.cvtColor(video.read()[1], cv2.COLOR_BGR2YUV_I420)
        frames.append(Frame(index, Fraction(index, 25), (packed[:720], *packed[720:].reshape(2, 360, 640)), BT601))
    return frames


def through_torch_on_the_cpu(model, shapes, inputs, network=None):
    """The GPU backends' steps, on a frame's planes or on one batch of pictures."""
    import torch

    from rtseg.backends.cuda import load_network
    from rtseg.backends.device_steps import DeviceSteps, as_outputs

    network = network or load_network(model, "fp32", torch.device("cpu"), model.heads_for(shapes.maps))
    steps = DeviceSteps(network, model.maps(shapes.maps), shapes, torch.device("cpu"))
    assert steps.input_shapes == [values.shape for values in inputs]
    with torch.no_grad():
        return as_outputs(steps([torch.from_numpy(values) for values in inputs]))


def assert_agrees(found, expected, precision):
    least = LEAST_AGREEMENT[precision]
    assert np.abs(found["picture"].astype(int) - expected["picture"]).max() <= 4
    assert (found["background"].argmax(2) == expected["background"].argmax(2)).mean() >= least
    ours, theirs = found["people"] > 0, expected["people"] > 0
    assert theirs.sum() > 1000
    assert (ours & theirs).sum() / (ours | theirs).sum() > (0.9 if precision == "int8" else 0.97)
    peaks = [
        np.unravel_index(outputs["ball_centres"].argmax(), outputs["ball_centres"].shape)
        for outputs in (found, expected)
    ]
    assert np.abs(np.subtract(*peaks)).max() <= 1
    if "instances" in expected:
        ours, theirs = (decode_people(each["instances"]) for each in (found, expected))
        fits = box_iou(theirs[theirs[:, INSTANCE_SCORE] > 0.7], ours).max(1)
        assert len(fits) > 5
        assert fits.min() > (0.8 if precision == "int8" else 0.95)
    for head in set(BOX_HEADS) & set(expected):
        ours, theirs = (1 / (1 + np.exp(-each[head][..., OBJECTNESS::BOX_CHANNELS])) for each in (found, expected))
        assert np.abs(ours - theirs).max() < (0.35 if precision == "int8" else 0.1)
