from vamp.activities.tools.tool import Arguments, Call, Output, Tool
from vamp.activities.workspace.files.text import printable
from vamp.activities.workspace.git.status import MOST_ENTRIES, listing, repository, status


class GitStatus(Tool[Arguments]):
    name = "git_status"
    description = "Show the git branch and changed files."
    arguments = Arguments
    effect = "read"

    async def run(self, args: Arguments, call: Call) -> Output:
        session = call.session
        branch, entries = await status(
            session, await repository(session), session.workspace.resolve(), untracked="normal"
        )
        content = f"{printable(branch)}\n{listing(session, entries) or 'No changes.'}"
        return Output(content=content, truncated=len(entries) > MOST_ENTRIES)


TOOL = GitStatus()
