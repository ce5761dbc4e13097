"""What rtseg is running on."""

import platform
from contextlib import suppress
from importlib import metadata

import psutil

_PACKAGES = ("av", "numba", "numpy", "opencv-python-headless", "openvino", "pygame-ce", "onnx", "tensorrt", "torch")


def hardware() -> dict[str, object]:
    return {
        "system": platform.platform(),
        "cpu_cores": psutil.cpu_count(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30, 1),
    }


def versions() -> dict[str, str | None]:
    """None for a package that is not installed."""
    found: dict[str, str | None] = {"python": platform.python_version()} | dict.fromkeys(_PACKAGES)
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found
