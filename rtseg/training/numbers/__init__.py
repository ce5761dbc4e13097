"""Trains the shirt-number network on numbers printed onto real players."""
