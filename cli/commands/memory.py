from pathlib import Path
from typing import Annotated

import typer

from vamp.cli.arguments import Json
from vamp.cli.commands import connect
from vamp.cli.output import say, say_json, tell
from vamp.cli.render.memories import NONE_FOUND, NONE_SAVED, lines
from vamp.client.memories import Memory, ProjectMemories
from vamp.settings.programs.embedding_model import MODEL, ensure_downloaded, model_folder

app = typer.Typer(help="List, search, add and delete this project's memories.")


@app.callback(invoke_without_command=True)
def memory(ctx: typer.Context, json: Json = False) -> None:
    if not ctx.invoked_subcommand:
        list_(json=json)


@app.command("list")
def list_(
    tag: Annotated[str | None, typer.Option(help="Only those with this tag.")] = None, json: Json = False
) -> None:
    """List memories, newest first."""
    memories = [each for each in _here().newest() if tag is None or tag.lower().lstrip("#") in each.tags]
    _print(memories, NONE_FOUND if tag else NONE_SAVED, json)


@app.command()
def search(query: list[str], json: Json = False) -> None:
    """Search by meaning and by keyword."""
    memories, note = _here().search(" ".join(query))
    _print(memories, NONE_FOUND, json)
    if note:
        tell(note)


@app.command()
def add(
    text: list[str], tag: Annotated[list[str] | None, typer.Option("--tag", "-t", help="May be repeated.")] = None
) -> None:
    """Save a memory."""
    say(f"Saved {_here().save(' '.join(text), tag or [])}")


@app.command()
def delete(ids: Annotated[list[str], typer.Argument(metavar="ID...", help="An id, or the start of it.")]) -> None:
    """Delete memories."""
    say(lines(_here().forget(ids), "Deleted "))


@app.command()
def install() -> None:
    """Download the local embedding model now, rather than on first use."""
    ensure_downloaded()
    say(f"{MODEL} is in {model_folder()}")


def _here() -> ProjectMemories:
    return ProjectMemories(connect(), Path.cwd())


def _print(memories: list[Memory], otherwise: str, json: bool) -> None:
    if json:
        say_json([{key: value for key, value in each._asdict().items() if key != "number"} for each in memories])
    elif memories:
        say(lines(memories))
    else:
        tell(otherwise)
