"""Tells the model how a job stands."""

from vamp.activities.base.results import Output
from vamp.activities.sandbox.jobs import shown_by, unread_output
from vamp.activities.sandbox.report import report
from vamp.activities.sandbox.running import Running
from vamp.activities.sandbox.spool import Outcome
from vamp.activities.tools.tool import Call
from vamp.protocol.parts import Details

ANSWER_SECONDS = 10  # for a program on a terminal to print something, unless the model gives a timeout


def state_of(outcome: Outcome | None) -> str:
    match outcome:
        case None:
            return "is still running"
        case "exited", status:
            return "failed" if status else "succeeded"
    return "has ended"


async def news_of(id: str, job: Running, call: Call) -> Output:
    outcome = await job.check()
    ending, status = outcome or (None, None)
    excerpt = unread_output(call.sandbox, call.operation, id, job)
    return Output(
        content=f"Job {id} {state_of(outcome)}.\n{await report(job, excerpt, ending, status) or '[No new output]'}",
        failed=outcome not in (None, ("exited", 0)),
        shown=shown_by(call.sandbox, id),
        truncated=excerpt.truncated,
        details=Details(exit_code=status),
    )
