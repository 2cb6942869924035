"""Checkouts on a worker, and the commands that run in them. Nothing here imports Django."""
