"""Training: the only part of rtseg that imports torch."""
