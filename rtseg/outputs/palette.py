"""The overlay's colours. Each team's recalls its shirt, and nobody shares a colour."""

import colorsys
import math
from collections.abc import Mapping

from rtseg.core.classes import KEEPERS, TEAMS, Label
from rtseg.core.results import Colour, Team

WHITE, BLACK = (255, 255, 255), (20, 20, 28)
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


def _recalling(shirt: Colour) -> list[Colour]:
    """Vivid colours for a shirt, best first. A distant shirt is dull, and tinged by the grass."""
    hue, saturation, value = colorsys.rgb_to_hsv(*(level / 255 for level in shirt))
    vivid = next((colour for limit, colour in _HUES if hue * 360 < limit), RED)
    plain = WHITE if value > 0.48 else BLACK
    is_plain = saturation < (0.38 if vivid in (YELLOW, LIME) else 0.2) or saturation * value < 0.11
    if vivid == BLUE and value > 0.7 and saturation < 0.45:
        vivid = SKY
    return [plain, vivid] if is_plain else [vivid, plain]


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
        chosen = {
            label: team.colour for label, team in zip(TEAMS, teams, strict=True) if team.is_pinned and team.colour
        }
        wishes = {
            label: [*(_recalling(team.colour) if team.colour else []), RED, BLUE]
            for label, team in zip(TEAMS, teams, strict=True)
        }
        wishes |= {label: [YELLOW, CYAN, PURPLE, ORANGE, LIME, PINK, BLACK] for label in (Label.REFEREE, *KEEPERS)}
        for label, options in wishes.items():
            chosen.setdefault(label, _first_distinct(options, list(chosen.values())))
        return chosen
