import asyncio
import re
import shlex
import time
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field

from vamp.activities.base.hosts import Grant
from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.sandbox.commands import Sandbox
from vamp.activities.sandbox.jobs import about_job, all_jobs, open_job
from vamp.activities.sandbox.running import Running
from vamp.activities.sandbox.terminal import type_into, until_quiet
from vamp.activities.tools.builtin.execute_command import ExecuteCommand
from vamp.activities.tools.jobs import ANSWER_SECONDS, news_of, state_of
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.protocol.views import one_line

WAIT_SECONDS = 7200
NO_GRANT = "[A job has only the network that it was started with. For more, use execute_command.]"
# One that is not plainly given a script: `bash -i 2>&1`, but not `bash setup.sh`.
SHELL = re.compile(r"(^|[\s/;&|(])(ba|da|a|z|k|fi)?sh[ \t]*($|[\n;&|)<>]|[ \t](-|\d>))")


class JobArguments(Arguments):
    id: str = ""
    action: Literal["wait", "output", "kill", "input", "list"]
    text: Annotated[str, Field(max_length=100_000)] = ""
    """To type. Enter follows, unless it ends in a control character."""
    timeout: Annotated[float, Field(gt=0, le=86_400)] | None = None
    """Seconds to wait at most. The job goes on."""


class Job(Tool[JobArguments]):
    name = "job"
    description = (
        "Acts on a background or tty command, and returns its new output. "
        "Wait instead of polling, but not for a server, which never ends."
    )
    arguments = JobArguments
    effect = "command"  # so that an undo covers what the job changes meanwhile
    repeatable = True

    def summary(self, args: JobArguments) -> str:
        return f"{args.action} {args.id} {args.text}".strip()

    async def intent(self, args: JobArguments, call: Call) -> Intent:
        """Typing runs code as the job may, so it is judged as a command is."""
        if args.action != "input":
            return Intent()
        if await (await _find(call, args.id)).check():
            raise ToolError(f"Job {args.id} has ended, so it takes no input.")
        if not (about := about_job(call.sandbox, args.id)).tty:
            raise ToolError(f"Job {args.id} has no terminal. Start it again with tty=true.")
        line = args.text if SHELL.search(about.script) else shlex.join(["echo", args.text])
        return Intent(ExecuteCommand.name, about.writable, command=line, unsandboxed=about.unsandboxed)

    async def run(self, args: JobArguments, call: Call) -> Output:
        if args.action == "list":
            return Output(content=await _listing(call.sandbox) or "There are no jobs.")
        job = await _find(call, args.id)
        if args.action == "kill":
            await job.kill()
        elif args.action == "wait":
            await _wait(job, call, args.timeout or WAIT_SECONDS)
        elif args.action == "input":
            keys, printed = args.text + "\n" * (args.text[-1:] >= " " or not args.text), job.printed().size
            type_into(job, call.operation, keys)
            echoed = len(keys.encode(errors="replace")) + keys.count("\n")
            await until_quiet(job, printed + echoed, args.timeout or ANSWER_SECONDS)
        output = await news_of(args.id, job, call)
        output.content += f"\n{NO_GRANT}" * (call.grant != Grant())
        output.failed &= args.action != "kill"
        output.details.waited = args.action == "wait" and not job.ticket.outcome()
        return output


async def _find(call: Call, id: str) -> Running:
    if not (job := await open_job(call.sandbox, id)):
        raise ToolError(f"No job has the id {id!r}. The action `list` shows those that there are.")
    return job


async def _listing(sandbox: Sandbox) -> str:
    jobs = all_jobs(sandbox).items()
    return "\n".join(
        [f"{id} {state_of(await job.check())}: {one_line(about_job(sandbox, id).script)}" for id, job in jobs]
    )


async def _wait(job: Running, call: Call, seconds: float) -> None:
    if not (deadline := call.operation.recall("deadline")):
        call.operation.note("deadline", deadline := time.time() + seconds, sync=False)
    with suppress(TimeoutError):
        async with asyncio.timeout(deadline - time.time()):
            await job.wait(call.show)


TOOL = Job()
