"""Times rtseg, its peers and the floor side by side, on the same clips and cores. Run it on a quiet machine.

    python -m venv PEERS && PEERS/bin/pip install ultralytics openvino nncf segmentation-models-pytorch
    python benchmarks/peers.py PEERS/bin/python CLIP...

Ultralytics is AGPL and calls home, so it stays in that environment, and offline.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
from speed import OUTPUTS, run

from rtseg.outputs.video import ENCODER_OPTIONS

ROUNDS = 2
PEERS = {
    "YOLO26n-sem, OpenVINO INT8": "sem-int8",
    "YOLO26n-sem, OpenVINO default": "sem-float",
    "YOLO26n-seg, OpenVINO INT8": "seg-int8",
    "YOLO26n-seg, OpenVINO default": "seg-float",
    "OpenCV loop, U-Net++ ResNet-34 in PyTorch": "plain",
}
OFFLINE = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "OPENVINO_TELEMETRY_OPTOUT": "1"}


def floor(clip, folder, save):
    """Decoding alone, or with rtseg's encoder settings and nothing between."""
    started, frames = time.perf_counter(), 0
    with av.open(clip) as source, av.open(f"{folder}/floor.mp4", "w") as output:
        decoder = source.streams.video[0].codec_context
        encoder = output.add_stream(
            "libx264", 25, ENCODER_OPTIONS["libx264"], width=decoder.width, height=decoder.height
        )
        decoder.thread_type, encoder.codec_context.thread_type = "AUTO", "FRAME"
        decoder.thread_count = encoder.codec_context.thread_count = 2
        for frames, picture in enumerate(source.decode(video=0), 1):
            if save:
                picture.pts, picture.time_base, picture.pict_type = (
                    frames,
                    encoder.codec_context.time_base or picture.time_base,
                    0,
                )
                output.mux(encoder.encode(picture))
        output.mux(encoder.encode() if save else [])
    return frames / (time.perf_counter() - started)


def main(python, clips):
    with tempfile.TemporaryDirectory() as folder:

        def peer(*arguments):
            command = [python, Path(__file__).resolve().with_name("peer_runs.py"), *arguments]
            environment = os.environ | OFFLINE | {"YOLO_CONFIG_DIR": folder}
            return subprocess.check_output(command, cwd=folder, env=environment, text=True).split()[-1]

        peer("export", clips[0])
        for clip in clips:
            ways = {"rtseg": lambda save, clip=clip: run(clip, OUTPUTS["overlay and tracks" if save else "tracks"])[0]}
            for title, name in PEERS.items():
                ways[title] = lambda save, name=name, clip=clip: float(peer(name, clip, *["save"] * save))
            ways["floor: decoding; a bare transcode"] = lambda save, clip=clip: floor(clip, folder, save)
            rounds = [{title: [way(False), way(True)] for title, way in ways.items()} for _ in range(ROUNDS)]
            fps = {title: [statistics.mean(r[title][save] for r in rounds) for save in (0, 1)] for title in ways}
            print(f"\n{Path(clip).name}\n\n| FPS | no video | with video |\n|---|---|---|")
            for title, (bare, saving) in fps.items():
                print(f"| {title} | {bare:.1f} | {saving:.1f} |")
            leads = (fps["rtseg"][save] / max(fps[title][save] for title in PEERS) for save in (0, 1))
            print("| rtseg over the fastest peer | {:.2f} times | {:.2f} times |".format(*leads), flush=True)


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]), [os.path.abspath(clip) for clip in sys.argv[2:]])
