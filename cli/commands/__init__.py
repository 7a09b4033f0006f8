"""One file a command, found by its name. Each has a Typer `app`, and imports what is slow inside its functions."""
