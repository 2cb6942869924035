"""The processes on the server's machine: `serve`, and the worker that it keeps alive."""
