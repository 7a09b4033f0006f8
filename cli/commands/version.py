import typer

from vamp import __version__

app = typer.Typer()


@app.command()
def version() -> None:
    """Print the version."""
    print(f"vamp {__version__}")
