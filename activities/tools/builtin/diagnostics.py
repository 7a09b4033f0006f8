import asyncio
import time
from pathlib import Path
from typing import TYPE_CHECKING

from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output, ToolError
from vamp.activities.tools.lsp.diagnosis import diagnose
from vamp.activities.tools.lsp.navigation import some_of, with_notes
from vamp.activities.tools.lsp.pool import Languages
from vamp.activities.tools.lsp.problems import MOST_SHOWN, Problem, listed
from vamp.activities.tools.lsp.queries import settled
from vamp.activities.tools.lsp.review import Diagnosed
from vamp.activities.tools.lsp.source import Unavailable, read_source
from vamp.activities.tools.lsp.turn import affected
from vamp.activities.tools.tool import Arguments, Call, Tool

if TYPE_CHECKING:
    from vamp.activities.tools.lsp.server import Server

TURN_SECONDS = 60  # after which no further file is begun


class Args(Arguments):
    path: str | None = None


class Diagnostics(Tool[Args]):
    name = "diagnostics"
    description = "Errors and warnings in a file. No path: in those changed this turn and their dependents."
    arguments = Args
    effect = "read"

    async def intent(self, args: Args, call: Call) -> Intent:
        return Intent(reads=[call.workspace.readable(args.path)] if args.path else [])

    async def run(self, args: Args, call: Call) -> Output:
        workspace, deadline = call.workspace, time.monotonic() + TURN_SECONDS
        if not (paths := [workspace.readable(args.path)] if args.path else await affected(workspace)):
            return Output(content="This turn has changed no source file. Give a path.")
        found, notes, skipped = dict[Path, Diagnosed](), list[str](), dict[str, list[Path]]()
        for path in paths:
            try:
                if time.monotonic() > deadline:
                    raise Unavailable(f"the others took {TURN_SECONDS} s")
                found[path], caveats = await _diagnosed(call.languages, path)
                notes += caveats
            except (Unavailable, ToolError) as error:
                if args.path and isinstance(error, ToolError):
                    raise
                skipped.setdefault(str(error).rstrip("."), []).append(path)
        if not found:
            raise ToolError(f"No diagnostics, because {next(iter(skipped))}. Run the project's compiler or linter.")
        problems: dict[str, list[Problem]] = {workspace.shown(path): each.problems for path, each in found.items()}
        if sum(map(len, problems.values())) <= MOST_SHOWN:
            for path, each in found.items():
                if (slot := call.languages.warm(path)) and (review := call.languages.reviews.get(slot)):
                    review.tell(path, each)
        notes += [f"Checked {some_of(workspace, list(found))}."] * (not args.path)
        notes += [f"Did not check {some_of(workspace, left)}, because {why}." for why, left in skipped.items()]
        return Output(content=with_notes(listed(problems) or ["No errors or warnings."], list(dict.fromkeys(notes))))


async def _diagnosed(languages: Languages, path: Path) -> tuple[Diagnosed, list[str]]:
    text = await asyncio.to_thread(read_source, path)

    async def report(server: Server) -> tuple[list[Problem], list[str]]:
        return await settled(server, lambda: diagnose(server, path, text))

    problems, caveats = await languages.call(path, report)
    return Diagnosed(text, problems), caveats


TOOL = Diagnostics()
