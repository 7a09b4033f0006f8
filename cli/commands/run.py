import typer

from vamp.cli.arguments import with_flags
from vamp.cli.run import run

app = typer.Typer()
app.command()(with_flags(run))
