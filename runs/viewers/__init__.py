"""Showing and comparing files. Nothing here knows of Django."""
