"""Where a run writes."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, fields
from pathlib import Path

from rtseg.core.errors import UsageError, naming_failures
from rtseg.outputs import cameras, tracks
from rtseg.outputs.claims import check_suffix, claiming, names_a_file
from rtseg.outputs.lines import STANDARD_OUTPUT
from rtseg.outputs.masks import MASK_VIDEO_SUFFIX, masks_in
from rtseg.video.source import Source

VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
_WRITTEN_AS_MASKS = ("masks", "instances", "matte")  # the fields that name a folder of PNGs or one lossless video


@dataclass(frozen=True)
class Destinations:
    """None for an output that is not wanted. Each field but the overlay has the name of its option."""

    overlay: Path | None = None
    tracks: Path | None = None
    masks: Path | None = None
    instances: Path | None = None
    matte: Path | None = None
    report: Path | None = None
    cameras: Path | None = None

    @classmethod
    def from_options(cls, options: object, overlay: Path | None) -> "Destinations":
        return cls(overlay, **{f.name: getattr(options, f.name) for f in fields(cls) if f.name != "overlay"})

    @classmethod
    def defaults(cls, source: Source) -> "Destinations":
        """In the working folder, because footage often lies where one may not write."""
        return cls(
            Path(f"{source.stem}.overlay{'.png' if source.is_picture else '.mp4'}"), Path(f"{source.stem}.tracks.csv")
        )

    @property
    def wanted(self) -> dict[str, Path]:
        return {field.name: path for field in fields(self) if (path := getattr(self, field.name))}

    @property
    def paths(self) -> list[Path]:
        return [path for path in self.wanted.values() if path != STANDARD_OUTPUT]

    @property
    def mask_folders(self) -> dict[str, Path]:
        masks = {name: path for name, path in self.wanted.items() if name in _WRITTEN_AS_MASKS}
        return {name: path for name, path in masks.items() if path.suffix.lower() != MASK_VIDEO_SUFFIX}

    @property
    def needs_masks(self) -> bool:
        return any(name in self.wanted for name in ("overlay", *_WRITTEN_AS_MASKS))

    @property
    def takes_frames(self) -> bool:
        return any(name != "report" for name in self.wanted)

    def renamed(self, rename: Callable[[Path], Path]) -> "Destinations":
        return Destinations(**{name: rename(path) for name, path in self.wanted.items()})

    def check_names(self, is_picture: bool = False) -> None:
        if any(path == STANDARD_OUTPUT for name, path in self.wanted.items() if name != "tracks"):
            raise UsageError("only --tracks can go to standard output")
        check_suffix(self.overlay, PICTURE_SUFFIXES + VIDEO_SUFFIXES if is_picture else VIDEO_SUFFIXES)
        if self.tracks != STANDARD_OUTPUT:
            check_suffix(self.tracks, tracks.FORMATS)
        check_suffix(self.cameras, cameras.SUFFIXES)
        for name, folder in self.mask_folders.items():
            if names_a_file(folder):
                raise UsageError(f"{folder}: names a file, not a folder; --{name} writes a folder of PNGs or an .mkv")

    def claiming(self, source: Source, overwrite: bool) -> AbstractContextManager[None]:
        self.check_names(source.is_picture)
        return claiming(self.paths, overwrite, [source.path] if source.path else [], self.mask_folders.values())

    def clear(self) -> None:
        """Empty all earlier outputs at once, or after a failure one of them would pass for this run's."""
        for path in self.paths:
            with naming_failures(path):
                if path.is_dir():
                    for mask in masks_in(path):
                        mask.unlink()
                elif path.is_file():
                    os.truncate(path, 0)
