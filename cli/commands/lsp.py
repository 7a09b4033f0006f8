import os
import sys
from typing import Annotated

import typer

from vamp.cli.arguments import Json
from vamp.cli.commands import connect
from vamp.cli.output import say, say_json, tell
from vamp.protocol.errors import Exit
from vamp.protocol.lsp import CheckServers

app = typer.Typer(help="List, check and install language servers.")


@app.callback(invoke_without_command=True)
def lsp(ctx: typer.Context) -> None:
    if not ctx.invoked_subcommand:
        list_()


@app.command("list")
def list_(json: Json = False) -> None:
    """List the servers that vamp knows, and where each is installed."""
    from vamp.settings.programs.language_servers import find_server, how_to_get
    from vamp.settings.programs.languages import LANGUAGES

    found = {language: find_server(language, os.environ.get("PATH")) for language in LANGUAGES}
    if json:
        say_json(
            [
                {"language": each.name, "extensions": list(each.files), "command": command, "get": how_to_get(each)}
                for each, command in found.items()
            ]
        )
        return
    for language, command in found.items():
        say(f"{language.name:11} {command[0] if command else f'not installed: {how_to_get(language)}'}")


@app.command()
def check(
    languages: Annotated[list[str] | None, typer.Argument(help="Default: those of this folder's files.")] = None,
    json: Json = False,
) -> None:
    """Start servers as a session would, and say what keeps any from working."""
    from vamp.settings.programs.language_servers import language_named

    rows = connect().call(CheckServers(languages=[language_named(name).name for name in languages or []]))
    if json:
        say_json(rows)
    elif rows:
        say("\n".join(f"{row['language']:11} {'ok' if row['ok'] else 'failed':7} {row['detail']}" for row in rows))
    else:
        tell("No file here is in a language that vamp knows a server for. `vamp lsp list` shows them.")
    if not all(row["ok"] for row in rows):
        raise typer.Exit(Exit.FAILED)


@app.command()
def install(languages: Annotated[list[str], typer.Argument(help="Such as python, go, typescript or c.")]) -> None:
    """Install servers in vamp's cache folder, from conda-forge or npm."""
    import asyncio

    from vamp.settings.programs.language_servers import install_server, language_named

    for language in [language_named(name) for name in languages]:
        command = asyncio.run(install_server(language, os.environ, progress=sys.stderr.isatty()))
        say(f"{language.name:11} {command[0]}")
