"""Writes a text file that grows by some lines for each frame."""

import os
import sys
from abc import abstractmethod
from collections import deque
from pathlib import Path

from rtseg.outputs.writer import REWIND_FRAMES, Writer
from rtseg.pipeline.result import Result

STANDARD_OUTPUT = Path("-")


class LineFile(Writer):
    """Each frame's lines are written at once, so that a killed run leaves whole frames."""

    def __init__(self, path: Path, header: str = "") -> None:
        self._path, self._is_piped = path, path == STANDARD_OUTPUT
        target = sys.stdout.fileno() if self._is_piped else path
        self._file = open(target, "wb", 2**20, closefd=not self._is_piped)  # noqa: SIM115
        self._frames = 0
        # The file's length in bytes after each of the latest frames, and before the first of those.
        self._lengths = deque([self._file.write(header.encode())], REWIND_FRAMES + 2)

    @abstractmethod
    def lines(self, result: Result) -> str:
        """Each ends in a newline."""

    def write(self, result: Result) -> None:
        added = self._file.write(self.lines(result).encode())
        self._file.flush()
        self._frames += 1
        self._lengths.append(self._lengths[-1] + added)

    def close(self) -> None:
        self._file.close()

    def keep_only(self, frames: int) -> None:
        if not self._is_piped and self._path.is_file():
            length = self._lengths[frames - self._frames - 1]
            has_whole_header = length <= self._path.stat().st_size
            os.truncate(self._path, length if has_whole_header else 0)
