"""What a change of state sets off beside the loop: hooks that only hear of it, and the checkpoint of a new turn."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from vamp.protocol.state import State
from vamp.protocol.steps import RUN_TRIGGER, TRIGGER_HEARTBEAT_SECONDS, Occasion, Start, Trigger

RETRY = RetryPolicy(initial_interval=timedelta(milliseconds=50), maximum_interval=timedelta(seconds=30))


class Triggers:
    """The loop never waits for them."""

    def __init__(self, start: Start) -> None:
        self._session = start.session
        self._turn, self._approval = _marks(start.state)
        self._started: list[tuple[Trigger, workflow.ActivityHandle[None]]] = []

    def follow(self, state: State, wanted: list[Occasion]) -> None:
        """A turn that was over before the workflow first saw it, as in a fork or an import, sets off nothing."""
        turn, approval = _marks(state)
        changes: dict[Occasion, str | None] = {}
        if turn != self._turn:
            changes |= {"on_turn_end": self._turn, "checkpoint": turn}
        if approval != self._approval:
            changes["on_approval"] = approval
        self._turn, self._approval = turn, approval
        for occasion, about in changes.items():
            if about and occasion in wanted:
                self.start(Trigger(session=self._session, seq=state.seq, occasion=occasion, about=about))

    def start(self, trigger: Trigger) -> None:
        handle = workflow.start_activity(
            RUN_TRIGGER,
            trigger,
            start_to_close_timeout=timedelta(days=1),
            # The watchdog doesn't look at a session that is idle, or waits for a person.
            heartbeat_timeout=timedelta(seconds=TRIGGER_HEARTBEAT_SECONDS),
            retry_policy=RETRY,
            summary=trigger.occasion,
        )
        self._started.append((trigger, handle))

    @property
    def unfinished(self) -> list[Trigger]:
        return [trigger for trigger, handle in self._started if not handle.done()]


def _marks(state: State | None) -> tuple[str | None, str | None]:
    turn = state.turn if state else None
    return (turn.id, turn.approval.id if turn.approval else None) if turn else (None, None)
