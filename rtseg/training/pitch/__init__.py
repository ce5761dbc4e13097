"""Trains the pitch network on labelled frames and rendered pitches."""
