"""What the pitch network's two outputs hold, channel by channel."""

PITCH, CALIBRATION = "pitch", "calibration"  # the architecture and shipped model, and their task
OUTPUT_NAMES = ("places", "markings")

# "places": where on a 105x68 pitch each cell lies. A pitch looks the same turned round, so any rule that names its
# ends flips at some angle of view. There are two answers, whose rules flip at different angles.
PLACE_STRIDE = 8
FROM_SIDE = slice(0, 2)  # x and y, taking the camera to look towards -y
FROM_END = slice(2, 4)  # taking it to look towards -x
FROM_SIDE_LOG_ERROR, FROM_END_LOG_ERROR = slice(4, 6), slice(6, 8)  # the log of the metres that each may be off
ON_PITCH = 8  # a logit. Nothing in a close-up counts as on the pitch.
LOOKS_ALONG = 9  # a logit: the camera looks along the pitch, so FROM_END is the answer to use
PLACE_CHANNELS = 10
PLACE_UNIT_M = 20.0

# "markings": the painted line, if any, that passes through each cell.
MARKING_STRIDE = 4
NO_MARKING = 9
MARKING_LOGITS = slice(0, NO_MARKING + 1)  # one for each camera.pitch.Marking, and the last for none
MARKING_OFFSET = slice(10, 12)  # from the cell's centre to the line, in cells
MARKING_CHANNELS = 12
