import math
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from vamp.cli.commands import connect
from vamp.cli.output import say, tell
from vamp.cli.render.text import count, line
from vamp.client import Client
from vamp.protocol import requests as r
from vamp.protocol.errors import Exit, UsageError, VampError
from vamp.protocol.listings import UNFINISHED, Summary
from vamp.settings.disk import is_full


def gc(
    older_than: Annotated[
        float | None, typer.Option(metavar="DAYS", help="Also delete the sessions that are unused for this long.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go, and remove nothing.")] = False,
) -> Exit:
    """Free disk space. It removes a session only when given an age."""
    if older_than is not None and not 0 <= older_than < math.inf:
        raise UsageError("--older-than takes a number of days, such as 90.")
    client, verb = connect(), "Would remove" if dry_run else "Removed"
    found, stuck = client.stored.sweep(dry_run=dry_run)  # first, since the service needs room to start
    for kind, size in found.items():
        say(f"{verb} {kind}: {size / 1e6:,.1f} MB")
    if is_full(client.home):
        raise VampError("The disk is still full. Make some room, so that the service can prune and delete the rest.")
    for row in (old := [] if older_than is None else _old_sessions(client, older_than)):
        if not dry_run:
            client.call(r.Delete(session=row["id"]))
        say(f"{verb} session {row['id']}: {line(row['preview'], 60)}")
    if histories := client.call(r.Prune(dry_run=dry_run)):
        say(f"{verb} Temporal's copy of {count(histories, 'old session')}")
    if not (found or old or histories):
        say("Nothing to remove, but for any checkpoints that have expired.")
    for path in stuck:
        tell(f"Could not remove {path}.")
    return Exit.FAILED if stuck else Exit.DONE


def _old_sessions(client: Client, days: float) -> list[Summary]:
    """Not those with a turn, nor the attempts of a race that is still to be decided."""
    racing = {each.session for batch in client.stored.batches() if not batch.settled for each in batch.attempts}
    now = datetime.now(UTC)
    return [
        row
        for row in client.stored.sessions()
        if row["status"] not in UNFINISHED
        and row["id"] not in racing
        and (now - datetime.fromisoformat(row["updated"])) / timedelta(days=1) > days
    ]
