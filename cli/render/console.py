from typing import IO

from rich.console import Console


def new_console(file: IO[str]) -> Console:
    """It reads no markup in what it prints. Into a file or a pipe, it wraps no line."""
    return Console(file=file, markup=False, highlight=False, emoji=False, soft_wrap=not file.isatty())
