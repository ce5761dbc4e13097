"""Steadies the network's scores over time, and composes the final mask."""
