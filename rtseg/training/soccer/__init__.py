"""Trains the soccer network, with its people and ball heads, from sets that each label only some things."""
