"""One tool call, from its arguments to its result: the gate, hooks, the checkpoint and the journal."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from vamp.activities.base.results import MOST_OUTPUT, Output, ToolError
from vamp.activities.gate.permissions import REACHED, save_allowed
from vamp.activities.steps.agents import Handoff
from vamp.activities.steps.calls import call_of, verdict_on
from vamp.activities.steps.early import Early
from vamp.activities.steps.family import await_turn_to_write
from vamp.activities.steps.grants import note_grant, recall_grant, save_reached
from vamp.activities.steps.guards import check_settings
from vamp.activities.steps.hooks import load_hooks, run_hooks
from vamp.activities.steps.masking import asked_about, masked
from vamp.activities.steps.room import FILLED, LEAST_RESULT, ONE_RESULT, room_for_result
from vamp.activities.steps.session import Session
from vamp.activities.tools.lsp.edits import after_edit, before_edit, new_problems
from vamp.activities.tools.registry import resolve
from vamp.activities.tools.tool import Call, Tool
from vamp.protocol import events as e
from vamp.protocol.errors import VampError
from vamp.protocol.live import ToolStarted
from vamp.protocol.parts import Question, ToolCall
from vamp.protocol.state import PendingCall, Turn
from vamp.protocol.steps import Outcome

UNKNOWN_OUTCOME = (
    "vamp was interrupted during this call, so its outcome is unknown: it may or may not have taken effect. "
    "It was not run again. Check before you repeat it."
)


class Denied(Exception):
    pass


async def run_tool(session: Session, turn: Turn, operation: str, early: Early | None = None) -> Outcome:
    pending = next((call for call in turn.calls if call.operation == operation), None)
    if pending is None:
        return Outcome(behind=operation not in session.log.tree.by_uuid)
    check_settings(session.site, session.notice)  # a guard that doesn't parse ends the turn
    call = await call_of(session, pending.id, operation, approved=pending.approved)
    denied = False
    try:
        output = await _attempt(session, _asked_for(session, pending), call, early)
        if isinstance(output, Question):
            await session.turns.before_wait()
            return Outcome(question=output)
    except Handoff as handoff:
        return Outcome(child=handoff.child)
    except Denied as denial:
        output, denied = Output(content=str(denial)), True
    except (ToolError, VampError, OSError) as error:
        output = Output(content=str(error), failed=True)
    except Exception as error:  # a retry would only meet the same bug, unseen
        logging.getLogger(__name__).exception("%s failed", pending.name)
        output = Output(content=f"{pending.name} failed: {type(error).__name__}: {error}", failed=True)
    if problems := new_problems(call.languages):
        output = output.model_copy(update={"content": f"{output.content}\n\n{problems}"})
    await call.turns.after_change(operation)
    await settle(session, pending, masked(output, await call.sandbox.mask(output.shown)), denied=denied)
    return Outcome()


async def settle(session: Session, call: PendingCall, output: Output, *, denied: bool = False) -> None:
    content, room = output.content, max(room_for_result(session), LEAST_RESULT)
    if cut := len(content) > room:
        half, why = min(room, MOST_OUTPUT) // 2, "" if room == ONE_RESULT else f": {FILLED}"
        content = f"{content[:half]}\n[{len(content) - 2 * half} characters left out{why}]\n{content[-half:]}"
    result = e.ToolResult(
        tool_call_id=call.id,
        tool_name=call.name,
        status="denied" if denied else "error" if output.failed else "success",
        content=content.encode(errors="replace").decode(),  # a file's name may not be Unicode
        truncated=output.truncated or cut,
        details=output.details,
    )
    await session.log.append(session.log.tree.current, e.Draft.of(call.operation, result))


def _asked_for(session: Session, pending: PendingCall) -> ToolCall:
    message = next(event.data for event in reversed(session.events) if isinstance(event.data, e.AssistantMessage))
    return next(call for call in message.tool_calls if call.id == pending.id)


async def _attempt(session: Session, asked: ToolCall, call: Call, early: Early | None) -> Output | Question:
    if asked.error:
        raise ToolError(asked.error)
    tool, given = resolve(await session.tools(), asked)
    args = _parse(tool, given)
    payload = {"args": given}
    written: list[str] | None = call.operation.recall("begun")
    shown = []
    if written is None:
        if tool.parallel(args) and room_for_result(session) <= 0:
            raise ToolError(f"Not run: {FILLED}. Ask for less at once.")
        if _may_change(session, tool, args):
            await await_turn_to_write(session)  # first, so that the gate judges the files as they will be
        intent = await tool.intent(args, call)
        shown = asked_about(intent.reads)
        if intent.diff:
            intent = replace(intent, diff=(await call.sandbox.mask(shown)).text(intent.diff))
        verdict = await verdict_on(session, tool, intent)
        if verdict.decision == "deny":
            raise Denied(f"Denied: {verdict.why}")
        approved, always = _approved(session, call)
        # An approval covers what was shown. Files may have changed since.
        if verdict.decision == "ask" and not (approved and (approved.why, approved.diff) == (verdict.why, intent.diff)):
            about = {"summary": asked.summary, "why": verdict.why, "diff": intent.diff, "rules": verdict.rules}
            return Question.model_validate(
                about | {"kind": intent.question, "call_id": call.id, "tool": tool.name, "args": given}
            )
        if approved and always:
            save_allowed(session.home, session.site.project, approved.rules)
        note_grant(call.operation, verdict.grant, always=bool(approved and always and REACHED in approved.rules))
        if (hook := await run_hooks(session, call.operation, "before_tool", payload, tool.name)).blocked:
            raise Denied(f"A before_tool hook blocked this call: {hook.output}")
        written = [str(path) for path in intent.writes]
        await _before_change(session, tool, args, call, written)
        if intent.writes:
            await before_edit(call.languages, intent.writes)
        if tool.effect != "read":
            session.log.exporter.sync()  # not even a power cut may leave an effect whose call is forgotten
            call.operation.note("begun", written, sync=not (tool.effect == "command" and tool.repeatable))
    elif recorded := call.operation.recall("output"):
        return await _after(session, tool, call, payload, written, Output.model_validate_json(recorded))
    elif not tool.repeatable:
        raise ToolError(UNKNOWN_OUTCOME)
    else:
        await _before_change(session, tool, args, call, written)
    call.feed.publish(ToolStarted(call_id=call.id))
    output = (early and await early) or await tool.run(args, replace(call, grant=recall_grant(call.operation)))
    output.shown += shown
    if tool.effect != "read" and not tool.repeatable:
        with suppress(OSError, ValueError):  # the result is still recorded, unless the worker dies first
            call.operation.note("output", output.model_dump_json(), sync=False)
    return await _after(session, tool, call, payload, written, output)


def _parse(tool: Tool[Any], args: dict[str, Any]) -> Any:
    try:
        return tool.parse(args)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:10])
        takes = ", ".join(tool.schema().get("properties", {})) or "no arguments"
        raise ToolError(f"Bad arguments for {tool.name}. {faults}. It takes: {takes}.") from None


def _approved(session: Session, call: Call) -> tuple[Question | None, bool]:
    """What a person last said yes to for this call, and whether for always."""
    always = False
    for event in reversed(session.events if call.approved else []):
        match event.data:
            case e.InterruptResponse() as response:
                always = response.always
            case e.InterruptRequest(payload=question) if question.call_id == call.id:
                return question, always
    return None, False


def _may_change(session: Session, tool: Tool[Any], args: Any) -> bool:
    return not (tool.effect == "note" or tool.parallel(args) or session.planning)


async def _before_change(session: Session, tool: Tool[Any], args: Any, call: Call, written: list[str]) -> None:
    """An edit names its files, so it needs no snapshot, unless a hook follows. A sub-agent's calls come here singly."""
    if (turn := call.turns.log.tree.turn) and _may_change(session, tool, args) and tool.name != "spawn_agent":
        hooks = (hook for hook in load_hooks(session.site) if hook.event in ("on_write", "after_tool"))
        commands = not written or any(hook.covers(tool.name) for hook in hooks)
        await call.turns.before_change(turn.id, call.operation.id, commands=commands)


async def _after(
    session: Session, tool: Tool[Any], call: Call, payload: dict[str, Any], written: list[str], output: Output
) -> Output:
    """The effect has happened, so nothing here may make it look as if it had failed."""
    payload = payload | {"result": output.content, "failed": output.failed}
    remarks = []
    try:
        if tool.effect == "command":
            save_reached(session.site)
        if written and not output.failed:
            on_write = await run_hooks(session, call.operation, "on_write", payload | {"paths": written}, tool.name)
            remarks.append(on_write.output)
            after_edit(call.languages, list(map(Path, written)))
        remarks.append((await run_hooks(session, call.operation, "after_tool", payload, tool.name)).output)
    except Exception as error:
        remarks.append(f"The call ran, but what follows it failed: {error}")
    return output.model_copy(update={"content": "\n\n".join([output.content, *filter(None, remarks)])})
