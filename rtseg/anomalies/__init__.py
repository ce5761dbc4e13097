"""Scores how unlike every known class a place is, and follows the places that stay so."""
