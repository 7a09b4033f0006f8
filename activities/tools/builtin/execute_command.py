import re
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.gate.commands import classify, only_reads
from vamp.activities.sandbox.commands import Command
from vamp.activities.sandbox.jobs import LONGEST_JOB, start_job
from vamp.activities.sandbox.paths import host_path
from vamp.activities.sandbox.report import report
from vamp.activities.sandbox.terminal import until_quiet
from vamp.activities.tools.jobs import ANSWER_SECONDS, news_of
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.checkpoints.wording import listed
from vamp.protocol.errors import VampError
from vamp.protocol.hosts import plain_host
from vamp.protocol.parts import Details

_REFUSED = re.compile(r"(?i)read-?only|resource busy|not permitted|EROFS|EBUSY")


class ExecuteArguments(Arguments):
    command: Annotated[str, Field(min_length=1, max_length=1_000_000)]
    cwd: str | None = None
    """Default: the workspace."""
    timeout: Annotated[float, Field(gt=0, le=3600)] | None = None
    """Seconds, up to 3600. Usually 120 by default."""
    network: bool = False
    """Ask for the public internet, as for an install."""
    hosts: Annotated[list[str], Field(max_length=20)] = []
    """Ask for these, such as example.com or the user's localhost:5432. Servers that commands started need none."""
    unsandboxed: bool = False
    """Ask to run outside the sandbox, with the user's credentials, as for git push or gh."""
    background: bool = False
    """Return a job id at once, as for a server or a long build."""
    tty: bool = False
    """Start a job on a terminal, to type into: a debugger, a REPL, a prompt."""
    irreversible: bool = False
    """Ask to change files that are too big for undo."""


class ExecuteCommand(Tool[ExecuteArguments]):
    name = "execute_command"
    description = (
        "Runs a command in a fresh bash, so cd and exports don't last. "
        "The sandbox shows tools and the workspace. Only it and $TMPDIR are writable."
    )
    arguments = ExecuteArguments
    effect = "command"
    repeatable = True

    def summary(self, args: ExecuteArguments) -> str:
        return args.command

    def parallel(self, args: ExecuteArguments) -> bool:
        return not (args.network or args.hosts or args.unsandboxed or args.background or args.tty) and only_reads(
            args.command
        )

    async def intent(self, args: ExecuteArguments, call: Call) -> Intent:
        if "\0" in args.command + (args.cwd or ""):
            raise ToolError("A command cannot hold a NUL character. Write it as an escape, as in printf '\\0'.")
        if args.unsandboxed and call.planning:
            raise ToolError("In plan mode, commands cannot leave the sandbox.")
        try:
            hosts = tuple(map(plain_host, args.hosts))
        except ValueError as error:
            raise ToolError(str(error)) from None
        intent = Intent(command=args.command, network=args.network, hosts=hosts, unsandboxed=args.unsandboxed)
        if not args.irreversible:
            return intent
        return replace(intent, subject=args.command, risk="it may change files that are too big for undo to bring back")

    async def run(self, args: ExecuteArguments, call: Call) -> Output:
        command = Command(
            args.command,
            cwd=host_path(call.workspace.site, args.cwd) if args.cwd else None,
            timeout=args.timeout or (LONGEST_JOB if args.background or args.tty else None),
            grant=call.grant,
            writable=not call.planning,
            unsandboxed=args.unsandboxed,
            shown=[name for part in classify(args.command).commands for name in part.credentials],  # the gate asked
            irreversible=args.irreversible,
        )
        if args.background or args.tty:
            call.turns.before_job()
        try:
            if args.tty:
                return await _on_a_terminal(command, call)
            return await (_in_background if args.background else _to_its_end)(command, call)
        except VampError as error:
            call.feed.notice_once(str(error))
            raise ToolError(f"The command did not run. {error}") from error


async def _to_its_end(command: Command, call: Call) -> Output:
    running = await call.sandbox.start(call.operation, command)
    ending, status = await running.wait(call.show)
    excerpt = running.printed().excerpt()
    content = await report(running, excerpt, ending, status)
    failed = (ending, status) != ("exited", 0)
    if not command.irreversible and _REFUSED.search(excerpt.text) and (kept := call.sandbox.at_risk()):
        content += (
            f"\n[Read-only, since undo could not bring it back: {listed(call.workspace, kept)}. "
            "If the command is meant to change that, run it again with irreversible=true.]"
        )
    details = Details(exit_code=status)
    return Output(
        content=content or "[No output]",
        failed=failed,
        truncated=excerpt.truncated,
        details=details,
        shown=[*command.shown],
    )


async def _in_background(command: Command, call: Call) -> Output:
    id, _ = await start_job(call.sandbox, call.operation, command)
    return Output(content=f"Started job {id}. Use the job tool to wait for it, read its output and URL, or kill it.")


async def _on_a_terminal(command: Command, call: Call) -> Output:
    id, job = await start_job(call.sandbox, call.operation, command, tty=True)
    await until_quiet(job, 0, ANSWER_SECONDS)
    return await news_of(id, job, call)


TOOL = ExecuteCommand()
