from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output
from vamp.activities.tools.tool import Arguments, Call, Tool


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
        await call.agents.check(call.id, args.profile)
        return Intent()

    async def run(self, args: Args, call: Call) -> Output:
        return await call.agents.delegate(call.operation, args.task, args.profile)


TOOL = SpawnAgent()
