"""Trains a plain network: a class for each pixel, from one dataset with its own classes."""
