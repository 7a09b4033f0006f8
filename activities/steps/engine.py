"""The little that effects need of the worker around them."""

from collections.abc import Mapping
from typing import Protocol

from vamp.activities.base.log.session_log import SessionLog
from vamp.protocol.events import Event


class Engine(Protocol):
    async def history(self, session: str) -> list[Event]:
        """The session's events, as far as Temporal has them, in any order."""

    async def stop(self, session: str) -> bool:
        """Returns when the session's turn has ended."""

    def review(self, log: SessionLog) -> None:
        """Hears of every change to a session."""

    def environment(self, session: str) -> dict[str, str]:
        """The shell's that the session was last used from."""

    def set_environment(self, session: str, env: Mapping[str, str]) -> None: ...
