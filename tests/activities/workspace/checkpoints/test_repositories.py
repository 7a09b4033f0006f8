"""What undo does to git's own state."""

import pytest

from tests.activities.workspace.checkpoints.support import git_state, redo, refs, shell, state, turn, undo
from tests.activities.workspace.support import contents, git, put, repository


@pytest.fixture
def project(workspace):
    repository(workspace, {"old": "old\n", "b": "1\n"})
    shell(workspace, "git checkout -qb feature; echo feature > old; git commit -qam Feature; git checkout -q main")
    shell(workspace, "echo 2 > b; git commit -qam Second; echo work > b; git stash -q; echo new > c; git add c")
    return workspace


@pytest.mark.parametrize(
    "script",
    [
        "grep -rl old . | xargs sed -i s/old/newer/",
        "rm -rf .git",
        "git checkout -qB main HEAD~",
        "git stash pop",
        "git checkout -q feature",
        "git branch -D feature; git stash clear; git reflog expire --expire=now --all; git gc -q --prune=now",
    ],
)
async def test_the_repository_comes_back(session, project, script):
    before = state(project), refs(project), git_state(project)
    async with turn(session):
        shell(project, script)
    shell(project, "touch b; git status", check=False)
    after = state(project)
    assert "Put back in .git" in await undo(session)
    assert (state(project), refs(project), git_state(project)) == before
    git(project, "fsck")
    assert ".git/" not in await session.turns.diff(["t"])
    await redo(session)
    assert state(project) == after


async def test_a_branch_that_only_gained_commits_keeps_them(session, project):
    files = contents(project)
    async with turn(session):
        shell(project, "echo 3 > b; git commit -qam Third")
    assert "New commits stay in .git, on main." in await undo(session)
    assert contents(project) == files
    assert git(project, "log", "-1", "--format=%s") + git(project, "status", "-s") == "Third\n M b\n"


async def test_a_new_branch_stays_only_if_it_has_commits_of_its_own(session, project):
    before = git_state(project)
    async with turn(session):
        shell(project, "git branch bare; git checkout -qb work; echo 3 > b; git commit -qam Third")
    await undo(session)
    assert git(project, "branch", "--format=%(refname:short)").split() == ["feature", "main", "work"]
    assert git_state(project) == before


async def test_what_the_user_has_done_in_git_since_stays(session, project):
    async with turn(session):
        shell(project, "git commit -q --amend -m Amended; git branch made; git branch -D feature")
    shell(project, "git commit -q --allow-empty -m Mine; git checkout -q made; git pack-refs --all")
    report, now = await undo(session), refs(project)
    assert git(project, "log", "-1", "--format=%s", "main") == "Mine\n"
    assert {"refs/heads/made", "refs/heads/feature"} <= now.keys()
    assert f"main (it was {git(project, 'rev-parse', 'stash^')[:12]})" in report


async def test_what_the_user_has_staged_since_stays(session, project):
    async with turn(session):
        shell(project, "git rm -q old")
    shell(project, "echo mine > d; git add d")
    await undo(session)
    assert git(project, "status", "-s") == "A  c\nA  d\n"


@pytest.mark.parametrize("used", [False, True])
async def test_a_clone_goes_unless_it_has_been_used(session, project, used):
    async with turn(session):
        shell(project, "git clone -q --no-hardlinks . copy")
    shell(project / "copy", "git branch mine" if used else "touch b; git status")
    await undo(session)
    assert (project / "copy").exists() == used
    assert not used or "mine" in git(project / "copy", "branch") + git(project / "copy", "fsck")


@pytest.mark.parametrize(
    "layout",
    [
        "git worktree add -q ../other -b side; echo ../other",
        "git clone -q . ../top; cd ../top; git -c protocol.file.allow=always submodule -q add {0} sub; echo ../top sub",
        "git clone -q --separate-git-dir ../top.git . ../top; mv ../top.git ../top/store;"
        " echo 'gitdir: store' > ../top/.git; echo ../top",
        "git init -q --object-format=sha256 ../top; cd ../top; touch b; git add b; git commit -qm One;"
        " git commit -qm Two --allow-empty; echo ../top",
        "git update-index --split-index; echo .",
    ],
)
async def test_other_layouts(session, project, layout):
    top, *inner = shell(project, layout.format(project)).split()
    session.options.cwd = str((project / top).resolve())
    folder = (project / top).joinpath(*inner)
    look = "git symbolic-ref HEAD; git rev-parse HEAD; git ls-files --stage; cat b"
    before = shell(folder, look)
    async with turn(session):
        shell(folder, "git reset -q --hard HEAD~; git checkout -q --detach; echo x > b; git add b")
    shell(folder, "touch b; git status")
    await undo(session)
    assert shell(folder, look) == before


async def test_another_checkout_of_the_repository_is_left_alone(session, project):
    git(project, "worktree", "add", "-q", "--detach", "../other")
    session.options.cwd = str(project.parent / "other")
    async with turn(session):
        put(project.parent / "other", {"b": "agent"})
        shell(project, "git checkout -q feature; git worktree add -q --detach ../third")
    before = git_state(project)
    await undo(session)
    assert git_state(project) == before and git(project.parent / "third", "status", "-s") == ""


async def test_a_folder_that_becomes_a_bare_repository_is_still_covered(session, workspace):
    put(workspace, {"a": "1"})
    async with turn(session):
        shell(workspace, "git init -q --bare --template= .; echo 2 > a")
    assert "+2" in await session.turns.diff(["t"])
    await undo(session)
    assert contents(workspace)["a"] == "1"


async def test_redo_does_not_send_git_elsewhere_for_its_hooks(session, project):
    async with turn(session):
        put(project, {".git/commondir": "../elsewhere"})
    await undo(session)
    await redo(session)
    assert not (project / ".git/commondir").exists()
