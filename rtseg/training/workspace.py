"""A training folder, which only the settings and data that began it may resume."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import torch

from rtseg.core.errors import UsageError
from rtseg.core.files import replacing
from rtseg.datasets.census import Census
from rtseg.training.recipe import Recipe

SETTINGS_FILE = "settings.json"


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UsageError("torch finds no GPU; use --device cpu")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def data_digest(census: Census, roles: Sequence[object]) -> str:
    return hashlib.sha256(repr((census.digests, census.areas.tolist(), list(roles))).encode()).hexdigest()[:16]


def labels_digest(census: Census) -> str:
    return hashlib.sha256(repr(census.label_checksums).encode()).hexdigest()[:16]


def claim(folder: Path, recipe: Recipe, may_change: Sequence[str], **others: object) -> None:
    """Note the settings in a new folder, or check that they are an earlier run's."""
    settings = json.loads(json.dumps({k: v for k, v in asdict(recipe).items() if k not in may_change} | others))
    path = folder / SETTINGS_FILE
    if path.exists() and any(folder.glob("*.pt")) | any(folder.glob("*.fold*.json")):
        earlier = json.loads(path.read_bytes())
        # A setting that the earlier run does not list came with a later release.
        if changed := [name for name in settings if settings[name] != earlier.get(name, settings[name])]:
            raise UsageError(f"{folder}: holds a run with another {changed[0]}; name a new folder with -o")
    folder.mkdir(parents=True, exist_ok=True)
    with replacing(path) as unfinished:
        unfinished.write_text(json.dumps(settings, indent=1) + "\n")
