import os
import re
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vamp.cli.arguments import Json
from vamp.cli.commands import connect
from vamp.cli.output import say, say_json, tell
from vamp.protocol.errors import Exit, UsageError, VampError
from vamp.settings.home import Home

if TYPE_CHECKING:
    from vamp.protocol.mcp import ServerConfig

app = typer.Typer(help="Add, check and log in to MCP servers.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="The server's name.")]
Project = Annotated[bool, typer.Option("--project", help="In this folder's .vamp/mcp.json, not in your own.")]


@app.callback(invoke_without_command=True)
def mcp(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_servers()


@app.command("list")
def list_servers(json: Json = False) -> None:
    """Start this folder's servers, and show how each one is."""
    from vamp.protocol.mcp import CheckServers
    from vamp.settings.mcp.config import load_servers

    entries, problems = load_servers(Home(), Path.cwd())
    rows = connect().call(CheckServers()) if entries else []
    if json:
        say_json(rows)
    else:
        for row in rows:
            count = len(row["tools"])
            tools = f", {count} tool{'s' * (count != 1)}" if row["status"] == "ready" else ""
            say(
                "\n  ".join(
                    [f"{row['name']}: {row['status']}{tools}", *filter(None, [row["target"], *row["problems"]])]
                )
            )
        if not rows and not problems:
            tell("No MCP servers. Add one with `vamp mcp add NAME -- COMMAND` or `vamp mcp add NAME URL`.")
    _tell_of_distrust()
    if problems:
        raise UsageError("\n".join(problems))
    if any(row["status"] == "failed" for row in rows):
        raise typer.Exit(Exit.FAILED)


@app.command()
def add(
    name: Name,
    target: Annotated[list[str], typer.Argument(metavar="URL | -- COMMAND [ARG]...", show_default=False)],
    env: Annotated[list[str] | None, typer.Option("--env", "-e", help="NAME=VALUE, or NAME to pass yours on.")] = None,
    header: Annotated[list[str] | None, typer.Option("--header", "-H", help="'Name: value', for a URL.")] = None,
    project: Project = False,
) -> None:
    """Add a server. Write a secret as '${NAME}', to keep it out of the file."""
    from vamp.settings.mcp.config import editing

    if not re.fullmatch(r"[A-Za-z][\w-]{0,31}", name, re.ASCII):
        raise UsageError("A server's name is a letter, then up to 31 letters, digits, `_` or `-`. It comes first.")
    server = _server(target, env or [], header or [])
    with editing(Home(), Path.cwd() if project else None) as (file, servers):
        if name in servers:
            raise UsageError(f"{file} has a server `{name}` already. Remove it first: `vamp mcp remove {name}`.")
        servers[name] = server
    say(f"Added `{name}` to {file}. Check it with `vamp mcp list`.")
    if project:
        _tell_of_distrust()


@app.command()
def remove(name: Name, project: Project = False) -> None:
    """Remove this folder's server of that name, or else your own."""
    from vamp.settings.mcp.config import editing, names_in
    from vamp.settings.mistakes import suggestion

    project = project or name in names_in(Home(), Path.cwd())
    with editing(Home(), Path.cwd() if project else None) as (file, servers):
        if servers.pop(name, None) is None:
            raise UsageError(f"{file} has no server `{name}`. {suggestion(name, servers)}".strip())
    say(f"Removed `{name}` from {file}.")


@app.command()
def login(name: Name) -> None:
    """Log in to a server in your browser."""
    from vamp.settings.mcp import login as mcp_login

    say(f"Logged in to `{name}`." if _on_server(name, mcp_login.login) else f"`{name}` needs no login.")


@app.command()
def logout(name: Name) -> None:
    """Revoke and forget a server's tokens."""
    from vamp.settings.mcp import login as mcp_login

    _on_server(name, mcp_login.logout)
    say(f"Logged out of `{name}`.")


def _tell_of_distrust() -> None:
    from vamp.settings.trust import trust_notices

    for notice in trust_notices(Home(), Path.cwd()):
        tell(notice)


def _server(target: list[str], env: list[str], headers: list[str]) -> dict[str, Any]:
    if re.match(r"(?i)https?://", target[0]):
        if env or target[1:]:
            raise UsageError("A URL takes no arguments and no --env. Pass a key with --header.")
        if not all(re.match(r"[\w-]+:", each) for each in headers):
            raise UsageError("Write a header as 'Name: value'.")
        pairs = (each.split(":", 1) for each in headers)
        server: dict[str, Any] = {"url": target[0], "headers": {key: value.strip() for key, value in pairs}}
    else:
        if headers or not target[0].strip():
            raise UsageError("Give a command, or a URL that starts with http:// or https://. --header is for a URL.")
        if not all(re.match(r"\w+(=|$)", each) for each in env):
            raise UsageError("Write a variable as NAME=VALUE, or as NAME to pass yours on.")
        parts = (each.partition("=") for each in env)
        variables = {key: value if given else f"${{{key}}}" for key, given, value in parts}
        server = {"command": target[0], "args": target[1:], "env": variables}
    return {key: value for key, value in server.items() if value}


def _on_server[T](name: str, action: Callable[[Home, ServerConfig], Coroutine[Any, Any, T]]) -> T:
    import asyncio
    import logging

    from vamp.settings.mcp.client import describe
    from vamp.settings.mcp.config import load_servers
    from vamp.settings.mistakes import suggestion

    entries, problems = load_servers(Home(), Path.cwd())
    if name not in entries:
        raise UsageError("\n".join(problems) or f"There is no MCP server `{name}`. {suggestion(name, entries)}".strip())
    if not entries[name].config.url:
        raise UsageError(f"`{name}` is a command, which takes its keys from `env`. Only a URL has a login.")
    settings = entries[name].expand(os.environ)
    logging.disable()  # the SDK logs tracebacks of what it also raises
    try:
        return asyncio.run(action(Home(), settings.config))
    except Exception as error:
        raise VampError(settings.hide(f"MCP server `{name}`: {describe(error, name)}.")) from None
