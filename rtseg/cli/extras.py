"""The packages that only some commands need, looked for before any work."""

from importlib.util import find_spec

from rtseg.core.errors import UsageError

_DATASETS = ("imagehash", "pycocotools", "scipy")
_NETWORKS = ("safetensors", "segmentation_models_pytorch", "timm", "torch", "torchvision", "transformers")
_EXPORT = ("nncf", "onnx", "onnxruntime")
# For each command, the extra that has its modules, and those.
NEEDS = {
    "audit": ("eval", _DATASETS),
    "eval": ("eval", _DATASETS),
    "label": ("train", ("torch", "torchvision", "transformers")),
    "crossval": ("train", _DATASETS + _NETWORKS),
    "train": ("train", _DATASETS + _NETWORKS + _EXPORT),
}


def require(extra: str, modules: tuple[str, ...]) -> None:
    """Nothing is imported, which for torch would take seconds."""
    if missing := next((name for name in modules if not find_spec(name)), None):
        raise UsageError(f'{missing} is missing; install the {extra} extra: pip install ".[{extra}]"')
