"""Asks NVIDIA's driver what there is, and tells why the installed libraries cannot use it."""

import ctypes
import os
import subprocess
import sys
from functools import cache
from importlib import import_module, metadata
from importlib.util import find_spec
from typing import NamedTuple

_PACKAGES = {"tensorrt": ("torch", "tensorrt", "onnx"), "cuda": ("torch", "segmentation_models_pytorch")}
_NO_GPU = (34, 100)  # CUDA's codes for a stub in place of the driver, and for no device
_FIRST_DRIVER = {12: 525, 13: 580}  # for each major version of CUDA


class Driver(NamedTuple):
    error: int  # CUDA's code from starting it; 0 if it works
    cuda: int  # the latest CUDA that it runs, as 1000 * major + 10 * minor


@cache
def driver() -> Driver | None:
    """None without a GPU. Asked of the driver itself, because importing torch to ask would double the start-up."""
    try:
        library = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    error, version = library.cuInit(0), ctypes.c_int()
    library.cuDriverGetVersion(ctypes.byref(version))
    return None if error in _NO_GPU else Driver(error, version.value)


def free_memory_mib() -> dict[str, int]:
    """Of each GPU that this process may use, by a name that CUDA_VISIBLE_DEVICES takes, and in its order.

    It does not start CUDA, which reads that variable only once.
    """
    query = ["nvidia-smi", "--query-gpu=index,uuid,memory.free", "--format=csv,noheader,nounits"]
    try:
        rows = [line.split(", ") for line in subprocess.check_output(query, text=True, timeout=30).splitlines()]
        gpus = [(index, uuid, int(free) if free.isdigit() else 0) for index, uuid, free in rows]
    except (OSError, subprocess.SubprocessError, ValueError):
        return {}
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return {uuid: free for _, uuid, free in gpus}
    names = filter(None, map(str.strip, visible.split(",")))
    return {name: free for name in names for index, uuid, free in gpus if name == index or uuid.startswith(name)}


def _tensorrt_cuda() -> int:
    """The major version of CUDA that TensorRT's wheels are for; 0 if it did not come as wheels."""
    return min((major for major in _FIRST_DRIVER if any(metadata.distributions(name=f"tensorrt-cu{major}"))), default=0)


def _too_new(library: str, needed: int, had: int) -> str:
    release = f"driver {_FIRST_DRIVER[needed]} or later" if needed in _FIRST_DRIVER else "a later driver"
    return f"{library} is built for CUDA {needed}, which needs {release}, and this driver stops at CUDA {had}"


def obstacle(backend: str) -> str:
    """Why this GPU backend cannot run, with the remedy; empty if it can."""
    # TensorRT can crash the process when it finds no device, so none of it is touched here.
    if (found := driver()) is None:
        return "no NVIDIA GPU with a working driver was found; install one, or use --backend openvino"
    if found.error:
        return f"the NVIDIA driver does not start (CUDA error {found.error}); restart the machine, or reinstall it"
    if missing := [package for package in _PACKAGES[backend] if not find_spec(package)]:
        return f'{missing[0]} is not installed; install the gpu extra: pip install ".[gpu]"'
    try:
        torch = import_module("torch")
    except (ImportError, OSError) as error:
        return f"torch does not load ({error}); reinstall it"
    had = found.cuda // 1000
    if torch.version.cuda is None:
        return "this torch is built for the CPU only, as pip's is on Windows; install a CUDA build from pytorch.org"
    if (needed := int(torch.version.cuda.split(".")[0])) > had:
        return f"{_too_new('torch', needed, had)}; update the driver, or install a torch for CUDA {had}"
    if not torch.cuda.is_available():
        return "this build of torch cannot use the GPU; install one for your driver's CUDA version"
    if backend == "tensorrt" and (needed := _tensorrt_cuda()) > had:
        return f"{_too_new('TensorRT', needed, had)}; update the driver, or replace it with tensorrt-cu{had}"
    return ""
