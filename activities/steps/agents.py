"""Starts a sub-agent, and waits for its report."""

from dataclasses import dataclass
from uuid import uuid7

from vamp.activities.base.journal import Operation
from vamp.activities.base.results import Output, ToolError
from vamp.activities.steps.family import ancestors, child_of, spent_by
from vamp.activities.steps.session import Session
from vamp.protocol import events as e
from vamp.protocol.base import stable_id
from vamp.protocol.flags import Mode
from vamp.protocol.parts import Details
from vamp.protocol.steps import Start
from vamp.protocol.views import last_answer

MOST_DEPTH = 2
MOST_IN_A_TURN = 64


class Handoff(Exception):
    """Asks the workflow to start a child workflow, and then to enter the tool again."""

    def __init__(self, child: Start) -> None:
        self.child = child


@dataclass(frozen=True)
class SubAgents:
    parent: Session

    async def check(self, call: str, profile: str | None) -> None:
        profiles = sorted({"coder", "planner", *self.parent.config.profiles})
        if profile and profile not in profiles:
            raise ToolError(f"There is no profile {profile!r}. The profiles are: {', '.join(profiles)}.")
        if len(await ancestors(self.parent)) >= MOST_DEPTH:
            raise ToolError(f"Sub-agents nest {MOST_DEPTH} deep at most. Do this task yourself.")
        if self._spawned_before(call) >= MOST_IN_A_TURN:
            raise ToolError(f"A turn has {MOST_IN_A_TURN} sub-agents at most. Do this task yourself.")

    async def delegate(self, operation: Operation, task: str, profile: str | None) -> Output:
        parent, host = self.parent, self.parent.host
        if (id := child_of(parent, operation.id)) is None:
            operation.note("child", id := str(uuid7()))
        log = await host.logs.open(id)
        if not log.tree.events:
            host.engine.set_environment(id, parent.env)
            await log.append(1, *self._opening(id, task, profile))
            raise Handoff(Start(session=id))
        await log.until_idle()
        host.engine.set_environment(id, {})
        child = Session.of(host, log)
        end = child.state.last_end
        assert end
        report = last_answer(child.events)
        if end.outcome != "done":
            report = f"The sub-agent did not finish ({end.outcome}): {end.reason}\n{report}".strip()
        return Output(
            content=report, failed=end.outcome != "done", details=Details(child=id, spent=await spent_by(child))
        )

    def _opening(self, id: str, task: str, profile: str | None) -> list[e.Draft]:
        """The child has its parent's policy, sandbox and limits, and no tool that its parent lacks."""
        parent = self.parent
        mode: Mode = "plan" if parent.planning or profile == "planner" else "normal"
        changes = {"profile": profile or parent.options.profile, "until": None, "tools": parent.allowed_tools}
        options = parent.options.model_copy(update=changes)
        start = e.SessionStart(model=parent.log.tree.start.model, mode=mode, options=options, parent=parent.id)
        return [e.Draft.of(stable_id(id, data.type), data) for data in (start, e.UserMessage(content=task, mode=mode))]

    def _spawned_before(self, call: str) -> int:
        turn, ids = self.parent.state.turn, list[str]()
        for event in reversed(self.parent.events):
            if turn is None or event.uuid == turn.id:
                break
            if isinstance(event.data, e.AssistantMessage):
                ids[:0] = [each.id for each in event.data.tool_calls if each.name == "spawn_agent"]
        return ids.index(call) if call in ids else 0
