"""Names of files and feeds."""

import re
from pathlib import Path

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"}


def natural_order(path: Path) -> list[int | str]:
    """A sort key under which 2.png comes before 10.png."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", path.name))]


def is_url(text: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+://", text))


def without_secrets(url: str) -> str:
    """Drops the user, the password and the query, where cameras and SRT take passwords too.

    Passwords are often typed unescaped, so everything up to the last `@` goes.
    """
    scheme, _, rest = url.partition("://")
    before, at, after = rest.rpartition("@")
    # An `@` in a query's value leaves no telling where the secret ends.
    if at and re.search(r"[?&/_;](\w*pass\w*|pwd|token|key|secret|auth\w*|streamid)=", before, re.IGNORECASE):
        return f"{scheme}://..."
    rest = re.split(r"[?#]|[\w-]*(?:pass\w*|pwd|token|secret)=", after, flags=re.IGNORECASE)[0]
    return f"{scheme}://{rest}"
