"""Scores, intervals and comparisons, for every command."""
