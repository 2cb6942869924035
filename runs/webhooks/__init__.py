"""Telling other programs what happens in a Project, as Standard Webhooks describes."""
