"""Tells the model where a command went, what was refused and how to ask for it, whatever the exit status."""

import json
import re

from vamp.activities.sandbox.network.link import ask
from vamp.activities.sandbox.network.remembering import gateway_folder
from vamp.activities.sandbox.network.visits import Note, read_notes
from vamp.activities.sandbox.running import Running

MOST_LISTED = 20
_WENT_ROUND = re.compile(
    r"resolve host|name resolution|name or service not known|nodename nor servname|network is unreachable"
    r"|ENOTFOUND|EAI_AGAIN|ENETUNREACH|dns error|no such host|UnknownHost|temporary failure resolving",
    re.IGNORECASE,
)


async def network_notes(running: Running, output: str, *, ended: bool) -> list[str]:
    if not running.box.backend.confines:
        return []
    if not running.box.backend.proxied(running.setup):
        return ["If the command needs the network, run it with network=true."] if _WENT_ROUND.search(output) else []
    ports = await ask(running.setup.site, running.box, {"ended": running.ticket.id if ended else None}) or {
        "open": [],
        "new": [],
    }
    notes = read_notes(gateway_folder(running.setup.site) / running.ticket.id)
    lines = [_opened(*each) for each in ports["new" if ended else "open"][:MOST_LISTED]]
    if reached := _hosts(notes, "reached"):
        lines.append(f"Reached {_listed(reached)}.")
    lines += [f"Could not connect to {note[1]}: {note[2]}." for note in notes if note[0] == "failed"][:3]
    if wanted := _hosts(notes, "unapproved", "internal"):
        asked = f"hosts={json.dumps(wanted[:MOST_LISTED])}"
        whose = ", on the user's own machine or network" if not _hosts(notes, "unapproved") else ""
        more = "" if whose else " (and network=true, if it needs other public hosts too)"
        lines.append(f"The sandbox refused {_listed(wanted)}{whose}. To ask, run it again with {asked}{more}.")
    if denied := _hosts(notes, "denied"):
        lines.append(f"The user's rules deny {_listed(denied)}.")
    if own := _hosts(notes, "own"):
        lines.append(f"{_listed(own)} is vamp's own, and no command can reach it.")
    if not notes and _WENT_ROUND.search(output):
        lines.append(
            "The sandbox's way out is the proxy in $HTTPS_PROXY, with network=true. For a program that cannot use "
            'one, ask with hosts=["HOST:PORT"], and if that fails, with unsandboxed=true.'
        )
    return lines


def _opened(port: int, users: int) -> str:
    taken = "" if port == users else f", because {port} is not free there"
    return f"Port {port} is open to commands, and to the user at http://localhost:{users}{taken}."


def _hosts(notes: list[Note], *kinds: str) -> list[str]:
    return [*dict.fromkeys(host for kind, *hosts in notes if kind in kinds for host in hosts)]


def _listed(hosts: list[str]) -> str:
    return ", ".join(hosts[:MOST_LISTED]) + (f" and {len(hosts) - MOST_LISTED} more" if hosts[MOST_LISTED:] else "")
