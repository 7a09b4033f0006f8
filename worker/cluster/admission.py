"""What a host takes from other machines. It runs with the host's environment and settings, in the host's folders."""

import os
import re
from datetime import timedelta
from pathlib import Path
from typing import Any

from vamp.protocol.cluster import Identity
from vamp.protocol.errors import UsageError
from vamp.worker.sessions import Sessions

READS = {"own_sessions", "events", "follow", "open", "describe", "tools", "diff", "preview_undo", "jobs"}
LEFT_IF_AWAY = {"send", "answer", "stop"}
WRITES = LEFT_IF_AWAY | {"spawn", "configure", "compact", "undo", "redo", "fork", "switch"}
LONGEST_WAIT = timedelta(days=30)

OPEN_FLAGS = {"model", "effort", "tier", "mode", "policy", "budget", "max_steps", "until", "persona"}
HOSTS_OWN = {
    "add_dirs": "--add-dir",
    "config": "--config",
    "sandbox": "--sandbox",
    "images": "An image",
    "worktree": "--worktree",
}


def check_request(fields: dict[str, Any], host: str) -> None:
    """Both ends check, so that a refusal doesn't have to wait for the host."""
    flags = {name: value for name, value in (fields.get("flags") or {}).items() if value is not None}
    refused = [HOSTS_OWN.get(name, name) for name in flags.keys() - OPEN_FLAGS]
    refused += [said for name, said in HOSTS_OWN.items() if fields.get(name)]
    if fields["op"] not in READS | WRITES:
        refused.append("A `!command`" if fields["op"] == "shell" else f"`{fields['op']}`")
    if not re.fullmatch(r"[\w-]*", flags.get("persona", "")):
        refused.append("--persona with a path")
    if refused:
        raise UsageError(f"{refused[0]} is not taken from another machine. It works only on {host} itself.")


async def admitted(fields: dict[str, Any], host: Identity, sessions: Sessions) -> dict[str, Any]:
    """The request as the host's own client would have made it."""
    check_request(fields, host.name)
    session, cwd = fields.get("session"), "/"
    if names_folder(fields):
        cwd = offered(host, fields["cwd"])
    elif session:
        log = await sessions.find(session)
        session, cwd = log.session, log.tree.state.options.cwd
    if (persona := (fields.get("flags") or {}).get("persona")) and os.path.isfile(Path(cwd, persona)):
        raise UsageError(f"--persona {persona} names a file, which is not taken from another machine.")
    # The text is passed as piped input is, so that no `@path` in it attaches a file of the host's.
    words = "\n\n".join(filter(None, (fields.get("text"), fields.get("piped"))))
    return fields | {"cwd": cwd, "env": sessions.environment(session or ""), "move": False, "text": "", "piped": words}


def names_folder(fields: dict[str, Any]) -> bool:
    """Whether it is about a session that has not begun."""
    return bool(fields.get("new") or (fields["op"] in ("describe", "tools") and not fields.get("session")))


def offered(host: Identity, path: str) -> str:
    """A relative path starts at the first folder on offer."""
    if not host.folders:
        raise UsageError(f"{host.name} offers no folder. There, run `vamp worker --name {host.name} FOLDER`.")
    real = Path(os.path.realpath(Path(host.folders[0], path.replace("\0", ""))))
    if not any(real.is_relative_to(folder) for folder in host.folders):
        raise UsageError(f"{host.name} does not offer {path}. It offers {', '.join(host.folders)}.")
    if not os.path.isdir(real):
        raise UsageError(f"{real} is not a folder on {host.name}.")
    return str(real)
