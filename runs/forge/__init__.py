"""Commit statuses on GitHub, which make its merge button follow the Gate."""
