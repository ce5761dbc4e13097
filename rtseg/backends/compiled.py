"""Keeps the graphs that OpenVINO has compiled. A run opens seven, and compiling them would double its start-up."""

from contextlib import suppress

from platformdirs import user_cache_path

from rtseg.backends.store import digest
from rtseg.core.files import replacing

MOST_KEPT = 40  # of about 2 MB each. Every shape of picture needs its own.


def find_compiled(key: str) -> bytes | None:
    """OpenVINO's own cache would run a damaged file, and never empties."""
    for path in (user_cache_path("rtseg") / "compiled").glob(f"{key}.*"):
        with suppress(OSError):
            if path.name == f"{key}.{digest(compiled := path.read_bytes())}":
                return compiled
    return None


def keep_compiled(key: str, compiled: bytes) -> None:
    """Where nothing can be written, each start compiles again."""
    folder = user_cache_path("rtseg") / "compiled"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / f"{key}.{digest(compiled)}") as unfinished:
            unfinished.write_bytes(compiled)
        for path in sorted(folder.iterdir(), key=lambda path: path.stat().st_mtime)[:-MOST_KEPT]:
            path.unlink()
