"""Intervals, and tests of whether a difference is more than chance. Pure."""
