"""What changes from frame to frame: camera motion, cuts and smoothing."""
