"""Exit codes. Merges are gated on them, so only a status known to be GREEN gives 0."""

OK = 0
UNSATISFIED = 1
ERROR = 2
TIMED_OUT = 3
INTERRUPTED = 130
PIPE_CLOSED = 141

_OF_STATUS = {"GREEN": OK, "RED": 1, "ERROR": ERROR, "INCOMPLETE": 4, "YELLOW": 5}


def of_status(status: str) -> int:
    """For a Run that has ended, or a Gate."""
    return _OF_STATUS.get(status, ERROR)
