"""Checks a command's outputs before any work, and keeps other runs away from them."""

import itertools
import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rtseg.core.errors import UsageError
from rtseg.core.files import locking
from rtseg.core.names import IMAGE_SUFFIXES
from rtseg.outputs.masks import has_mask_name, masks_in

# Whoever ends a name in one of these expects a file of that format. Other names with a dot may well be folders.
_FILE_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".mxf", ".mpg", ".mpeg", ".ts", ".y4m"),
    *(".gif", ".apng", ".exr", ".npy", ".npz", ".h5", ".zip", ".tar", ".gz", ".csv", ".json", ".jsonl", ".txt"),
    *IMAGE_SUFFIXES,
}


def names_a_file(path: Path) -> bool:
    return os.path.isfile(path) or (path.suffix.lower() in _FILE_SUFFIXES and not os.path.isdir(path))


def is_same(first: Path, second: Path) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


def contents(path: Path) -> list[Path]:
    """The files that writing this output would replace."""
    if os.path.isdir(path):
        return masks_in(path)
    return [path] if os.path.exists(path) else []


def would_replace(output: Path, other: Path) -> bool:
    return is_same(output, other) or (has_mask_name(other) and is_same(output, other.parent))


def check_suffix(path: Path | None, suffixes: Collection[str]) -> None:
    if path and path.suffix.lower() not in suffixes:
        raise UsageError(f"{path}: the name must end in {' or '.join(suffixes)}")


@contextmanager
def claiming(
    paths: Collection[Path], overwrite: bool, inputs: Collection[Path] = (), mask_folders: Collection[Path] = ()
) -> Iterator[None]:
    """Refuse outputs that cannot be written or would lose something. During the block no other run can claim them.

    `mask_folders` are those of `paths` that are not files.
    """
    for first, second in itertools.permutations(paths, 2):
        if would_replace(first, second):
            raise UsageError(f"{second}: named for two outputs")
    with ExitStack() as locks:
        for path in paths:
            is_folder = path in mask_folders
            try:
                _check_target(path, is_folder, inputs)
                locks.enter_context(locking(path, is_folder))
                if contents(path) and not overwrite:
                    state = "already holds masks" if is_folder else "already exists"
                    raise UsageError(f"{path}: {state}; add --overwrite to replace")
                if path.is_file():
                    path.open("ab").close()
            except OSError as error:
                raise UsageError(f"{path}: cannot be written ({error.strerror})") from None
        yield


def _check_target(path: Path, is_folder: bool, inputs: Collection[Path]) -> None:
    if not path.exists():
        return
    if path.is_dir() != is_folder:
        raise UsageError(f"{path}: is {'a file, not a folder' if is_folder else 'a folder, not a file'}")
    if any(would_replace(path, Path(os.path.realpath(source))) for source in inputs):
        raise UsageError(f"{path}: this would overwrite the source")
