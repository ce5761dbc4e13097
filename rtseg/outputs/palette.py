"""The overlay's colours. Each team's recalls its shirt, and nobody shares a colour."""

import colorsys
import itertools
import math
from collections.abc import Mapping
from functools import lru_cache

from rtseg.core.classes import KEEPERS, TEAMS, Label
from rtseg.core.results import Colour, Team

WHITE, BLACK, PANEL = (255, 255, 255), (20, 20, 28), (55, 55, 62)
RED, ORANGE, YELLOW, LIME = (240, 40, 40), (255, 140, 0), (255, 230, 0), (130, 255, 60)
CYAN, SKY, BLUE, PURPLE, PINK = (0, 240, 220), (110, 195, 255), (40, 90, 255), (160, 70, 255), (255, 110, 200)
FIXED = {
    Label.GROUND: (40, 210, 120),
    Label.AUDIENCE: (140, 90, 255),
    Label.ADVERTISEMENT: (0, 160, 255),
    Label.GOAL_BAR: (255, 70, 110),
    Label.BALL: (255, 70, 255),
    Label.PERSON: (165, 165, 165),
    Label.UNKNOWN: (255, 90, 0),
}
_HUES = (
    (18, RED),
    (40, ORANGE),
    (72, YELLOW),
    (160, LIME),
    (182, CYAN),
    (208, SKY),
    (252, BLUE),
    (300, PURPLE),
    (335, PINK),
)
DISTINCT = 130  # RGB distance
NOTICEABLE_CHANGE = 45
DARK = 75  # luma, below which a colour needs a light edge
GRASS_HUES = (65, 170)  # degrees
# The saturation from which a shirt has a colour. Grass lends a distant white shirt some of its own.
COLOURED, COLOURED_LIKE_GRASS, LEAST_CHROMA = 0.2, 0.24, 0.09


def luma(colour: Colour) -> float:
    return 0.3 * colour[0] + 0.6 * colour[1] + 0.1 * colour[2]


@lru_cache(256)
def edge_of(colour: Colour) -> Colour:
    """What sets a line of this colour off from any ground."""
    return WHITE if luma(colour) < DARK else BLACK


@lru_cache(256)
def is_lost_on_grass(colour: Colour) -> bool:
    hue, saturation, _ = colorsys.rgb_to_hsv(*colour)
    return luma(colour) < DARK or (saturation > COLOURED and GRASS_HUES[0] < hue * 360 < GRASS_HUES[1])


def _recalling(shirt: Colour) -> dict[Colour, float]:
    """Vivid colours for a shirt, each with how well it fits, from 0 to 1. A distant shirt is dull."""
    hue, saturation, value = colorsys.rgb_to_hsv(*(level / 255 for level in shirt))
    vivid = next((colour for limit, colour in _HUES if hue * 360 < limit), RED)
    least_saturation = COLOURED_LIKE_GRASS if vivid in (YELLOW, LIME) else COLOURED
    colourfulness = min(saturation / least_saturation, saturation * value / LEAST_CHROMA)
    if vivid == BLUE and value > 0.7 and saturation < 0.55:
        vivid = SKY
    fit = colourfulness / (1 + colourfulness)
    return {vivid: fit, WHITE if value > 0.48 else BLACK: 1 - fit}


def _team_colours(teams: tuple[Team, Team]) -> tuple[Colour, ...]:
    """Chosen together, so that of two pale shirts the whiter one gets white."""
    options: list[dict[Colour, float]] = []
    for team in teams:
        fits = {RED: 0.0, BLUE: 0.0} | (_recalling(team.colour) if team.colour else {})
        options.append({team.colour: 1} if team.is_pinned and team.colour else fits)
    return max(
        itertools.product(*options),
        key=lambda pair: (min(DISTINCT, math.dist(*pair)), options[0][pair[0]] + options[1][pair[1]]),
    )


def _first_distinct(options: list[Colour], taken: list[Colour]) -> Colour:
    return max(options, key=lambda colour: min([DISTINCT, *(math.dist(colour, other) for other in taken)]))


def _spare_colour(taken: list[Colour]) -> Colour:
    """For a class that only a user's model has."""
    red, green, blue = (round(255 * level) for level in colorsys.hsv_to_rgb(len(taken) * 0.618 % 1, 0.8, 1))
    return _first_distinct([*(colour for _, colour in _HUES), (red, green, blue)], taken)


class Palette:
    def __init__(self) -> None:
        self._teams: tuple[Team, Team] | None = None
        self._colours: dict[int, Colour] = {}

    def colours(self, teams: tuple[Team, Team], classes: Mapping[int, str]) -> dict[int, Colour]:
        """Chosen again only when a shirt has clearly changed, so that they do not blink."""
        if self._teams is None or any(
            math.dist(old.colour or (999,) * 3, new.colour or (999,) * 3) > NOTICEABLE_CHANGE
            for old, new in zip(self._teams, teams, strict=True)
        ):
            named = {str(label): colour for label, colour in (FIXED | self._choose(teams)).items()}
            self._teams, self._colours = teams, {index: named[name] for index, name in classes.items() if name in named}
            for index in sorted(classes.keys() - self._colours.keys()):
                self._colours[index] = _spare_colour(list(self._colours.values()))
        return self._colours

    @staticmethod
    def _choose(teams: tuple[Team, Team]) -> dict[Label, Colour]:
        chosen = dict(zip(TEAMS, _team_colours(teams), strict=True))
        for label in (Label.REFEREE, *KEEPERS):
            chosen[label] = _first_distinct([YELLOW, CYAN, PURPLE, ORANGE, LIME, PINK, BLACK], list(chosen.values()))
        return chosen
