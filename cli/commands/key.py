import sys
from pathlib import Path
from typing import Annotated

import typer

from vamp.cli.output import say, tell
from vamp.protocol.errors import UsageError
from vamp.settings.home import Home
from vamp.settings.service.keys import format_keys, key_file, new_key, parse_keys, payload_keys, save_keys

LARGEST_FILE = 1_000_000

app = typer.Typer(
    help="The payload key, which seals all that Temporal stores. A cluster's hosts share it.", no_args_is_help=True
)


@app.command()
def export() -> None:
    """Print the keys, newest first. Whoever has them can read and command every session on the cluster."""
    say(format_keys(payload_keys(Home())).decode().rstrip())


@app.command("import")
def import_(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", dir_okay=False, help="Default: stdin.")] = None,
) -> None:
    """Take what `vamp key export` printed on another host. This home's own keys are kept, to open its old sessions."""
    if file is None and sys.stdin.isatty():
        raise UsageError("Name a file, or pipe the keys in: ssh HOST vamp key export | vamp key import")
    with open(file or sys.stdin.fileno(), "rb") as source:
        keys = parse_keys(source.read(LARGEST_FILE), str(file or "The input"), "`vamp key export` prints them.")
    home = Home()
    own = payload_keys(home) if key_file(home).exists() else []
    if keys[0] in own[1:]:
        tell("This home had that key already, and a newer one. If that was a rotation, export from here instead.")
    save_keys(home, [*keys, *own])
    tell("Imported. It is in use from now on.")


@app.command()
def rotate() -> None:
    """Seal with a new key from now on. The old ones still open what they sealed."""
    save_keys(home := Home(), [new_key(), *payload_keys(home)])
    tell("Rotated. Give the new key to every other host: vamp key export | ssh HOST vamp key import")


@app.command()
def retire() -> None:
    """Drop all keys but the newest, so that their holders command nothing here. Old sessions open from their files."""
    keys = payload_keys(home := Home())
    save_keys(home, keys[:1])
    tell(f"Dropped {len(keys) - 1} of {len(keys)} keys.")
