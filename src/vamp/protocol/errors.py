import errno
from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    LIMIT = 3
    STOPPED = 130


class VampError(Exception):
    """A fault for the user to mend. Its text names the cause and the next step, and is shown with no traceback."""

    def __init__(self, message: str, status: Exit = Exit.FAILED) -> None:
        super().__init__(message)
        self.status = status


class UsageError(VampError):
    """Wrong usage or configuration."""

    def __init__(self, message: str) -> None:
        super().__init__(message, Exit.USAGE)


def explain(error: Exception) -> str:
    """Any error, in words for the user."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"The disk is full{f' at {error.filename}' if error.filename else ''}: {error.strerror}."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, VampError | OSError):
        return str(error)
    return f"This is a fault in vamp, which `vamp bug` can report: {error!r}"
