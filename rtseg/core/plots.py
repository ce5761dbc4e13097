"""The one way in which rtseg makes a plot."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_SUFFIXES = (".png", ".svg", ".pdf")


@contextmanager
def new_figure(path: Path, width: float, height: float) -> Iterator["Figure"]:
    """Saved when the block ends. Sizes are in inches."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    # A class's name is text even with dollar signs in it, and a letter that the font lacks is no fault of the user's.
    with rc_context({"text.parse_math": False}), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(path)
