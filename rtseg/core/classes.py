"""The classes that users see, and those that the network predicts."""

from enum import IntEnum


class Label(IntEnum):
    """A class in masks and tracks. Its value is the mask index."""

    GROUND = 0
    AUDIENCE = 1
    ADVERTISEMENT = 2
    GOAL_BAR = 3
    BALL = 4
    REFEREE = 5
    TEAM_A = 6
    TEAM_B = 7
    GOALKEEPER_A = 8
    GOALKEEPER_B = 9
    PERSON = 10
    UNKNOWN = 11

    def __str__(self) -> str:
        return self.name.lower()


MAX_CLASSES = 250  # of any model: a mask has eight bits, and its top values are kept for `unknown` and `ignore`
BACKGROUND_COUNT = 4
TEAMS = (Label.TEAM_A, Label.TEAM_B)
KEEPERS = (Label.GOALKEEPER_A, Label.GOALKEEPER_B)

# The network knows roles, never teams: a team is a shirt colour, and changes with the match.
ROLES = ("referee", "player", "goalkeeper")
REFEREE_ROLE, PLAYER_ROLE, KEEPER_ROLE = range(3)
NETWORK_CLASSES = ("ground", "audience", "advertisement", "goal_bar", "ball", *ROLES)
ROLE_OF = {"team_a": "player", "team_b": "player", "goalkeeper_a": "goalkeeper", "goalkeeper_b": "goalkeeper"}
SCENERY = (*NETWORK_CLASSES[:BACKGROUND_COUNT], "background")  # never objects, in any model
FIRST_ROLE_CHANNEL = NETWORK_CLASSES.index(ROLES[0])
