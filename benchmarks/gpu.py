"""Runs every GPU test and timing, and writes the results to a folder.

    python benchmarks/gpu.py FOLDER [CLIP]

It runs from a checkout without installing rtseg. The contract tests and the network's timing need
pytest, numba, OpenCV, platformdirs, psutil, torch and segmentation-models-pytorch. The rest also needs
rtseg's other dependencies, but not OpenVINO.
"""

import json
import os
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
FULL_HD, RUNS = (1920, 1080), 2000


def network_fps(backend, precision):
    """The network alone at batch 1, replayed from a CUDA graph."""
    import torch

    from rtseg.backends import cuda
    from rtseg.backends.engine import Shapes
    from rtseg.network.model import load_model

    model = load_model("soccer")
    width, height = model.input_size_for(FULL_HD)
    if backend == "tensorrt":
        from rtseg.backends import tensorrt

        plan, _ = tensorrt.load_plan(model, precision, Shapes((width, height)))
        network = tensorrt.PlanNetwork(plan, model.heads_for())
    else:
        network = cuda.load_network(model, precision, torch.device("cuda"), model.heads_for())
    frames = torch.randint(0, 256, (1, height, width, 3), dtype=torch.uint8, device="cuda")
    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.no_grad(), torch.cuda.stream(stream):
        network(frames)
        with torch.cuda.graph(graph, stream=stream):
            network(frames)
    started = time.perf_counter()
    for _ in range(RUNS):
        graph.replay()
    torch.cuda.synchronize()
    return RUNS / (time.perf_counter() - started)


def main(folder, clip):
    from rtseg.backends.choice import offer

    if obstacle := offer("cuda").obstacle:
        sys.exit(obstacle)
    folder.mkdir(parents=True, exist_ok=True)
    statuses = {}

    def run(name, *arguments):
        with (folder / f"{name}.txt").open("w") as log:
            environment = os.environ | {"RTSEG_REQUIRE_GPU": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
            command = [sys.executable, "-m", *arguments]
            statuses[name] = subprocess.call(command, cwd=ROOT, env=environment, stdout=log, stderr=log)

    run("contract", "pytest", "-m", "gpu", "-rs", "tests/test_backends.py")
    backends = [name for name in ("tensorrt", "cuda") if offer(name).precisions]
    speeds = {
        f"{name} {precision}": network_fps(name, precision) for name in backends for precision in offer(name).precisions
    }
    (folder / "network_fps.json").write_text(json.dumps(speeds, indent=2))
    if find_spec("av"):
        run("doctor", "rtseg", "doctor")
        run("pipeline", "pytest", *(f"tests/test_{name}.py" for name in ("pipeline", "run", "source", "batch")))
        for name in backends:
            report = ["--report", folder / f"bench_{name}.json", "--overwrite"]
            run(f"bench_{name}", "rtseg", "bench", clip, "--backend", name, *report)
    else:
        print("PyAV is not installed, so nothing was run end to end.")
    print(json.dumps({"network_fps": speeds, "exit_statuses": statuses}, indent=2))
    return any(statuses.values())


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(*sys.argv[2:3] or [ROOT, "samples/match.mp4"]).resolve()))
