"""What no event tells, and so has to be asked of the service. Each method blocks."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Protocol

from rich.text import Text

from vamp.cli.render.text import clean
from vamp.client import Session
from vamp.protocol.errors import VampError
from vamp.protocol.requests import Ping

if TYPE_CHECKING:
    from vamp.cli.tui.story import Story
    from vamp.protocol.replies import Description

POLL_SECONDS = 1.0


class Owner(Protocol):
    session: Session
    story: Story | None

    def post(self, action: Callable[[], object]) -> None: ...
    def print(self, content: Text) -> None: ...


class Facts:
    def __init__(self, link: Owner) -> None:
        self._link = link
        self.described: Description | None = None
        self.jobs = 0  # commands that run in the background
        self._noticed: set[str] = set()
        self._asked = 0

    def describe(self) -> None:
        self._asked += 1
        session, asked = self._link.session, self._asked
        try:
            described = session.describe()
            notices = [(each, "yellow") for each in (*session.notices, *described.notices)]
            if asked == self._asked:  # answers may overtake each other
                self._link.post(partial(setattr, self, "described", described))
        except VampError as error:
            notices = [(str(error), "red")]
        for text, style in notices:
            if text not in self._noticed:
                self._noticed.add(text)
                self._link.print(Text(clean(text), style))

    def count_jobs(self, story: Story) -> None:
        """Asks for as long as any runs."""
        link = self._link
        with suppress(VampError):
            while story is link.story and (jobs := len(link.session.jobs())):
                link.post(partial(setattr, self, "jobs", jobs))
                time.sleep(POLL_SECONDS)
                link.session.service.files.raise_if_given_up()
        link.post(partial(setattr, self, "jobs", 0))

    def await_service(self, story: Story) -> None:
        """An idle session sends nothing that would tell of the service's return."""
        with suppress(VampError):
            self._link.session.service.call(Ping())
            self._link.post(lambda: setattr(story.underway, "reconnecting", False))
