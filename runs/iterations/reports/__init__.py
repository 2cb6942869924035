"""Scores, rankings and diffs. Pure."""
