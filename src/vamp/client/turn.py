"""One turn, from its message to its end."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from vamp.client.exchange import Exchange
from vamp.client.service import CLOSED
from vamp.protocol.errors import VampError

if TYPE_CHECKING:
    from vamp.protocol.events import Ending, Event
    from vamp.protocol.live import Update
    from vamp.protocol.parts import Spent


class Result(NamedTuple):
    text: str  # the model's last words
    outcome: Ending
    reason: str  # why it failed or stopped
    spent: Spent


class Turn:
    """It ends at the session's first `turn_end` after `message`. Read it once."""

    def __init__(
        self, session: str, news: Exchange | None, *, message: str | None = None, past: Sequence[Event] = ()
    ) -> None:
        self.session, self.past = session, past
        self._news, self._awaited = news, message
        self.outcome: Ending = "done"  # a branch that was forked mid-turn has no `turn_end` to come
        self.reason = ""

    def __iter__(self) -> Iterator[Update]:
        from vamp.protocol.live import Recorded

        with closing(self):
            for update in chain((Recorded(event=event) for event in self.past), self._news or ()):
                yield update
                if isinstance(update, Recorded) and self._ends_with(update.event):
                    return
        if self._news:
            raise VampError(CLOSED)

    def events(self) -> Iterator[Event]:
        """With its sub-agents' approvals and ends, which have another `session`."""
        return (update.event for update in self if update.kind == "event")

    def result(self) -> Result:
        """Waits for the end."""
        from vamp.protocol.events import AssistantMessage
        from vamp.protocol.views import TurnCost

        text, cut_off, cost = "", False, TurnCost()
        for data in (event.data for event in self.events() if event.session == self.session):
            cost.take(data)
            if isinstance(data, AssistantMessage):
                text, cut_off = (text if cut_off else "") + data.content, data.cut_off
        return Result(text, self.outcome, self.reason, cost.spent)

    def close(self) -> None:
        """Stops following it, from any thread. The turn goes on."""
        if self._news:
            self._news.close()

    def _ends_with(self, event: Event) -> bool:
        from vamp.protocol.events import SessionEnd, TurnEnd

        if event.uuid == self._awaited:
            self._awaited = None
        match event.data if event.session == self.session else None:
            case TurnEnd(outcome=outcome, reason=reason) if not self._awaited:
                self.outcome, self.reason = outcome, reason
            case SessionEnd(reason=reason):
                self.outcome, self.reason = "failed", reason
            case _:
                return False
        return True
