"""The terminal."""

import logging
from collections.abc import Mapping

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Column, Table

# File and team names are text, never markup.
console = Console(markup=False, highlight=False, emoji=False)


def _printable(text: str) -> str:
    return text.encode(errors="replace").decode()


def say(message: str, style: str | None = None) -> None:
    console.print(_printable(message), style=style, soft_wrap=True)


def show_table(title: str, corner: str, rows: Mapping[str, Mapping[str, object]]) -> None:
    """Floats are shown to three figures."""
    columns = list(dict.fromkeys(name for row in rows.values() for name in row))
    headers = [Column(_printable(name), justify="right", overflow="fold") for name in columns]
    table = Table(Column(corner, overflow="fold", no_wrap=all(len(name) < 28 for name in rows)), *headers)
    for name, row in rows.items():
        cells = (name, *(row.get(column, "") for column in columns))
        table.add_row(*(f"{cell:#.3g}" if isinstance(cell, float) else _printable(str(cell)) for cell in cells))
    say(title, "bold")
    console.print(table)


def progress_bar() -> Progress:
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False), TimeRemainingColumn()
    return Progress(
        *columns,
        console=console,
        refresh_per_second=3,  # each takes over a millisecond from the frames
        transient=True,
        disable=not console.is_terminal,
        redirect_stdout=False,
    )


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"rtseg: {record.getMessage()}")


logging.getLogger("rtseg").addHandler(_Notices())
logging.getLogger("rtseg").setLevel(logging.INFO)
