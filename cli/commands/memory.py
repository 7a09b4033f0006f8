from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from vamp.cli.arguments import Json
from vamp.cli.output import say, say_json, tell
from vamp.cli.render.text import clean
from vamp.cli.service import Service
from vamp.protocol.errors import UsageError
from vamp.records.memories import Memories, Memory
from vamp.settings.home import Home
from vamp.settings.programs.embedding_model import MODEL, ensure_downloaded, model_folder

app = typer.Typer(help="List, search, add and delete this project's memories.")

_NONE_SAVED = "This project has no memories yet."
_NONE_FOUND = "No memory matches."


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
    _print(memories, _NONE_FOUND if tag else _NONE_SAVED, json)


@app.command()
def search(query: list[str], json: Json = False) -> None:
    """Search by meaning and by keyword."""
    memories, note = _search(Service(), Path.cwd(), " ".join(query))
    _print(memories, _NONE_FOUND, json)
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
    say(_delete(_here(), ids))


@app.command()
def install() -> None:
    """Download the local embedding model now, rather than on first use."""
    ensure_downloaded()
    say(f"{MODEL} is in {model_folder()}")


def slash(service: Service, cwd: Path | str, argument: str) -> str:
    """`/memory`, `/memory search TEXT`, `/memory add TEXT` and `/memory delete ID`."""
    memories = Memories(service.home, Path(cwd))
    match argument.split(maxsplit=1):
        case [] | ["list"]:
            answer = _lines(memories.newest()) or _NONE_SAVED
        case ["search", query]:
            found, note = _search(service, Path(cwd), query)
            answer = f"{_lines(found) or _NONE_FOUND}\n{note}".rstrip()
        case ["add", text]:
            answer = f"Saved {memories.save(text)}"
        case ["delete", ids]:
            answer = _delete(memories, ids.split())
        case _:
            raise UsageError("Use /memory, /memory search TEXT, /memory add TEXT or /memory delete ID.")
    return clean(answer)


def _here() -> Memories:
    return Memories(Home(), Path.cwd())


def _search(service: Service, cwd: Path, query: str) -> tuple[list[Memory], str]:
    if not Memories(service.home, cwd).stamp():
        return [], ""
    found = service.call("search_memories", cwd=str(cwd), query=query)
    why = found["keywords_only"]
    return [Memory(*fields) for fields in found["memories"]], why and f"Searched by keyword only, because {why}."


def _delete(memories: Memories, ids: list[str]) -> str:
    """One wrong id, and none is deleted."""
    doomed = {memory.number: memory for memory in map(memories.find, ids)}
    for number in doomed:
        memories.delete(number)
    return "\n".join(f"Deleted {memory}" for memory in doomed.values())


def _lines(memories: Iterable[Memory]) -> str:
    return "\n".join(map(str, memories))


def _print(memories: list[Memory], otherwise: str, json: bool) -> None:
    if json:
        say_json([{key: value for key, value in each._asdict().items() if key != "number"} for each in memories])
    elif memories:
        say(_lines(memories))
    else:
        tell(otherwise)
