import asyncio

import pytest

from tests.activities.workspace.checkpoints.support import TEN, shell, state, turn, undo
from tests.activities.workspace.support import contents, git, put, repository
from vamp.activities.workspace.checkpoints.worktrees import (
    apply_worktree,
    commit_worktree,
    create_worktree,
    remove_worktree,
    worktree_diff,
)
from vamp.activities.workspace.git.calls import user_git
from vamp.client import new_id
from vamp.protocol.errors import VampError


@pytest.fixture
def project(workspace):
    repository(workspace, {"a": TEN, "gone": "x", "app/b": "1", ".gitignore": "out\n"})
    put(workspace, {"app/b": "uncommitted", "untracked": "u", "out": "ignored"})
    (workspace / "gone").unlink()
    return workspace


async def test_a_worktree_starts_from_the_current_files_and_leaves_no_trace(session, project):
    repository(project / "nested", {"c": "3"})
    put(project, {".gitattributes": "* filter=x", ".git/hooks/post-checkout": f"#!/bin/sh\ntouch {project}/ran"})
    (project / ".git/hooks/post-checkout").chmod(0o755)
    git(project, "config", "filter.x.smudge", f"touch {project}/ran")
    files, internals = contents(project), contents(project / ".git")
    session.options.cwd = str(project / "app")
    one, two = await asyncio.gather(
        create_worktree(session.host.checkpoints, session.workspace, "one"),
        create_worktree(session.host.checkpoints, session.workspace, "a/2", branch="two"),
    )
    assert one != two and one == await create_worktree(session.host.checkpoints, session.workspace, "one")
    assert contents(one.parent) == {name: text for name, text in files.items() if name != "out"}
    assert " M app/b" in git(one, "status", "--porcelain")
    assert await worktree_diff(one) == ""
    for each in (one, two, two):
        await remove_worktree(each)
    assert not one.parent.parent.exists()
    assert (contents(project), contents(project / ".git")) == (files, internals)


async def test_a_worktree_of_an_earlier_moment(session, project):
    before = contents(project)
    await session.turns.before_change("t")
    put(project, {"a": "agent", "new": "agent"})
    (project / "untracked").unlink()
    await session.turns.end("t")
    put(project, {"later": "user"})
    assert (
        contents(await create_worktree(session.host.checkpoints, session.workspace, "w", undo=["chat", "t"]))
        | {"out": "ignored"}
        == before
    )


async def test_changes_apply_wholly_or_not_at_all(session, project):
    tree, index = (
        await create_worktree(session.host.checkpoints, session.workspace, "w"),
        (project / ".git/index").read_bytes(),
    )
    put(tree, {"a": "top\n" + TEN})
    git(tree, "commit", "-qam", "Work")
    put(tree, {"app/b": "theirs", "z/binary": b"\0\xff"})
    diff = await worktree_diff(tree)
    assert all(part in diff for part in ("+top", "-uncommitted", "z/binary"))
    for obstacle, cause in [({"app/b": "mine"}, "app/b"), ({"app/b": "uncommitted", "z": "a file"}, "z/binary")]:
        put(project, {"a": TEN + "end\n"} | obstacle)
        before = contents(project)
        with pytest.raises(VampError, match=f"(?s)no longer apply.*{cause}"):
            await apply_worktree(tree, session.turns, session.operation(new_id()), "t")
        assert contents(project) == before
    (project / "z").unlink()
    for _ in range(2):
        await apply_worktree(tree, session.turns, session.operation(new_id()), "t")
        assert contents(project) == contents(tree) | {"a": f"top\n{TEN}end\n", "out": "ignored"}
    assert (project / ".git/index").read_bytes() == index


async def test_a_commit_holds_only_the_worktree_s_own_work(session, project):
    tree = await create_worktree(session.host.checkpoints, session.workspace, "w", branch="vamp/nightly")
    assert await commit_worktree(tree, "Nothing") is None
    put(tree, {"new": "1"})
    assert await commit_worktree(tree, "Add") == await commit_worktree(tree, "Add")
    await remove_worktree(tree)
    assert git(project, "log", "--format=%s", "--name-only", "main..vamp/nightly").split() == ["Add", "new"]
    with pytest.raises(VampError, match="exists already"):
        await create_worktree(session.host.checkpoints, session.workspace, "w", branch="vamp/nightly")


async def test_a_file_that_needs_a_filter_is_not_committed_without_it(session, project):
    git(project, "config", "filter.crypt.clean", "rev")
    tree = await create_worktree(session.host.checkpoints, session.workspace, "w")
    put(tree, {".gitattributes": "secret filter=crypt", "secret": "plain"})
    with pytest.raises(VampError, match="`crypt` filter"):
        await commit_worktree(tree, "Add")


async def test_a_worktree_needs_a_repository_but_no_commit(session, workspace):
    put(workspace, {"a": "1"})
    with pytest.raises(VampError, match="not in a git repository"):
        await create_worktree(session.host.checkpoints, session.workspace, "w")
    git(workspace, "init", "-q")
    assert contents(await create_worktree(session.host.checkpoints, session.workspace, "w")) == {"a": "1"}


async def test_applied_changes_can_be_undone(session, project):
    tree, before = await create_worktree(session.host.checkpoints, session.workspace, "w"), state(project)
    shell(tree, "echo top > a; mkdir -p x/y; echo > x/y/z; rm -r app; chmod +x untracked")
    await apply_worktree(tree, session.turns, session.operation(new_id()), "t")
    assert state(project).keys() - {"out"} == state(tree).keys()
    await remove_worktree(tree)
    await undo(session)
    assert state(project) == before


async def test_a_fork_lacks_an_edit_that_came_before_the_first_snapshot(session, project, tool):
    before = contents(project)
    async with turn(session, commands=False):
        await tool("write_file", path="a", content="agent", overwrite=True)
        await tool("write_file", path="out", content="agent", overwrite=True)
    await session.turns.begin("t")
    tree = await create_worktree(session.host.checkpoints, session.workspace, "w", undo=["t"])
    assert contents(tree) == {name: text for name, text in before.items() if name != "out"}


@pytest.mark.parametrize("form", ["--cone", "--sparse-index"])
async def test_what_is_outside_a_sparse_checkout_is_not_deleted(session, workspace, form):
    repository(workspace, {"in/a": "1", "out/b": "2", "out/c": "3"})
    git(workspace, "sparse-checkout", "set", form, "in")
    tree = await create_worktree(session.host.checkpoints, session.workspace, "w")
    assert git(tree, "status", "-s") == ""
    shell(tree, "echo > in/new; git add -A; git commit -qm Add")
    assert git(tree, "show", "--format=", "--name-status") == "A\tin/new\n"
    put(tree, {"out/b": "made anew"})
    await commit_worktree(tree, "Change")
    assert git(tree, "show", "--format=", "--name-status") == "M\tout/b\n"


async def test_an_untouched_file_behind_a_filter_is_not_modified(session, workspace):
    git(workspace, "init", "-q")
    git(workspace, "config", "filter.lfs.clean", "printf 'version 1\\noid sha256:%s\\n' $(sha256sum | cut -c-64)")
    git(workspace, "config", "filter.crypt.clean", "rev")
    put(workspace, {"it's secret": "plain\n"})
    shell(workspace, "touch -d yesterday it*")
    repository(workspace, {".gitattributes": "*.bin filter=lfs\n*secret filter=crypt", "a.bin": "1", "b.bin": "2"})
    git(workspace, "config", "filter.lfs.process", f"touch {workspace}/ran")
    shell(workspace, "touch a.bin; echo 3 > b.bin")
    tree = await create_worktree(session.host.checkpoints, session.workspace, "w")
    assert await (await user_git(tree, {})).line("status", "-s") == " M b.bin"
    assert not (workspace / "ran").exists()
