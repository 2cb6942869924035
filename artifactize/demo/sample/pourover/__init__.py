"""Recipes for pour-over coffee."""

__version__ = "1.1.0"
