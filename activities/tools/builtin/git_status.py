from vamp.activities.base.results import Output
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.files.text import printable
from vamp.activities.workspace.git.status import MOST_ENTRIES, listing, repository, status


class GitStatus(Tool[Arguments]):
    name = "git_status"
    description = "Show the git branch and changed files."
    arguments = Arguments
    effect = "read"

    async def run(self, args: Arguments, call: Call) -> Output:
        workspace = call.workspace
        branch, entries = await status(workspace, await repository(workspace), workspace.root, untracked="normal")
        content = f"{printable(branch)}\n{listing(workspace, entries) or 'No changes.'}"
        return Output(content=content, truncated=len(entries) > MOST_ENTRIES)


TOOL = GitStatus()
