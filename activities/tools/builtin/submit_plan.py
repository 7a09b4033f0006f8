import re

from vamp.activities.steps.session import Session
from vamp.activities.tools.tool import Arguments, Call, Intent, Output, Tool
from vamp.protocol.parts import Details, Todo
from vamp.protocol.views import one_line

NUMBERED = re.compile(r"^(?:#+ *)?(?:\*\*)?(?:Step )?\d+[.):] +(.+)", re.MULTILINE)
BULLETED = re.compile(r"^[-*+] +(?:\[.\] +)?(.+)", re.MULTILINE)


class Args(Arguments):
    plan: str
    """Markdown. Its numbered steps become the todo list."""


class SubmitPlan(Tool[Args]):
    name = "submit_plan"
    description = "Ask the user to approve your plan. On approval you leave plan mode and carry it out."
    arguments = Args
    effect = "note"
    asks = "plan_approval"
    repeatable = True

    def offered(self, session: Session) -> bool:
        return session.planning and not session.log.tree.start.parent if session.events else session.planning

    async def intent(self, args: Args, call: Call) -> Intent:
        return Intent(risk="a plan needs approval", insists=True)

    async def run(self, args: Args, call: Call) -> Output:
        steps = NUMBERED.findall(args.plan) or BULLETED.findall(args.plan) or ["Carry out the approved plan"]
        todos = [Todo(id=str(number), description=one_line(step, 200)) for number, step in enumerate(steps, 1)]
        listed = "\n".join(f"{todo.id}. {todo.description}" for todo in todos)
        content = f"The user approved the plan. Carry it out now, and keep this todo list up to date:\n{listed}"
        return Output(content=content, details=Details(plan=args.plan, todos=todos))


TOOL = SubmitPlan()
