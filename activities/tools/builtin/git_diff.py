from vamp.activities.base.intent import Intent
from vamp.activities.base.results import Output
from vamp.activities.tools.tool import Arguments, Call, Tool
from vamp.activities.workspace.files.reading import PAGE
from vamp.activities.workspace.git.patches import changes
from vamp.activities.workspace.git.repository import Repository
from vamp.activities.workspace.git.status import MOST_ENTRIES, status


class Args(Arguments):
    staged: bool = False
    path: str = "."


class GitDiff(Tool[Args]):
    name = "git_diff"
    description = "Show unstaged changes and new files, or staged changes."
    arguments = Args
    effect = "read"

    def summary(self, args: Args) -> str:
        return args.path + " (staged)" * args.staged

    async def intent(self, args: Args, call: Call) -> Intent:
        return Intent(reads=[call.workspace.readable(args.path, follow=False)])

    async def run(self, args: Args, call: Call) -> Output:
        path = call.workspace.readable(args.path, follow=False)
        found = await status(await Repository.of(call.workspace, call.sandbox, path), path)
        text = await changes(found, staged=args.staged, asked=path)
        if len(text) > PAGE:
            return Output(content=f"{text[:PAGE]}\n[The diff goes on: give a narrower path]", truncated=True)
        return Output(content=text or "No changes.", truncated=len(found.entries) > MOST_ENTRIES)


TOOL = GitDiff()
