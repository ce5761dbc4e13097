"""The other ways of doing rtseg's job. benchmarks/peers.py runs this in the peers' own environment.

python benchmarks/peer_runs.py export CLIP
python benchmarks/peer_runs.py PEER CLIP [save]      prints its FPS
"""

import itertools
import shutil
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import torch

WIDTH, HEIGHT, CLASSES = 960, 544, 10
PLAIN_FRAMES = 6  # it takes seconds a frame
TASKS = {"sem": "semantic", "seg": "segment"}


def pictures(clip):
    video = cv2.VideoCapture(clip)
    while (picture := video.read()[1]) is not None:
        yield picture


def export(clip):
    """As Ultralytics exports them, and with every layer quantised, which is faster than its own INT8."""
    import nncf
    import openvino
    from ultralytics import YOLO
    from ultralytics.nn.tasks import yaml_model_load
    from ultralytics.utils import YAML

    blobs = [
        cv2.dnn.blobFromImage(picture, 1 / 255, (WIDTH, HEIGHT), swapRB=True)
        for picture in itertools.islice(pictures(clip), 0, 40, 10)
    ]
    for kind, task in TASKS.items():
        YAML.save(f"yolo26n-{kind}-10.yaml", yaml_model_load(f"yolo26n-{kind}.yaml") | {"nc": CLASSES})
        model = YOLO(f"yolo26n-{kind}-10.yaml", task)
        # Untrained activations fade to denormal numbers, which would slow the peer unfairly.
        for layer in model.model.modules():
            layer.momentum = 1.0
        with torch.no_grad():
            model.model.train()(torch.from_numpy(np.vstack(blobs)))
        shutil.move(model.export(format="openvino", imgsz=(HEIGHT, WIDTH)), f"{kind}-float_openvino_model")
        folder = Path(shutil.copytree(f"{kind}-float_openvino_model", f"{kind}-int8_openvino_model"))
        (graph,) = Path(f"{kind}-float_openvino_model").glob("*.xml")
        quantised = nncf.quantize(openvino.Core().read_model(graph), nncf.Dataset(blobs), fast_bias_correction=True)
        openvino.save_model(quantised, folder / graph.name, compress_to_fp16=False)


def ultralytics(name, clip, save):
    from ultralytics import YOLO

    model = YOLO(f"{name}_openvino_model", TASKS[name[:3]])
    model.predict(next(pictures(clip)), imgsz=(HEIGHT, WIDTH), verbose=False)
    yield
    yield from model.predict(clip, imgsz=(HEIGHT, WIDTH), stream=True, save=save, verbose=False, project="saved")


def plain(clip, save):
    import segmentation_models_pytorch as smp

    network = smp.UnetPlusPlus("resnet34", encoder_weights=None, classes=CLASSES).eval().requires_grad_(False)
    network(torch.zeros(1, 3, 64, 64))
    colours, writer = np.random.default_rng(0).integers(0, 256, (CLASSES, 3), np.uint8), None
    yield
    for picture in itertools.islice(pictures(clip), PLAIN_FRAMES):
        logits = network(torch.from_numpy(cv2.dnn.blobFromImage(picture, 1 / 255, (WIDTH, HEIGHT), swapRB=True)))
        size = picture.shape[1::-1]
        mask = cv2.resize(logits[0].max(0).indices.byte().numpy(), size, interpolation=cv2.INTER_NEAREST)
        if save:
            writer = writer or cv2.VideoWriter("plain.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 25, size)
            writer.write(cv2.addWeighted(picture, 0.6, colours[mask], 0.4, 0))
        yield mask


def main(name, clip, *save):
    if name == "export":
        return export(clip)
    results = plain(clip, bool(save)) if name == "plain" else ultralytics(name, clip, bool(save))
    next(results)  # loading and warming up are not timed
    started = time.perf_counter()
    print(sum(1 for _ in results) / (time.perf_counter() - started))


if __name__ == "__main__":
    main(*sys.argv[1:])
