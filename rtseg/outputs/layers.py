"""What the overlay can draw, and in which style."""

import re
from enum import StrEnum

from rtseg.core.errors import UsageError


class Layer(StrEnum):
    """In the order of the window's keys."""

    BACKGROUND = "background"
    PEOPLE = "people"
    NUMBERS = "numbers"
    BALL = "ball"
    LEGEND = "legend"
    HEAT_MAP = "heatmap"
    MINIMAP = "minimap"
    LINES = "lines"  # the pitch's, where the camera puts them


class Style(StrEnum):
    MASKS = "masks"  # people are tinted and outlined
    MARKERS = "markers"  # they get a ring under their feet, and their kits stay as they are


MASK_LAYERS = frozenset({Layer.BACKGROUND, Layer.HEAT_MAP})
UNSAVED_LAYERS = MASK_LAYERS | {Layer.LINES}  # saved tracks do not hold what these show
USUAL_LAYERS = frozenset(Layer) - {Layer.HEAT_MAP, Layer.LINES}


def choose_layers(names: str | None, style: Style) -> frozenset[Layer]:
    """From a list with commas, or else the style's usual ones."""
    if names is None:
        return USUAL_LAYERS if style == Style.MASKS else USUAL_LAYERS - MASK_LAYERS
    try:
        return frozenset(Layer(name) for name in re.sub(r"[\s_-]", "", names.lower()).split(",") if name)
    except ValueError:
        raise UsageError(f"--layers: {names!r} is not a list from {','.join(Layer)}") from None
