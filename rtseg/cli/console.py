"""The terminal."""

import logging

from rich.console import Console

# File and team names are text, never markup.
console = Console(markup=False, highlight=False, emoji=False)


def say(message: str, style: str | None = None) -> None:
    console.print(message.encode(errors="replace").decode(), style=style, soft_wrap=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"rtseg: {record.getMessage()}")


logging.getLogger("rtseg").addHandler(_Notices())
logging.getLogger("rtseg").setLevel(logging.INFO)
