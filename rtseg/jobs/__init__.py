"""Turns sources into files: one, a batch, or a batch on a cluster."""
