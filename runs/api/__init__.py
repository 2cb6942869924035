"""The engine's routes of the JSON API."""
