import os
import shlex
from pathlib import Path

from pydantic import Field

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.sandbox.commands import Command
from vamp.activities.sandbox.report import report
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.git.calls import joined, literal
from vamp.activities.workspace.git.conflicts import unresolved
from vamp.activities.workspace.git.patches import patch
from vamp.activities.workspace.git.repository import Repository
from vamp.activities.workspace.git.status import Entry, Status, status
from vamp.protocol.parts import Details
from vamp.settings.secrets.names import is_credential_file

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
        if not args.message.strip() or "\0" in args.message:
            raise ToolError("The message must not be blank, or hold a NUL character.")
        paths, found = await _survey(args, call)
        entries = _chosen(found, paths)
        if faults := await unresolved(found, entries, paths):
            raise ToolError(f"Nothing was committed. {'. '.join(faults[:MOST_NAMED])}.")
        # The first list stands: what changes while a person decides is not committed unseen. A merge is asked anew.
        if call.operation.recall("files") is None or found.head.takes_all:
            call.operation.note("files", [str(each.path) for each in entries])
        names = list(dict.fromkeys(call.workspace.shown(each.path) for each in entries))
        more = f" and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
        ending = f", and so concludes the {found.head.under_way[-1]}" if found.head.takes_all else ""
        base = found.head.commit or await found.repository.git.line("hash-object", "-t", "tree", "--stdin")
        return Intent(
            changes=True,
            risk=f"commits {', '.join(names[:MOST_NAMED]) or 'no file'}{more}{ending}",
            diff=await patch(found.repository, entries, base),
        )

    async def run(self, args: Args, call: Call) -> Output:
        paths, found = await _survey(args, call)
        command = _command(found, args.message, set(map(Path, call.operation.recall("files"))))
        running = await call.sandbox.start(call.operation, command)
        ending, exit_code = await running.wait(call.show)
        excerpt = running.printed().excerpt()
        content = await report(running, excerpt, ending, exit_code)
        if not (failed := (ending, exit_code) != ("exited", 0)):
            content += _left_inside(found, paths)
            content += "\n[The rebase is still under way.]" * ("rebase" in found.head.under_way)
        return Output(content=content, failed=failed, truncated=excerpt.truncated, details=Details(exit_code=exit_code))


async def _survey(args: Args, call: Call) -> tuple[list[Path], Status]:
    paths = [call.workspace.readable(name, follow=False) for name in args.paths or ["."]]
    return paths, await status(await Repository.of(call.workspace, call.sandbox, *paths))


def _chosen(found: Status, paths: list[Path]) -> list[Entry]:
    workspace, whole = found.repository.workspace, found.head.takes_all
    changed = [each for each in found.entries if each.staged or each.unstaged]
    unmatched = [path for path in paths if not any(each.path.is_relative_to(path) for each in changed)]
    if unmatched and unmatched != [workspace.root]:
        names = ", ".join(map(workspace.shown, unmatched))
        raise ToolError(f"Nothing to commit in {names}: unchanged, ignored or missing.{_left_inside(found, paths)}")

    def wanted(entry: Entry) -> bool:
        if entry.untracked and (is_credential_file(entry.path) or entry.path.is_dir()):
            return entry.path in paths  # a new credential file or a nested repository goes in only if it is named
        return any(map(entry.path.is_relative_to, paths))

    entries = [each for each in changed if wanted(each) or (whole and each.staged and not each.unmerged)]
    if not entries and not whole:
        raise ToolError(f"Nothing to commit.{_left_inside(found, paths)}")
    if mixed := [workspace.shown(each.path) for each in entries if each.unstaged and not wanted(each)]:
        raise ToolError(f"This commit must hold all that is staged, but {mixed[0]} has changed since. Name it too.")
    return entries


def _left_inside(found: Status, paths: list[Path]) -> str:
    inside = [each.path for each in found.entries if each.inside and any(map(each.path.is_relative_to, paths))]
    names = ", ".join(map(found.repository.workspace.shown, inside))
    return f"\n[Changes inside {names} are not committed. For a commit in a submodule, name files in it.]" * bool(
        inside
    )


def _command(found: Status, message: str, files: set[Path]) -> Command:
    repository = found.repository
    folder = max(repository.root, repository.workspace.root, key=lambda path: len(path.parts))
    git = shlex.join(["git", *(word for pair in repository.carried.items() for word in ("-c", "=".join(pair)))])
    steps = ["unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE", f"{git} update-index --add --remove --replace -z --stdin"]
    if others := [each.path for each in found.entries if each.staged and each.path not in files]:
        # These stay staged, and out of the commit. `--only` would bring back a file that was just untracked.
        steps += [
            "index=$(git rev-parse --path-format=absolute --git-path index)",
            """export GIT_INDEX_FILE="$index.vamp$$" && trap 'rm -f "$GIT_INDEX_FILE"' EXIT""",
            'cp -p "$index" "$GIT_INDEX_FILE"',
            f"{git} reset -q -- {shlex.join(literal(os.path.relpath(path, folder)) for path in others)}",
        ]
    to_stage = (os.path.relpath(each.path, folder) for each in found.entries if each.unstaged and each.path in files)
    script = " && ".join([*steps, f"{git} commit -m {shlex.quote(message)}"])
    return Command(script, cwd=folder, timeout=TIMEOUT, stdin=joined(to_stage))


TOOL = GitCommit()
