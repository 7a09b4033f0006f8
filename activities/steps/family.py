"""A session and its sub-agents."""

from itertools import pairwise

from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.steps.parts import Parts
from vamp.activities.steps.session import Session
from vamp.protocol.live import ToolOutput
from vamp.protocol.parts import Spent, ToolCall


def child_of(session: Session, operation: str) -> str | None:
    child: str | None = session.operation(operation).recall("child")
    return child


async def live_children(session: Session) -> list[Session]:
    """Those whose report the session has not had yet."""
    host, turn = session.host, session.state.turn
    ids = [child_of(session, call.operation) for call in (turn.calls if turn else []) if call.name == "spawn_agent"]
    logs = [await host.logs.open(id) for id in ids if id]
    return [Session.of(host, log) for log in logs if log.tree.events]


async def ancestors(session: Session) -> list[Session]:
    """The parent first."""
    parent = session.log.tree.start.parent
    if parent is None:
        return []
    above = Session.of(session.host, await session.host.logs.open(parent))
    return [above, *await ancestors(above)]


def show_steps_to_parent(child: Session, calls: list[ToolCall]) -> None:
    """They appear as the live output of the call that spawned it."""
    host = child.host
    log = host.logs.peek(child.log.tree.start.parent or "")
    if log and (turn := log.tree.turn):
        for spawning in turn.calls:
            if child_of(Session.of(host, log), spawning.operation) == child.id:
                steps = "".join(f"{call.summary}\n" for call in calls)
                log.feed.publish(ToolOutput(call_id=spawning.id, text=steps))


async def spent_by(session: Session) -> Spent:
    total = session.log.tree.spent
    for child in await live_children(session):
        below = await spent_by(child)
        total = total.plus(below, below.steps)
    return total


async def spent_by_family(host: Parts, log: SessionLog) -> Spent:
    if not log.tree.events:
        return Spent()
    session = Session.of(host, log)
    return await spent_by([session, *await ancestors(session)][-1])


async def await_turn_to_write(session: Session) -> None:
    """Sub-agents share their parent's folder, so they take turns: the first to change it has it until it ends."""
    host, line = session.host, [session, *await ancestors(session)]
    for child, parent in reversed(list(pairwise(line))):
        pen = parent.operation("writer")
        while (holder := pen.recall("child")) != child.id:
            other = await host.logs.open(holder) if holder else None
            if other and other.tree.events:
                await other.until_idle()
            if pen.recall("child") == holder:
                pen.note("child", child.id, sync=False)
