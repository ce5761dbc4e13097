"""Names of files and feeds."""

import re
from pathlib import Path

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"}
# Not .m3u8, .ts or .flv: live servers name those after the stream key.
_RECORDING_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mxf", *IMAGE_SUFFIXES}


def natural_order(path: Path) -> list[int | str]:
    """A sort key under which 2.png comes before 10.png."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", path.name))]


def is_url(text: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+://", text))


def without_secrets(url: str) -> str:
    """Keeps the scheme, the host and a recording's file name.

    Anything else may be a secret: stream keys and tokens go in the path as well as in the login and the query.
    """
    scheme, _, rest = url.partition("://")
    authority, tail = re.split(r"(?=[/?#])|$", rest, maxsplit=1)
    path, query = re.split(r"(?=[?#])|$", tail, maxsplit=1)
    # Passwords are often typed unescaped. If a later `@` could end one, what looks like the host may be part of it.
    if "@" in path or ("@" in query and re.search("[:@]", authority)):
        return f"{scheme}://..."
    host = re.split("[;&=]", authority.rpartition("@")[2])[0]
    *folders, name = path.split("/")
    is_recording = scheme.lower() in ("http", "https") and re.fullmatch(r"[^;&=]+\.\w+", name)
    if is_recording and Path(name).suffix.lower() in _RECORDING_SUFFIXES:
        return f"{scheme}://{host}/{'.../' if any(folders) else ''}{name}"
    return f"{scheme}://{host}"
