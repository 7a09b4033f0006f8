"""What a home has on disk. Reading it starts no service, and works while one writes."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from vamp.protocol.listings import Approval, Summary
from vamp.protocol.requests import new_id
from vamp.records import sessions
from vamp.settings.home import Home
from vamp.settings.service.cluster import on_cluster

if TYPE_CHECKING:
    from vamp.protocol.batches import Batch
    from vamp.protocol.schedules import Schedule
    from vamp.protocol.tree import Tree

MOST_RECALLED_SESSIONS = 20
LONGEST_RECALLED_PROMPT = 10_000


class Stored:
    def __init__(self, home: Home, warn: sessions.Warn = lambda text: None) -> None:
        self._home, self._warn = home, warn

    def sessions(self, project: str | None = None) -> list[Summary]:
        """Newest first, without sub-agents. With `project`, those in that folder or below it."""
        return top_sessions(sessions.list_sessions(self._home, self._warn), project)

    def approvals(self) -> list[Approval]:
        return sessions.list_approvals(self._home)

    def find(self, prefix: str) -> str:
        """The id of the one session that starts so."""
        return sessions.find_session(self._home, prefix)

    def tree(self, session: str) -> Tree:
        return sessions.read_tree(self._home, session, self._warn)

    def blob(self, session: str, digest: str) -> bytes:
        from vamp.records.blobs import Blobs

        return Blobs(self._home, session).get(digest)

    def prompts(self, cwd: str) -> list[str]:
        """Those of a folder's latest sessions, newest first, each once. Deleting a session forgets its prompts."""
        from vamp.protocol.views import user_messages

        prompts = []
        for row in [row for row in self.sessions() if row["cwd"] == cwd][:MOST_RECALLED_SESSIONS]:
            with suppress(OSError), open(self._home.session_file(row["id"]), "rb") as file:
                events = sessions.parse_events(b"".join(each for each in file if b'"user_message"' in each[:200]))
                prompts += [message.content for _, message in reversed(user_messages(events))]
        return [each for each in dict.fromkeys(prompts) if len(each) <= LONGEST_RECALLED_PROMPT]

    def take_in(self, export: BinaryIO, name: str, cwd: Path | str, *, copy: bool = False) -> tuple[str, list[str]]:
        """Stores a session that was exported as JSONL. Gives its id, and notices."""
        from vamp.records.importing import LARGEST_FILE, import_session

        # An id names a workflow, and the host that the session came from may be on the same cluster.
        id = new_id() if copy or on_cluster(self._home) else None
        return import_session(self._home, export.read(LARGEST_FILE + 1), name, str(cwd), id)

    def sweep(self, *, dry_run: bool = False) -> tuple[dict[str, int], list[Path]]:
        """Removes what can be made again. Gives the bytes freed, by kind, and what could not be removed."""
        from vamp.records.garbage import sweep

        return sweep(self._home, dry_run=dry_run)

    def batches(self) -> list[Batch]:
        """Races, and the runs of schedules."""
        from vamp.records.batches import read_batches

        return read_batches(self._home).all()

    def schedules(self) -> list[Schedule]:
        from vamp.records.batches import read_schedules

        return read_schedules(self._home).all()

    def race(self, prefix: str) -> Batch:
        from vamp.records.batches import find_race, read_batches

        return find_race(read_batches(self._home), prefix)

    def schedule(self, prefix: str) -> Schedule:
        from vamp.records.batches import find_schedule, read_schedules

        return find_schedule(read_schedules(self._home), prefix)


def top_sessions(rows: list[Summary], project: str | None) -> list[Summary]:
    rows = [row for row in rows if not row["parent"]]
    return [row for row in rows if f"{row['cwd']}/".startswith(f"{project.rstrip('/')}/")] if project else rows
