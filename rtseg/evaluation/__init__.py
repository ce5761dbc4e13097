"""Runs the pipeline on labelled footage and scores it."""
