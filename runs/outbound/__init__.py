"""Requests to addresses that maintainers chose. They must not open the server's own network."""
