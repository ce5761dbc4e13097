"""Runs a model's graph, and nothing else. Every backend gives an `Engine`."""
