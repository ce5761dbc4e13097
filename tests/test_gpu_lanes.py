"""The lanes and their graphs, on the CPU. Stand-ins for CUDA's streams and graphs keep CUDA's rules for a capture."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from rtseg.backends import check
from rtseg.backends.engine import Shapes
from rtseg.network.model import load_model

pytestmark = pytest.mark.slow  # importing torch is
MODEL = load_model("numbers", "numbers")
SHAPES = Shapes(MODEL.input_size, frame_size=(120, 80))


@pytest.fixture
def device(monkeypatch):
    pytest.importorskip("segmentation_models_pytorch")
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode

    from rtseg.backends import cuda, gpu

    device = SimpleNamespace(capturing=0, breaches=[], freed=0, during_capture=lambda: None, cuda=cuda)

    class Graph(TorchDispatchMode):
        """Replays the operations that it saw, into the same tensors."""

        def __init__(self):
            super().__init__()
            self.operations = []

        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            result = operation(*args, **kwargs or {})
            if not operation.is_view:
                self.operations.append((operation, args, kwargs or {}, result))
            return result

        def replay(self):
            for operation, args, kwargs, result in self.operations:
                again = operation(*args, **kwargs)
                for old, new in zip(*(r if isinstance(r, tuple) else [r] for r in (result, again)), strict=True):
                    old.copy_(new)

        def __del__(self):
            device.freed += 1
            device.breaches += ["freed a graph"] * device.capturing

    @contextmanager
    def capture(graph, pool, stream, mode):
        device.breaches += ["two captures"] * device.capturing
        device.capturing += 1
        device.during_capture()
        with graph:
            yield
        device.capturing -= 1

    def unpinned(make):
        return lambda *args, pin_memory=False, **kwargs: make(*args, **kwargs)

    stand_ins = {
        "Stream": lambda priority=0: SimpleNamespace(synchronize=lambda: None),
        "stream": nullcontext,
        "synchronize": lambda: device.breaches.extend(["waited for the device"] * device.capturing),
        "get_device_name": lambda: "stand-in",
        "CUDAGraph": Graph,
        "graph": capture,
    }
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    for name in ("zeros", "empty"):
        monkeypatch.setattr(torch, name, unpinned(getattr(torch, name)))
    for module in (cuda, gpu):
        monkeypatch.setattr(module, "DEVICE", torch.device("cpu"))
    monkeypatch.setattr(check, "cache_folder", lambda: Path("cache"))
    device.open = lambda: cuda.open_engine(MODEL, SHAPES, "fp32")
    return device


@pytest.mark.parametrize("has_openvino", [True, False])
def test_replayed_graphs_pass_the_check(device, monkeypatch, has_openvino):
    monkeypatch.setattr(check, "find_spec", lambda _: has_openvino)
    check.check(device.open(), MODEL, None)
    assert [path.read_text().strip() for path in Path("cache").iterdir()] == [check.AGREES]


def test_a_graph_that_replays_nothing_fails_the_check(device, monkeypatch):
    monkeypatch.setattr("torch.cuda.CUDAGraph.replay", lambda _: None)
    with pytest.raises(check.UsageError, match="levels off"):
        check.check(device.open(), MODEL, None)


def test_threads_capture_one_at_a_time(device):
    device.during_capture = lambda: threading.Event().wait(0.05)
    with ThreadPoolExecutor(3) as pool:
        engines = list(pool.map(lambda _: device.open(), range(3)))
    frame = check.rendered_frame().resized(SHAPES.frame_size)
    assert np.ptp([engine.infer(frame)["numbers"] for engine in engines], axis=0).max() < 1e-4
    assert device.breaches == []


def test_an_engine_dropped_during_a_capture_is_freed_after_it(device):
    stale = [device.open(), device.open()]
    stale[0].cycle = stale[0]
    device.during_capture = lambda: (stale.clear(), gc.collect())
    engine = device.open()
    assert (device.breaches, device.freed) == ([], 6)
    del engine
    assert device.freed == 9
