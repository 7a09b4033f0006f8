import asyncio
import time
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field

from vamp.activities.base.results import Output, ToolError
from vamp.activities.sandbox.jobs import open_job, unread_output
from vamp.activities.sandbox.report import report
from vamp.activities.sandbox.running import Running
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.protocol.parts import Details


class JobArguments(Arguments):
    id: str
    action: Literal["wait", "output", "kill"]
    timeout: Annotated[float, Field(gt=0, le=86_400)] = 7200
    """Seconds to wait at most. The job goes on afterwards."""


class Job(Tool[JobArguments]):
    name = "job"
    description = (
        "Waits for a background command to end, reads its output, or kills it. Each returns the output that is new. "
        "Wait instead of polling, but not for a server, which never ends."
    )
    arguments = JobArguments
    effect = "command"  # so that an undo covers what the job changes meanwhile
    repeatable = True

    def summary(self, args: JobArguments) -> str:
        return f"{args.action} {args.id}"

    async def run(self, args: JobArguments, call: Call) -> Output:
        if not (job := await open_job(call.sandbox, args.id)):
            raise ToolError(f"No job has the id {args.id!r}. execute_command with background=true gives one.")
        if args.action == "kill":
            await job.kill()
        elif args.action == "wait":
            await _wait(job, call, args.timeout)
        ending, status = await job.check() or (None, None)
        excerpt = unread_output(call.sandbox, call.operation, args.id, job)
        state = f"Job {args.id} {'has ended' if ending else 'is still running'}."
        if ending == "exited":
            state = f"Job {args.id} {'failed' if status else 'succeeded'}."
        return Output(
            content=f"{state}\n{await report(job, excerpt, ending, status) or '[No new output]'}",
            failed=args.action != "kill" and ending is not None and (ending, status) != ("exited", 0),
            truncated=excerpt.truncated,
            details=Details(exit_code=status, waited=args.action == "wait" and ending is None),
        )


async def _wait(job: Running, call: Call, seconds: float) -> None:
    if not (deadline := call.operation.recall("deadline")):
        call.operation.note("deadline", deadline := time.time() + seconds, sync=False)
    with suppress(TimeoutError):
        async with asyncio.timeout(deadline - time.time()):
            await job.wait(call.show)


TOOL = Job()
