"""The server's own log. Its format is described in docs/operations.md."""
