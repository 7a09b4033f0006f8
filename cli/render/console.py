from typing import IO

from rich.console import Console

UNLIMITED = 10_000


def new_console(file: IO[str]) -> Console:
    """It reads no markup in what it prints. Into a file or a pipe, it wraps no line."""
    width = None if file.isatty() else UNLIMITED
    return Console(file=file, markup=False, highlight=False, emoji=False, soft_wrap=bool(width), width=width)
