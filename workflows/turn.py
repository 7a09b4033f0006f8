"""The loop. Each step looks only at the state, so a turn can pick up after any event."""

import asyncio

from temporalio import workflow

from vamp.protocol import events as e
from vamp.protocol.base import stable_id
from vamp.protocol.failures import Failure
from vamp.protocol.signals import Answer, Configure, Message, Wake
from vamp.protocol.state import Turn, model_choice
from vamp.protocol.steps import (
    AwaitProblems,
    CallModel,
    DropRequest,
    Record,
    RunCheck,
    RunReads,
    RunTool,
    StartSession,
    Summarize,
)
from vamp.workflows import limits, retries
from vamp.workflows.branch import Branch


async def take_step(branch: Branch, turn: Turn) -> None:
    if branch.stopping:
        await branch.end_turn("stopped", "Stopped by the user.")
    elif settings := branch.inbox.first(Configure):
        await branch.accept(settings)
    elif turn.approval:
        await await_answer(branch, turn.approval)
    elif turn.calls:
        await run_tools(branch, turn)
    elif message := branch.inbox.first(Message):
        await branch.accept(message)
    elif turn.answered and "problems" in branch.wanted and limits.may_go_back(branch.state.options, turn, branch.spent):
        await do_or_fail(branch, AwaitProblems(), "language servers")
    elif turn.answered and branch.state.options.until and not turn.checked:
        await do_or_fail(branch, RunCheck(), "check")
    elif turn.answered:
        await branch.end_turn("done")
    elif branch.spent is None:
        await branch.do(Record(), "read the log")
    elif reason := limits.reached(branch.state.options, turn, branch.spent):
        await branch.end_turn("limit", reason)
    elif reason := limits.stuck(turn):
        await branch.end_turn("failed", reason)
    elif warning := limits.repetition_warning(turn):
        await branch.record(warning)
    elif turn.retry and not (turn.retry.at and turn.retry.at <= workflow.now()):
        await await_retry(branch, turn, turn.retry)
    elif "on_session_start" in branch.wanted:
        await do_or_fail(branch, StartSession(), "on_session_start")
    else:
        await call_model(branch, turn)


async def call_model(branch: Branch, turn: Turn) -> None:
    model = retries.model_to_ask(turn, workflow.now())
    summary = f"model: step {turn.spent.steps + 1}" + (f", fallback {model}" if model else "")
    failure = await ask(branch, turn, CallModel(fallback=model), summary)
    if failure and failure.kind == "too_long" and turn.compactions < limits.MOST_COMPACTIONS:
        failure = await ask(branch, turn, Summarize(fallback=model), "compact")
    if failure is None:
        return
    if reason := limits.wasted(failure, turn):
        await branch.end_turn("limit", reason)
    elif follow_up := retries.after(failure, model, turn, workflow.now()):
        await branch.record(follow_up)
    else:
        await branch.end_turn("failed", failure.reason)


async def ask(branch: Branch, turn: Turn, action: CallModel | Summarize, summary: str) -> Failure | None:
    """A failure counts for nothing if the user has chosen another model meanwhile, or if the money has run out."""
    choice = model_choice(branch.state.options)
    outcome = await branch.do(action, summary, slow=True, unless=lambda: branch.leaves(choice))
    if branch.leaves(choice) and not branch.stopping:
        await branch.do(DropRequest(), "another model")
        return None
    if model_choice(branch.state.options) != choice:
        return None
    return None if branch.spent and limits.reached(branch.state.options, turn, branch.spent) else outcome.failure


async def run_tools(branch: Branch, turn: Turn) -> None:
    """Runs the next call, or side by side all the next ones that only read."""
    batch = turn.next_reads or turn.calls[:1]
    # A sub-agent's outcome names a workflow to start, so it needs an activity of its own.
    together = len(batch) > 1 and all(call.name != "spawn_agent" for call in batch) and workflow.patched("run-reads")
    if together:
        summary = f"{batch[0].summary}, and {len(batch) - 1} more"
        if (await branch.do(RunReads(operations=[call.operation for call in batch]), summary)).behind:
            return
        batch = [call for call in batch if call in turn.calls and not turn.approval and not branch.stopping]
    outcomes = await asyncio.gather(
        *(branch.perform(RunTool(operation=call.operation), call.summary, slow=together) for call in batch)
    )
    events = sorted((event for outcome in outcomes for event in outcome.events), key=lambda event: event.seq)
    known = branch.state.seq
    if any(outcome.behind for outcome in outcomes) or (events and events[-1].seq != known + len(events)):
        await branch.do(Record(), "read the log")
        return
    branch.absorb(events)
    for call, outcome in zip(batch, outcomes, strict=True):
        if outcome.failure:
            return await branch.end_turn("failed", outcome.failure.reason)
        if outcome.question:
            id = stable_id(call.operation, branch.state.seq)[:13].replace("-", "")
            return await branch.record(e.InterruptRequest(id=id, kind=outcome.question.kind, payload=outcome.question))


async def await_answer(branch: Branch, request: e.InterruptRequest) -> None:
    def first_answer() -> Answer | None:
        return branch.inbox.first(Answer, lambda answer: answer.approval == request.id)

    await branch.wait(first_answer)
    if answer := first_answer():
        await branch.record(*consequences(request, answer))
        if not (branch.state.turn and branch.state.turn.approval == request):
            branch.inbox.remove(answer)


def consequences(request: e.InterruptRequest, answer: Answer) -> list[e.Data]:
    decision = answer.model_dump(include={"approved", "reason", "always"})
    response = e.InterruptResponse(id=request.id, kind=request.kind, answer=answer.id, **decision)
    if answer.approved:
        return [response, e.ModeSwitch(mode="normal")] if request.kind == "plan_approval" else [response]
    said = (
        "The user wants another draft of the plan" if request.kind == "plan_approval" else "The user denied this call"
    )
    content = f"{said}: {answer.reason}" if answer.reason else f"{said}."
    asked = request.payload
    return [response, e.ToolResult(tool_call_id=asked.call_id, tool_name=asked.tool, status="denied", content=content)]


async def await_retry(branch: Branch, turn: Turn, retry: e.Retry) -> None:
    def wake() -> Wake | None:
        return branch.inbox.first(Wake, lambda signal: signal.seq == branch.state.seq)

    await branch.wait(
        lambda: wake() or branch.inbox.first(Message), retry.at - workflow.now() if retry.at else None, retry.reason
    )
    if signal := wake():
        branch.inbox.remove(signal)
        await call_model(branch, turn)


async def do_or_fail(branch: Branch, action: AwaitProblems | RunCheck | StartSession, summary: str) -> None:
    if failure := (await branch.do(action, summary)).failure:
        await branch.end_turn("failed", failure.reason)
