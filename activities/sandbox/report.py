"""Tells the model how a command went."""

import asyncio
from contextlib import suppress

from vamp.activities.sandbox.layout import Layout
from vamp.activities.sandbox.network.notes import network_notes
from vamp.activities.sandbox.output import Excerpt
from vamp.activities.sandbox.refusals import refusals
from vamp.activities.sandbox.running import Running
from vamp.activities.sandbox.spool import Ending
from vamp.settings.home import write_private

_ENDINGS = {
    "timeout": "Timed out, so it was killed with all that it started. Give a longer timeout, or use background=true.",
    "stopped": "Stopped, with all that it started.",
    "memory": "Killed: out of memory. The limit is the user's setting sandbox.memory.",
    "processes": "Killed: it reached the sandbox's limit on processes.",
    "killed": "Killed: something ended the process that watched over it.",
    "unknown": "The outcome is unknown: the sandbox or the machine went down. The command may have done none, some or "
    "all of its work, and was not run again. Check before you repeat it.",
}


async def report(running: Running, excerpt: Excerpt, ending: Ending | None, status: int | None) -> str:
    """`ending` is None for a job that is still running."""
    notes = []
    if excerpt.truncated:
        with suppress(OSError):
            notes.append(f"More of the output is in {await _save(running)}: search it with a command.")
    if ending in _ENDINGS:
        notes.append(_ENDINGS[ending])
    elif status:
        notes.append(f"Exit code {status}.")
    notes += [*running.notes, *refusals(running, excerpt.text)]
    notes += await network_notes(running, excerpt.text, ended=ending is not None)
    return "\n".join(filter(None, [excerpt.text.rstrip("\n"), *(f"[{note}]" for note in notes)]))


async def _save(running: Running) -> str:
    """To the temp folder, which all the session's commands share."""
    layout = Layout.of(running.setup.site, writable=False, network=False)
    file = layout.temp / f"vamp-output-{running.ticket.id[:8]}.log"
    await asyncio.to_thread(lambda: write_private(file, running.printed().kept()))
    return str(running.box.backend.inner_path(layout, file))
