from uuid import uuid7

from vamp.activities.steps.family import ancestors, child_of, spent_by
from vamp.activities.steps.host import Host
from vamp.activities.steps.session import Session
from vamp.activities.tools.tool import Arguments, Call, Handoff, Intent, Output, Tool, ToolError
from vamp.protocol import events as e
from vamp.protocol.base import stable_id
from vamp.protocol.flags import Mode
from vamp.protocol.parts import Details
from vamp.protocol.steps import Start
from vamp.protocol.views import last_answer

MOST_DEPTH = 2
MOST_IN_A_TURN = 64


class Args(Arguments):
    task: str
    """All that it needs to know: it sees nothing of this conversation."""
    profile: str | None = None
    """`planner` for one that only reads."""


class SpawnAgent(Tool[Args]):
    name = "spawn_agent"
    description = (
        "Hand a self-contained task to a sub-agent with a fresh context, and get its report. "
        "Several calls in one reply run at once."
    )
    arguments = Args
    effect = "other"
    repeatable = True

    def parallel(self, args: Args) -> bool:
        return True

    async def intent(self, args: Args, call: Call) -> Intent:
        session = call.session
        profiles = sorted({"coder", "planner", *session.config.profiles})
        if args.profile and args.profile not in profiles:
            raise ToolError(f"There is no profile {args.profile!r}. The profiles are: {', '.join(profiles)}.")
        if len(await ancestors(session)) >= MOST_DEPTH:
            raise ToolError(f"Sub-agents nest {MOST_DEPTH} deep at most. Do this task yourself.")
        if _spawned_before(call) >= MOST_IN_A_TURN:
            raise ToolError(f"A turn has {MOST_IN_A_TURN} sub-agents at most. Do this task yourself.")
        return Intent()

    async def run(self, args: Args, call: Call) -> Output:
        parent, host = call.session, call.session.warm[Host]
        if (id := child_of(parent, call.operation.id)) is None:
            call.operation.note("child", id := str(uuid7()))
        log = await host.logs.open(id)
        if not log.tree.events:
            host.engine.set_environment(id, parent.env)
            await log.append(1, *_opening(parent, id, args))
            raise Handoff(Start(session=id))
        await log.until_idle()
        host.engine.set_environment(id, {})
        child = host.session(log)
        end = child.state.last_end
        assert end
        report = last_answer(child.events)
        if end.outcome != "done":
            report = f"The sub-agent did not finish ({end.outcome}): {end.reason}\n{report}".strip()
        return Output(
            content=report, failed=end.outcome != "done", details=Details(child=id, spent=await spent_by(child))
        )


def _opening(parent: Session, id: str, args: Args) -> list[e.Draft]:
    """The child has its parent's policy, sandbox and limits, and no tool that its parent lacks."""
    mode: Mode = "plan" if parent.planning or args.profile == "planner" else "normal"
    changes = {"profile": args.profile or parent.options.profile, "until": None, "tools": parent.allowed_tools}
    start = e.SessionStart(
        model=parent.log.tree.start.model,
        mode=mode,
        options=parent.options.model_copy(update=changes),
        parent=parent.id,
    )
    message = e.UserMessage(content=args.task, mode=mode)
    return [e.Draft.of(stable_id(id, data.type), data) for data in (start, message)]


def _spawned_before(call: Call) -> int:
    turn, ids = call.session.state.turn, list[str]()
    for event in reversed(call.session.events):
        if turn is None or event.uuid == turn.id:
            break
        if isinstance(event.data, e.AssistantMessage):
            ids[:0] = [each.id for each in event.data.tool_calls if each.name == SpawnAgent.name]
    return ids.index(call.id) if call.id in ids else 0


TOOL = SpawnAgent()
