"""Inference: every backend is an `Engine`."""
