from typing import IO

from rich.console import Console
from rich.theme import Theme

UNLIMITED = 10_000
THEME = Theme({"markdown.code": "cyan"})  # Rich's black background is a box on a light terminal


def new_console(file: IO[str]) -> Console:
    """It reads no markup in what it prints. Into a file or a pipe, it wraps no line."""
    width = None if file.isatty() else UNLIMITED
    return Console(
        file=file, markup=False, highlight=False, emoji=False, soft_wrap=bool(width), width=width, theme=THEME
    )
