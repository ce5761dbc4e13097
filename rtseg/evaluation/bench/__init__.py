"""Compares engines on one clip."""
