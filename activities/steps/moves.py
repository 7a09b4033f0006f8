"""Moves about a session's tree. The files move first, behind the journal, and one event then makes it so."""

import shutil
from collections.abc import Sequence
from functools import reduce

from vamp.activities.steps.session import Session
from vamp.activities.steps.worktree_sessions import ready_worktree
from vamp.protocol import events as e
from vamp.protocol import signals
from vamp.protocol.base import stable_id
from vamp.protocol.errors import VampError
from vamp.protocol.parts import Progress
from vamp.protocol.state import advance
from vamp.protocol.steps import Start
from vamp.protocol.views import turn_starts
from vamp.records.blobs import Blobs

PLACE_ONLY = (e.SessionStart, e.Settings, e.BranchSwitch, e.Jump)  # they say nothing to the model


async def undo(session: Session, errand: signals.Rewind) -> None:
    await _jump(session, errand.id, e.Undo, _undone_to(session, errand.message), errand.spared)


async def unasked_in_undo(session: Session, message: str | None) -> list[str]:
    return await session.turns.unasked(_turns_only_in(session.events, _undone_to(session, message)))


def _undone_to(session: Session, message: str | None) -> list[e.Event]:
    if not (turns := turn_starts(session.events)):
        raise VampError("There is no turn to undo.")
    return _before(session, message or turns[-1].uuid)


async def redo(session: Session, id: str) -> None:
    passed_over = (e.Redo, e.Settings, e.ModeSwitch, e.BranchSwitch)
    last = next(event.data for event in reversed(session.events) if not isinstance(event.data, passed_over))
    if not isinstance(last, e.Undo):
        raise VampError("There is nothing to redo: that works only straight after an undo.")
    await _jump(session, id, e.Redo, session.log.tree.path_to(last.from_head))


async def switch(session: Session, errand: signals.Switch) -> None:
    report = await _move_files(session, errand.id, session.log.tree.path(errand.branch)) if errand.files else ""
    await session.log.append(errand.branch, e.Draft.of(errand.id, e.BranchSwitch(report=report)))


async def fork(session: Session, errand: signals.Fork) -> Start:
    path = session.log.tree.path_to(errand.message) if errand.after else _before(session, errand.message)
    if errand.worktree:
        await _fork_into_worktree(session, errand.id, path)
        return Start(session=errand.id)
    event = e.Fork(
        fork_point=path[-1].uuid,
        from_head=session.events[-1].uuid,
        progress=_progress(path),
        options=session.options,
        report=await _move_files(session, errand.id, path) if errand.files else "",
    )
    branch = max(session.log.tree.states) + 1
    await session.log.append(branch, e.Draft.of(errand.id, event), parent=path[-1].uuid)
    return Start(session=session.id, branch=branch)


async def _fork_into_worktree(session: Session, id: str, path: list[e.Event]) -> None:
    host = session.host
    log = await host.logs.open(id)
    if log.tree.events:
        return
    host.engine.set_environment(id, session.env)
    options = await ready_worktree(session, id, undo=_turns_only_in(session.events, path))
    if session.site.blobs.folder.is_dir():
        shutil.copytree(session.site.blobs.folder, Blobs(host.home, id).folder, dirs_exist_ok=True)
    start = e.SessionStart(model=session.log.tree.start.model, mode=session.log.tree.start.mode, options=options)
    drafts, in_turn = [e.Draft.of(stable_id(id, "start"), start)], False
    for event in path:
        if in_turn and isinstance(event.data, e.Jump):
            drafts.append(_cut_short(event))
        if not isinstance(event.data, PLACE_ONLY):
            drafts.append(event)
        in_turn = isinstance(event.data, e.UserMessage) or (in_turn and not isinstance(event.data, e.TurnEnd | e.Jump))
    if in_turn:
        drafts.append(_cut_short(path[-1]))
    await log.append(1, *drafts)


def _cut_short(at: e.Event) -> e.Draft:
    """A fork before a message that steered a turn leaves that turn open."""
    return e.Draft.of(stable_id(at.uuid, "cut"), e.TurnEnd(outcome="stopped", reason="Forked here."))


async def _jump(
    session: Session, id: str, kind: type[e.Undo | e.Redo], path: list[e.Event], spared: Sequence[str] = ()
) -> None:
    report = await _move_files(session, id, path, spared)
    event = kind(from_head=session.events[-1].uuid, progress=_progress(path), report=report)
    await session.log.append(session.log.tree.current, e.Draft.of(id, event), parent=path[-1].uuid)


async def _move_files(session: Session, id: str, path: list[e.Event], spared: Sequence[str] = ()) -> str:
    back, forth = _turns_only_in(session.events, path), _turns_only_in(path, session.events)
    if not (back or forth):
        return ""
    return await session.turns.move(session.operation(id), back=back, forth=forth, spared=spared)


def _turns_only_in(path: list[e.Event], other: list[e.Event]) -> list[str]:
    shared = {event.uuid for event in turn_starts(other)}
    return [event.uuid for event in turn_starts(path) if event.uuid not in shared]


def _before(session: Session, uuid: str) -> list[e.Event]:
    return session.log.tree.path_to(uuid)[:-1]


def _progress(path: list[e.Event]) -> Progress:
    return reduce(advance, (event.data for event in path), Progress())
