"""The layout of the network's outputs, shared by training and inference. All are channels-last.

`logits`   stride 4: one channel for each class.
`detail`   stride 4: a cell's 2x2 person logits, its 2x2 ball logits, then the ball-centre logit.
`boxes_N`  stride N: for each prior, x and y offsets, log width and height, objectness, roles.
`foreign`  stride 8: the 2x2 logits, at stride 4, of being a foreign object. Computed only when asked for.
"""

from rtseg.core.classes import ROLES

STRIDE, FINE_STRIDE = 4, 2
PERSON_DETAIL = slice(0, 4)
BALL_DETAIL = slice(4, 8)
BALL_CENTRE = 8
DETAIL_CHANNELS = 9

BOX_STRIDES = (8, 16, 32)
PRIORS_PER_SCALE = 2
OBJECTNESS = 4
BOX_CHANNELS = OBJECTNESS + 1 + len(ROLES)

INPUT_NAME, FOREIGN_NAME = "frames", "foreign"
OUTPUT_NAMES = ("logits", "detail", *(f"boxes_{stride}" for stride in BOX_STRIDES))
