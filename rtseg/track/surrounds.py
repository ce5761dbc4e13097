"""Who belongs how far beyond the lines, in metres, from the nearest to the furthest."""

ASSISTANT_REACH_M = 1.0  # within this of the touchline, an odd kit is likely to be an assistant's
STAFF_M = 1.2  # the technical areas begin here
SUBSTITUTE_M = 1.5  # further out, a team's kit makes nobody a player until he has been seen nearer
BYSTANDER_M = 3.0  # further out, somebody takes no part
STRAYING_M = 7.0  # one who has a role may go this far, after the ball or for a run-up
SPECTATOR_M = 8.0  # further out, somebody is one of the crowd
