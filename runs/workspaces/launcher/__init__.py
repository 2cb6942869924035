"""The process that keeps one workspace's files and starts its commands.

It makes every system call, so that none of them competes for the worker's interpreter lock, and
it outlives a killed worker for long enough to end the running command.
"""
