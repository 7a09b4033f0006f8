"""Follows one turn to its end, for `vamp run`, `vamp attach` and pipes."""

import queue
import threading
from contextlib import closing, suppress
from typing import Protocol

from vamp.cli.output import say_json, tell
from vamp.cli.plain.asker import Asker
from vamp.cli.plain.interrupts import stopping_on_interrupt
from vamp.client import Session
from vamp.client.turn import Turn
from vamp.protocol import live
from vamp.protocol.errors import Exit

STATUS = {"done": Exit.DONE, "failed": Exit.FAILED, "limit": Exit.LIMIT, "stopped": Exit.STOPPED}
KEYBOARD_POLL_SECONDS = 0.05
ENDING_SECONDS = 2  # for a turn that was stopped to say so


class Reporting(Protocol):
    def take(self, update: live.Update) -> None: ...
    def close(self) -> None: ...


class JsonReporter:
    def take(self, update: live.Update) -> None:
        match update:
            case live.Recorded(event=event):
                say_json(event.model_dump(mode="json"))
            case live.Notice(text=text):
                tell(text)
            case live.Reconnecting():
                tell("Reconnecting to the service…")

    def close(self) -> None:
        pass


def follow_turn(session: Session, turn: Turn, *, json: bool = False, animate: bool = True) -> Exit:
    reporter: Reporting = JsonReporter()
    if not json:
        with stopping_on_interrupt(session):
            from vamp.cli.plain.reporter import Reporter

            reporter = Reporter(session, animate=animate, echo=bool(turn.past))
    updates, asker = queue.SimpleQueue[live.Update | Exception | None](), Asker(session)

    unreported = {event.uuid for event in turn.past}  # an approval among them may be settled further on

    def read() -> None:
        try:
            for update in turn:
                updates.put(update)
            updates.put(None)
        except Exception as error:
            updates.put(error)

    def report(patience: float | None) -> bool:
        """Whether more is to come."""
        if isinstance(update := updates.get(timeout=patience), Exception):
            raise update
        if isinstance(update, live.Recorded):
            unreported.discard(update.event.uuid)
            asker.take(update.event)
        if update:
            reporter.take(update)
        return update is not None

    threading.Thread(target=read, daemon=True).start()
    with closing(turn), closing(reporter):
        try:
            with stopping_on_interrupt(session):
                while True:
                    if updates.empty() and not unreported:
                        asker.attend()
                    with suppress(queue.Empty):
                        if not report(KEYBOARD_POLL_SECONDS if asker.asking else None):
                            return STATUS[turn.outcome]
        except KeyboardInterrupt:
            with suppress(queue.Empty):
                while report(ENDING_SECONDS):
                    pass
            return Exit.STOPPED


def follow_latest_turn(session: Session, *, json: bool = False) -> Exit:
    if not (turn := session.turn()).past:
        tell("This session has no turn yet.")
        return Exit.DONE
    return follow_turn(session, turn, json=json)
