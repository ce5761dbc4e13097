"""Decoding: a file, a folder of frames or a live feed becomes upright 4:2:0 frames."""
