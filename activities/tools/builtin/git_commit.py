import os
import shlex
from pathlib import Path

from pydantic import Field

from vamp.activities.base.credentials import is_credential_file
from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.sandbox.commands import Command
from vamp.activities.sandbox.report import advice, report
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.files.paths import Workspace
from vamp.activities.workspace.git.calls import Git, identity, joined, literal
from vamp.activities.workspace.git.status import Entry, patch, repository, scope, status
from vamp.protocol.parts import Details

TIMEOUT = 600  # seconds, since hooks may run tests
MOST_NAMED = 20


class Args(Arguments):
    message: str = Field(max_length=50_000)
    paths: list[str] = Field([], max_length=1000)
    """Default: all changes"""


class GitCommit(Tool[Args]):
    name = "git_commit"
    description = "Stage and commit. Only when the user wants a commit."
    arguments = Args
    effect = "command"
    repeatable = True

    def summary(self, args: Args) -> str:
        return args.message.strip().partition("\n")[0]

    async def intent(self, args: Args, call: Call) -> Intent:
        workspace, git = call.workspace, await repository(call.workspace)
        if not args.message.strip() or "\0" in args.message:
            raise ToolError("The message must not be blank, or hold a NUL character.")
        entries = await _chosen(workspace, git, args.paths)
        # The first list stands: what changes while a person decides is not committed unseen.
        if call.operation.recall("files") is None:
            call.operation.note("files", [str(each.path) for each in entries])
        names = list(dict.fromkeys(workspace.shown(each.path) for each in entries))
        more = f" and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
        base = await git.line("rev-parse", "-q", "--verify", "HEAD", ok=(0, 1)) or await git.line(
            "hash-object", "-t", "tree", "--stdin"
        )
        return Intent(
            changes=True,
            risk=f"commits {', '.join(names[:MOST_NAMED])}{more}",
            diff=await patch(workspace, git, entries, base),
        )

    async def run(self, args: Args, call: Call) -> Output:
        workspace, git = call.workspace, await repository(call.workspace)
        command = await _command(workspace, git, args.message, set(map(Path, call.operation.recall("files"))))
        running = await call.sandbox.start(call.operation, command)
        ending, exit_code = await running.wait(call.show)
        excerpt = running.printed().excerpt()
        content = await report(running, excerpt, ending, exit_code)
        if failed := (ending, exit_code) != ("exited", 0):
            content += advice(excerpt.text, network=False, writable=True).replace("run it again", "use execute_command")
        return Output(content=content, failed=failed, truncated=excerpt.truncated, details=Details(exit_code=exit_code))


async def _chosen(workspace: Workspace, git: Git, names: list[str]) -> list[Entry]:
    paths = [scope(workspace, git, name) for name in names or ["."]]
    _, entries = await status(workspace, git, *paths)
    if unmatched := [name for name, path in zip(names, paths, strict=False) if not _touches(entries, path)]:
        raise ToolError(f"Nothing to commit in {', '.join(unmatched)}: unchanged, ignored or missing.")
    # A new credential file or a nested repository goes in only if it is named.
    entries = [
        each
        for each in entries
        if not each.untracked or each.path in paths or not (is_credential_file(each.path) or each.path.is_dir())
    ]
    if not entries:
        raise ToolError("Nothing to commit.")
    return entries


def _touches(entries: list[Entry], path: Path) -> bool:
    return any(each.path.is_relative_to(path) for each in entries)


async def _command(workspace: Workspace, git: Git, message: str, files: set[Path]) -> Command:
    _, entries = await status(workspace, git)

    def names(chosen: list[Entry]) -> list[str]:
        return [os.path.relpath(each.path, workspace.root) for each in chosen if each.path in files]

    # The sandbox may have no copy of the user's settings.
    commit = ["git", *(word for pair in (await identity(git)).items() for word in ("-c", "=".join(pair))), "commit"]
    commit += ["-m", message]
    if any(each.staged and each.path not in files for each in entries):  # which must stay staged, and out of the commit
        commit += ["--only", "--", *map(literal, names(entries))]
    script = f"git update-index --add --remove --replace -z --stdin && {shlex.join(commit)}"
    return Command(script, timeout=TIMEOUT, stdin=joined(names([each for each in entries if each.code[1] != " "])))


TOOL = GitCommit()
