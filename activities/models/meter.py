"""Sees to it that each paid call is counted once, however it ends."""

import time
from contextlib import suppress
from uuid import uuid7

from vamp.activities.models.assembly import Assembly
from vamp.activities.models.choice import ChosenModel
from vamp.activities.models.inputs import Dialogue
from vamp.activities.models.usage import usage_of
from vamp.protocol.events import Billed
from vamp.protocol.parts import Usage

OPEN = "open"  # the journal's note of a call under way
NOTE_SECONDS = 1


class Meter:
    """Of one call."""

    def __init__(self, dialogue: Dialogue, model: ChosenModel, reply: Assembly, estimated_input: int) -> None:
        self._dialogue, self._model, self._reply, self._estimate = dialogue, model, reply, estimated_input
        self._id = str(uuid7())
        self._next_note = 0.0

    def usage(self) -> Usage:
        return usage_of(self._reply, self._model, self._estimate)

    def tick(self) -> None:
        """Keeps in the journal what has been used so far, for the worker that follows a killed one."""
        if self._reply.begun and time.monotonic() >= self._next_note:
            self._next_note = time.monotonic() + NOTE_SECONDS
            billed = Billed(usage=self.usage(), model=self._model.name, reason="The worker ended during this reply.")
            _note(self._dialogue, {"id": self._id, "billed": billed.model_dump()})

    def hand_over(self) -> Usage:
        """For an event that holds the reply."""
        self._close()
        return self.usage()

    async def bill(self, reason: str) -> bool:
        """For a reply that no event will hold. Returns whether it was paid for."""
        reply = self._reply
        if paid := reply.begun or bool(reply.tokens and reply.finish):
            await self._dialogue.bill(self._id, Billed(usage=self.usage(), model=self._model.name, reason=reason))
        self._close()
        return paid

    def _close(self) -> None:
        if self._next_note:
            _note(self._dialogue, None)


async def bill_lost_call(dialogue: Dialogue) -> bool:
    """Returns whether an earlier worker left one."""
    if lost := dialogue.journal.recall(OPEN):
        await dialogue.bill(lost["id"], Billed.model_validate(lost["billed"]))
        _note(dialogue, None)
    return bool(lost)


def _note(dialogue: Dialogue, value: object) -> None:
    with suppress(OSError):  # a full disk must not cost the reply
        dialogue.journal.note(OPEN, value, sync=False)
