"""Decoding: a file becomes upright 4:2:0 frames."""
