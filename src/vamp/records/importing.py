"""Takes in an exported session. The file may be anybody's, so it brings a conversation and no permissions."""

import base64
import hashlib
import json
import re
from datetime import UTC, datetime
from uuid import UUID

from vamp.protocol import events as e
from vamp.protocol.base import stable_id
from vamp.protocol.errors import UsageError
from vamp.protocol.options import Options
from vamp.protocol.state import Turn
from vamp.protocol.tree import Tree
from vamp.protocol.views import summary_of
from vamp.records.blobs import Blobs
from vamp.records.sessions import session_ids
from vamp.settings.home import Home, write_private

LARGEST_FILE = 2**30
CUT_SHORT = "The session moved to another machine before this call had a result. It may or may not have run there."


def import_session(home: Home, content: bytes, source: str, cwd: str, id: str | None) -> tuple[str, list[str]]:
    """Gives the session's id, and what the user should know."""
    events, blobs = _parse(content, source)
    session = id or events[0].session
    if session in session_ids(home):
        raise UsageError(f"Session {session} is here already. With --copy, it comes in under a new id.")
    for event in events:
        event.session, event.cwd = session, cwd
        if isinstance(event.data, e.SessionStart | e.Settings | e.Fork):
            event.data.options = _harmless(event.data.options, cwd)
        if isinstance(event.data, e.SessionStart):
            event.data.parent = None
    tree, notices = Tree(events), []
    if any(state.turn for branch, state in tree.states.items() if branch != tree.current):
        raise UsageError(f"{source} is damaged: a branch that is not the current one has a turn running.")
    if (turn := tree.state.turn) and not _only_waits(tree, turn):
        _stop(tree, turn)
        notices.append("Its turn was still running, and has been stopped here. Stop it on the other machine too.")
    home.create()
    for blob in blobs:
        Blobs(home, session).put(blob)
    lines = b"".join(event.model_dump_json().encode() + b"\n" for event in tree.events)
    write_private(home.session_file(session), lines, sync=True)
    write_private(home.session_file(session).with_suffix(".head"), tree.events[-1].uuid.encode())
    write_private(home.index / f"{session}.json", json.dumps([len(lines), summary_of(tree)]).encode())
    return session, notices


def _parse(content: bytes, source: str) -> tuple[list[e.Event], list[bytes]]:
    if len(content) > LARGEST_FILE:
        raise UsageError(f"{source} is larger than {LARGEST_FILE >> 30} GB.")
    events: dict[str, e.Event] = {}
    blobs = []
    text = content.decode(json.detect_encoding(content), "replace")
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        try:
            if not line.strip():
                continue
            if (fields := json.loads(line))["type"] == "blob":
                blobs.append(base64.b64decode(fields["data"]["base64"]))
                sound = hashlib.sha256(blobs[-1]).hexdigest() == fields["data"]["hash"]
            else:
                sound = _follows(event := e.Event.model_validate(fields), events)
                events[event.uuid] = event
        except ValueError, KeyError, TypeError, RecursionError:
            sound = False
        if not sound:
            fault = "is damaged or out of place" if events and number > 1 else "doesn't start a session"
            raise UsageError(f"{source}: line {number} {fault}. Write it with `vamp export ID --format jsonl`.")
    if not events:
        raise UsageError(f"{source} holds no session. Write it with `vamp export ID --format jsonl`.")
    return list(events.values()), blobs


def _follows(event: e.Event, earlier: dict[str, e.Event]) -> bool:
    if isinstance(event.data, e.SessionStart) and event.data.format > e.FORMAT:
        raise UsageError("The session was written by a newer vamp. Upgrade to import it.")
    return (
        all(str(UUID(id)) == id for id in (event.uuid, event.session))  # both name files
        and event.uuid not in earlier
        and event.seq == len(earlier) + 1
        and isinstance(event.data, e.SessionStart) == (not earlier)
        and (event.parent in earlier if earlier else event.parent is None)
    )


def _harmless(options: Options, cwd: str) -> Options:
    """Without the other machine's paths, its approval policy, its sandbox and its `--until` command."""
    harmless = {"model", "effort", "tier", "profile", "tools", "budget", "max_steps", "max_turn_steps"}
    kept = options.model_dump(include=harmless)
    return Options(cwd=cwd, persona=options.persona if re.fullmatch(r"[\w-]+", options.persona or "") else None, **kept)


def _only_waits(tree: Tree, turn: Turn) -> bool:
    """For an approval that shows the very call that it would let run."""
    if turn.approval is None or any(call.approved for call in turn.calls):
        return False
    asked = turn.approval.payload
    last = next((event.data for event in reversed(tree.path()) if isinstance(event.data, e.AssistantMessage)), None)
    calls = [(call.name, call.args) for call in (last.tool_calls if last else []) if call.id == asked.call_id]
    return calls == [(asked.tool, asked.args)]


def _stop(tree: Tree, turn: Turn) -> None:
    results = {
        call.operation: e.ToolResult(tool_call_id=call.id, tool_name=call.name, status="error", content=CUT_SHORT)
        for call in turn.calls
    }
    end = e.TurnEnd(outcome="stopped", reason="Moved to another machine.")
    for uuid, data in [*results.items(), (stable_id(turn.id, "moved"), end)]:
        place = {"parent": tree.state.head, "seq": tree.seq + 1, "timestamp": datetime.now(UTC)}
        tree.add(tree.events[-1].model_copy(update={"type": data.type, "uuid": uuid, "data": data} | place))
