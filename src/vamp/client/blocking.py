"""The client whose methods wait."""

import os
from pathlib import Path
from typing import Self, Unpack

from vamp.client.service import Service
from vamp.client.session import Session
from vamp.client.stored import top_sessions
from vamp.protocol import requests as r
from vamp.protocol.errors import UsageError, VampError
from vamp.protocol.flags import Flags
from vamp.protocol.listings import Approval, Summary
from vamp.records.sessions import list_sessions
from vamp.settings.service.cluster import host_name, on_cluster


class Client(Service):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def new(self, cwd: Path | str = ".", *, host: str | None = None, **flags: Unpack[Flags]) -> Session:
        """A session that begins with its first message. On a `host`, `cwd` starts at the folder that it offers."""
        session = Session(self, flags)
        if host is not None:
            session.host, session.cwd = host_name(host), str(cwd)
        elif os.path.isdir(folder := Path(self.cwd, cwd)):
            session.cwd = str(folder.resolve())
        else:
            raise UsageError(f"{folder} is not a folder.")
        return session

    def start(self, prompt: str, cwd: Path | str = ".", *, host: str | None = None, **flags: Unpack[Flags]) -> Session:
        """Returns once the message is safe. The turn goes on whatever becomes of this process."""
        session = self.new(cwd, host=host, **flags)
        session.notices = session.send(prompt).notices
        return session

    def resume(self, id: str, *, move: bool = False, **flags: Unpack[Flags]) -> Session:
        """Any id may be shortened to a unique prefix."""
        return Session(self, flags, id).open(move=move)

    def sessions(self, project: str | None = None) -> list[Summary]:
        """Newest first, of all hosts, without sub-agents. With `project`, those in that folder or below it."""
        return top_sessions(self._summaries(), project)

    def approvals(self) -> list[Approval]:
        """Those that are pending, on all hosts."""
        return [row["approval"] for row in self._summaries() if row["approval"]]

    def _summaries(self) -> list[Summary]:
        """Off a cluster, it reads only files."""
        if not on_cluster(self.home):
            return list_sessions(self.home, self._warn)
        try:
            elsewhere = self.call(r.ListOthers())
        except VampError as error:
            raise VampError(f"{error} `vamp sessions --local` lists this home's own.", error.status) from None
        if closed := ", ".join(host["name"] for host in elsewhere["hosts"] if host["status"] == "other key"):
            self.on_notice(f"Left out, for want of the same payload key: {closed}. See `vamp key --help`.")
        own = list_sessions(self.home, self._warn)
        return sorted([*own, *elsewhere["sessions"]], key=lambda row: row["updated"], reverse=True)
