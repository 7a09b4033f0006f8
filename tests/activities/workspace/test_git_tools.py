import pytest

from tests.activities.workspace.support import contents, git, put, repository
from tests.support.calls import new_call
from vamp.activities.base.results import ToolError
from vamp.activities.tools.builtin.git_commit import TOOL as COMMIT


@pytest.fixture
def project(workspace):
    repository(workspace, {"a": "1\n", "b": "1\n", "gone": "1\n", ".env": "KEY=old\n"})
    git(workspace, "config", "user.name", "Test")
    git(workspace, "config", "user.email", "test@example.com")
    put(workspace, {"a": "staged\n"})
    git(workspace, "add", "a")
    put(workspace, {"b": "unstaged\n", "d/[new]": "fresh\n", ".env.local": "KEY=secret\n"})
    (workspace / "gone").unlink()
    return workspace


def committed(project):
    return git(project, "show", "--format=%s", "--name-only", "--no-renames").split()


async def test_status_and_diff_run_nothing_and_write_nothing(tool, project):
    put(project, {".env": "KEY=secret\n", ".git/info/attributes": "* filter=x diff=x"})
    for key in ("core.fsmonitor", "filter.x.clean", "filter.x.process", "diff.x.textconv", "diff.external"):
        git(project, "config", key, f"touch {project}/ran; cat")
    git(project, "config", "filter.x.required", "true")
    before = contents(project), contents(project / ".git")
    assert (await tool("git_status")).content == "## main\n M .env\nM  a\n M b\n D gone\n?? .env.local\n?? d/"
    unstaged, staged = (await tool("git_diff")).content, (await tool("git_diff", staged=True)).content
    assert "+unstaged" in unstaged and "+fresh" in unstaged and "+staged" not in unstaged and "secret" not in unstaged
    assert "+staged" in staged and "+unstaged" not in staged
    assert "+KEY=secret" in (await tool("git_diff", path=".env")).content
    assert (contents(project), contents(project / ".git")) == before


async def test_outside_a_repository(tool):
    with pytest.raises(ToolError, match="not in a git repository"):
        await tool("git_status")


async def test_a_commit_holds_what_was_shown_and_is_made_once(session, project):
    call, args = (await new_call(session)), COMMIT.parse({"message": "It's-$(done)"})
    intent = await COMMIT.intent(args, call)
    assert intent.risk == "commits a, b, gone, d/[new]"
    assert all(part in intent.diff for part in ("+staged", "+unstaged", "+fresh"))
    put(project, {"later": "saved during the approval"})
    await COMMIT.intent(args, call)
    first = await COMMIT.run(args, call)
    put(project, {"b": "again"})
    assert not first.failed and await COMMIT.run(args, call) == first
    assert committed(project) == ["It's-$(done)", "a", "b", "d/[new]", "gone"]
    assert git(project, "rev-list", "--count", "HEAD") == "2\n"


async def test_a_commit_of_some_paths_leaves_the_rest_staged(tool, project):
    await tool("git_commit", message="Some", paths=["d", "gone"])
    assert committed(project) == ["Some", "d/[new]", "gone"]
    assert git(project, "diff", "--cached", "--name-only") == "a\n"
    with pytest.raises(ToolError, match="Nothing to commit in typo"):
        await tool("git_commit", message="More", paths=["b", "typo"])


async def test_a_first_commit_from_a_subfolder(tool, session, workspace):
    put(workspace, {"app/a": "1\n", "top": "1\n"})
    git(workspace, "init", "-q")
    git(workspace, "config", "user.name", "Test")
    git(workspace, "config", "user.email", "test@example.com")
    git(workspace, "add", "-A")
    session.options.cwd = str(workspace / "app")
    assert "+++ b/a\n" in (await tool("git_diff", staged=True)).content
    output = await tool("git_commit", message="First")
    assert not output.failed, output.content
    assert committed(workspace) == ["First", "app/a"]


async def test_a_hook_can_refuse_a_commit(tool, project):
    put(project, {".git/hooks/pre-commit": "#!/bin/sh\necho lint failed; exit 1\n"})
    (project / ".git/hooks/pre-commit").chmod(0o755)
    output = await tool("git_commit", message="No")
    assert output.failed and "lint failed" in output.content
    assert committed(project)[0] == "Start"
