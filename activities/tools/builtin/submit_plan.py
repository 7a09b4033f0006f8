import re

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.tool import Arguments, Call, Situation, Tool
from vamp.protocol.parts import Details, Todo
from vamp.protocol.views import one_line

NUMBERED = re.compile(r"^(?:#+ *)?(?:\*\*)?(?:Step )?\d+[.):] +(.+)", re.MULTILINE)
BULLETED = re.compile(r"^[-*+] +(?:\[.\] +)?(.+)", re.MULTILINE)


class Args(Arguments):
    plan: str
    """Markdown. Its numbered steps become the todo list."""


class SubmitPlan(Tool[Args]):
    name = "submit_plan"
    description = "In plan mode only: ask the user to approve your plan. On approval you carry it out."
    arguments = Args
    effect = "note"
    repeatable = True

    def offered(self, situation: Situation) -> bool:
        return not situation.is_sub_agent

    async def intent(self, args: Args, call: Call) -> Intent:
        if not (call.planning or call.approved):  # a plan's approval ends plan mode before its call runs
            raise ToolError("This is not plan mode. Do the work, or answer in text.")
        return Intent(risk="a plan needs approval", insists=True, question="plan_approval")

    async def run(self, args: Args, call: Call) -> Output:
        steps = NUMBERED.findall(args.plan) or BULLETED.findall(args.plan) or ["Carry out the approved plan"]
        todos = [Todo(id=str(number), description=one_line(step, 200)) for number, step in enumerate(steps, 1)]
        listed = "\n".join(f"{todo.id}. {todo.description}" for todo in todos)
        content = f"The user approved the plan. Carry it out now, and keep this todo list up to date:\n{listed}"
        return Output(content=content, details=Details(plan=args.plan, todos=todos))


TOOL = SubmitPlan()
