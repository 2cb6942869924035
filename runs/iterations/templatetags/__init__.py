"""Filters for the pages of Iterations."""
