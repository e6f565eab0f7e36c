"""Formats and rules in plain Python. Nothing here imports Beam."""
