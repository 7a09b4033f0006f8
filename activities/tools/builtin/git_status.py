import asyncio

from vamp.activities.base.results import Output
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.git.repository import Repository
from vamp.activities.workspace.git.status import MOST_ENTRIES, status


class GitStatus(Tool[Arguments]):
    name = "git_status"
    description = "Show the git branch and changed files."
    arguments = Arguments
    effect = "read"

    async def run(self, args: Arguments, call: Call) -> Output:
        found = await status(await Repository.of(call.workspace, call.sandbox), call.workspace.root, untracked="normal")
        return Output(content=await asyncio.to_thread(found.report), truncated=len(found.entries) > MOST_ENTRIES)


TOOL = GitStatus()
