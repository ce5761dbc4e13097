"""Labelled pictures, read as their tools export them."""
