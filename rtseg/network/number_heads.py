"""The shirt-number network's input and output. Training and inference share this."""

NUMBERS = "numbers"  # the shipped model, its task, its architecture and its one head
CROP_PX = 48
UNREADABLE = 0  # the first class; each other class is its own number
CLASSES = 100
