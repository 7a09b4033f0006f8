import typer

from vamp.cli.service import Service

app = typer.Typer()


@app.command()
def worker() -> None:
    """Run the service in the foreground, in place of the background one. Ctrl+C ends it."""
    from vamp.cli.launch import become_service

    become_service(Service())
