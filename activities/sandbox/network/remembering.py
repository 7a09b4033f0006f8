"""The hosts that "always" is to save. A job may go on reaching new ones long after its call has returned."""

import json
import os
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path

from vamp.activities.base.site import Site
from vamp.activities.sandbox.network.visits import read_notes
from vamp.settings.home import write_private


def gateway_folder(site: Site) -> Path:
    return site.data / "sandboxes" / "network"


def remember_hosts_of(site: Site, id: str, end: str) -> None:
    """`end` is the file that appears when the command has ended."""
    write_private(gateway_folder(site) / "always" / id, json.dumps([end, 0]).encode())


@contextmanager
def hosts_to_remember(site: Site) -> Generator[list[str]]:
    """Each is given until the block has once ended well, so that a rule which the user deletes stays deleted."""
    folder, hosts, marks = gateway_folder(site), list[str](), dict[Path, tuple[str, int] | None]()
    for mark in (folder / "always").glob("[0-9a-f]*"):
        end, given = json.loads(mark.read_bytes())
        ended, notes = os.path.lexists(end), read_notes(folder / mark.name)
        hosts += [note[1] for note in notes[given:] if note[0] == "reached"]
        marks[mark] = None if ended else (end, len(notes))
    yield hosts
    for mark, state in marks.items():
        if state:
            write_private(mark, json.dumps(state).encode())
        else:
            mark.unlink(missing_ok=True)
