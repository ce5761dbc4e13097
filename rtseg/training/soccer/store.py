"""Keeps samples on disk. Loader workers then share one copy, however they are started."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields
from functools import cached_property
from pathlib import Path

import numpy as np

from rtseg.training.soccer.sample import Sample

_ALIGNMENT = 64


class Store:
    """The samples that `makers` give, in one file at `path`, which is written anew."""

    def __init__(self, path: Path, makers: Sequence[Callable[[], Sample]], threads: int = 1) -> None:
        self._path = path
        self._layouts: list[list[tuple[tuple[int, ...], np.dtype, int]]] = []  # each array's shape, type and offset
        with path.open("wb") as file, ThreadPoolExecutor(threads) as pool:
            for sample in pool.map(lambda make: make(), makers):
                self._layouts.append([])
                for array in (getattr(sample, field.name) for field in fields(sample)):
                    self._layouts[-1].append((array.shape, array.dtype, file.tell()))
                    file.write(array.tobytes())
                    file.write(bytes(_ALIGNMENT - file.tell() % _ALIGNMENT))

    @cached_property
    def _bytes(self) -> np.ndarray:
        return np.memmap(self._path, mode="r")

    def __len__(self) -> int:
        return len(self._layouts)

    def __getitem__(self, index: int) -> Sample:
        """Its arrays are read-only."""
        return Sample(*(np.ndarray(shape, kind, self._bytes, offset) for shape, kind, offset in self._layouts[index]))

    def __iter__(self) -> Iterator[Sample]:
        return map(self.__getitem__, range(len(self)))

    def __getstate__(self) -> dict[str, object]:
        return {"_path": self._path, "_layouts": self._layouts}
