from vamp.activities.tools.tool import Arguments, Call, Intent, Output, Tool
from vamp.activities.workspace.files.paths import readable
from vamp.activities.workspace.files.reading import PAGE
from vamp.activities.workspace.git.status import MOST_ENTRIES, patch, repository, scope, status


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
        return Intent(reads=[readable(call.session, args.path, follow=False)])

    async def run(self, args: Args, call: Call) -> Output:
        session, git = call.session, await repository(call.session)
        path = scope(session, git, args.path)
        _, entries = await status(session, git, path)
        entries = [each for each in entries if (each.staged if args.staged else each.code[1] != " ")]
        text = await patch(session, git, entries, *["--cached"] * args.staged, asked=path)
        if len(text) > PAGE:
            return Output(content=f"{text[:PAGE]}\n[The diff goes on: give a narrower path]", truncated=True)
        return Output(content=text or "No changes.", truncated=len(entries) > MOST_ENTRIES)


TOOL = GitDiff()
