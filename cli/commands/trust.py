import sys
from pathlib import Path
from typing import Annotated

import typer

from vamp.cli.output import say
from vamp.protocol.errors import UsageError, VampError
from vamp.settings.home import Home

MOST_LINES = 100  # of a file in a subfolder; the settings files are shown whole
POWERS = {
    "config.yaml": "can send your code and keys to other servers, run commands and turn the sandbox off",
    "permissions.json": "can let calls run unasked",
    "hooks.json": "runs commands outside the sandbox",
    "mcp.json": "starts programs outside the sandbox, or connects to servers",
    "plugins": "runs outside the sandbox",
    "Dockerfile": "is built, with the network, into the sandbox's image",
}


def trust(
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Don't ask to confirm, as when there is no terminal.")
    ] = False,
    show: Annotated[bool, typer.Option("--show", help="Only show what would be trusted.")] = False,
    revoke: Annotated[bool, typer.Option("--revoke", help="Stop trusting this project.")] = False,
) -> None:
    """Show this project's .vamp/ settings, and let them take effect."""
    from vamp.settings import trust as store

    home, project = Home(), Path.cwd()
    folder = project / store.FOLDER
    if revoke:
        store.revoke(home, project)
        return say(f"{folder} is not trusted.")
    now, before = store.contents(home, project), store.trusted_contents(home, project)
    if not now:
        return say(f"Nothing in {folder} needs trust.")
    if now == before and not show:
        return say(f"{folder} is trusted, and has not changed. `vamp trust --revoke` ends that.")
    for name in sorted(now) if show else store.changes(before or {}, now):
        state = "removed" if name not in now else "changed" if now[name] != (before or now).get(name) else ""
        notes = ": ".join(filter(None, [state, POWERS.get(name.partition("/")[0])]))
        say(f"{store.FOLDER}/{name}" + (f" ({notes})" if notes else ""))
        if name in now:
            say(_listing(folder / name, MOST_LINES if "/" in name else None) + "\n")
    _check(home, project)
    if show:
        return None
    if not yes and sys.stdin.isatty() and not typer.confirm("Trust these files?"):
        raise VampError("Nothing new was trusted.")
    store.trust(home, project, now)
    return say(f"Trusted {folder}. A change to it will need `vamp trust` again.")


def _listing(file: Path, most: int | None) -> str:
    """Control characters are spelled out, not dropped: they could hide a line."""
    from vamp.settings.mistakes import printable
    from vamp.settings.userfiles import read_text

    try:
        lines = read_text(file).rstrip("\n").split("\n")
    except UsageError:
        return "    (not shown: it is large, or not text)"
    shown = [f"    {printable(line.expandtabs(4))}" for line in lines[:most]]
    return "\n".join(shown + [f"    ({len(lines) - len(shown)} more lines)"] * (len(lines) > len(shown)))


def _check(home: Home, project: Path) -> None:
    """Mending a mistake would end the trust, so name it first."""
    from vamp.protocol.base import Model
    from vamp.settings.config import load_config
    from vamp.settings.trust import project_file
    from vamp.settings.userfiles import read_json

    load_config(home, project)
    for name in POWERS:
        if name.endswith(".json") and (file := project_file(home, project, name)):
            read_json(file, Model)
