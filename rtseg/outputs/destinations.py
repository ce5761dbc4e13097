"""Where a run writes, checked before any work."""

import itertools
import os
import tempfile
from collections.abc import Collection
from dataclasses import astuple, dataclass
from pathlib import Path

from rtseg.core.errors import UsageError
from rtseg.outputs import tracks
from rtseg.outputs.masks import masks_in
from rtseg.video.source import Source

VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")


@dataclass(frozen=True)
class Destinations:
    overlay: Path | None = None
    tracks: Path | None = None
    masks: Path | None = None
    report: Path | None = None

    @classmethod
    def defaults(cls, source: Source) -> "Destinations":
        """In the working folder, because footage often lies where one may not write."""
        return cls(
            Path(f"{source.stem}.overlay{'.png' if source.is_picture else '.mp4'}"), Path(f"{source.stem}.tracks.csv")
        )

    @property
    def paths(self) -> list[Path]:
        return [path for path in astuple(self) if path and path != tracks.STANDARD_OUTPUT]

    @property
    def mask_folder(self) -> Path | None:
        return self.masks if self.masks and self.masks.suffix.lower() != ".mkv" else None

    @property
    def needs_masks(self) -> bool:
        return bool(self.overlay or self.masks)

    def check(self, source: Source, overwrite: bool) -> None:
        check_distinct(self.paths)
        if tracks.STANDARD_OUTPUT in (self.masks, self.report):
            raise UsageError("only --tracks can go to standard output")
        if self.mask_folder and source.path and _is_same(self.mask_folder, source.path):
            raise UsageError(f"{self.mask_folder}: this would overwrite the source")
        for path in self.paths:
            check_writable(path, overwrite, [source.path] if source.path else [], path == self.mask_folder)
        check_suffix(self.overlay, (PICTURE_SUFFIXES if source.is_picture else ()) + VIDEO_SUFFIXES)
        if self.tracks != tracks.STANDARD_OUTPUT:
            check_suffix(self.tracks, tracks.FORMATS)


def _is_same(first: Path, second: Path) -> bool:
    return (
        os.path.samefile(first, second)
        if os.path.exists(first) and os.path.exists(second)
        else os.path.realpath(first) == os.path.realpath(second)
    )


def check_distinct(paths: list[Path]) -> None:
    for first, second in itertools.combinations(paths, 2):
        if _is_same(first, second):
            raise UsageError(f"{second}: named for two outputs")


def check_suffix(path: Path | None, suffixes: Collection[str]) -> None:
    if path and path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: the name must end in {' or '.join(suffixes)}")


def check_writable(path: Path, overwrite: bool, inputs: Collection[Path], is_mask_folder: bool = False) -> None:
    try:
        if path.exists() and path.is_dir() != is_mask_folder:
            raise UsageError(f"{path}: is {'a file, not a folder' if is_mask_folder else 'a folder, not a file'}")
        replaced = masks_in(path) if is_mask_folder else [path] * path.exists()
        if any(_is_same(file, source) for file in replaced for source in inputs):
            raise UsageError(f"{path}: this would overwrite the source")
        if replaced and not overwrite:
            raise UsageError(
                f"{path}: {'already holds masks' if is_mask_folder else 'already exists'}; add --overwrite to replace"
            )
        if path.is_file():
            path.open("ab").close()
        else:
            tempfile.TemporaryFile(dir=path if path.is_dir() else path.resolve().parent).close()
    except OSError as error:
        raise UsageError(f"{path}: cannot be written ({error.strerror})") from None
