"""Run with `python3 -m unittest pourover.tests.recipes`."""
