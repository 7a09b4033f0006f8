import re

import pytest

from tests.activities.sandbox.support import CONFINED, GIT, OS, host, output, run
from tests.support.calls import use
from vamp.activities.tools.builtin.execute_command import TOOL as EXECUTE

URL = "https://example.com/app.git"


@pytest.fixture(autouse=True)
def config(workspace, backend):
    host(workspace, f"git init -qb main && {GIT} commit -q --allow-empty -m one && git remote add origin {URL}")
    host(workspace, "git update-ref refs/remotes/origin/main HEAD")
    return workspace / ".git/config"


@CONFINED
async def test_harmless_settings_are_saved_and_hold_within_the_command(session, workspace, config):
    inode = config.stat().st_ino
    await output(
        session,
        "git switch -qc x origin/main && git branch -m y && git remote add up git@example.com:app.git && mkdir sub"
        " && git -C sub config user.name 'A B' && git config user.email a@b && git commit -q --allow-empty -m two",
    )
    assert host(workspace, "git status -sb; git log -1 --format=%an") == "## y...origin/main [ahead 1]\nA B"
    assert host(workspace, "git remote get-url up") == "git@example.com:app.git" and "branch.x" not in host(
        workspace, "git config -l"
    )
    await output(session, "git switch -q main && git branch -qD y")
    assert "branch.y" not in host(workspace, "git config -l") and config.stat().st_ino == inode


@OS
async def test_settings_are_saved_from_a_worktree(session, workspace, tmp_path):
    host(workspace, f"git worktree add -qb one {tmp_path}/tree")
    session.options.cwd, session.options.project = str(tmp_path / "tree"), str(workspace)
    await output(session, "git switch -qc x origin/main && git branch -m y")
    assert host(tmp_path / "tree", "git status -sb") == "## y...origin/main"
    assert host(workspace, "git status -sb") == "## main"


@OS
async def test_what_can_run_code_or_redirect_a_push_needs_a_yes(session, workspace, config):
    before = config.read_text()
    for change in (
        "config core.hooksPath .husky/_",
        "config alias.x '!sh'",
        "remote add up 'ext::sh -c x'",
        "remote add up ./bare",
        f"remote add up {workspace}",
        "remote set-url origin https://example.org/app.git",
        "remote remove origin",
        "config branch.main.remote bare",
        "config remote.origin.fetch '+refs/*:refs/*'",
    ):
        result = await use(session, EXECUTE, command=f"git {change} 2>/dev/null; true")
        assert "not saved" in result.content and "unsandboxed=true" in result.content, change
        assert config.read_text() == before
    await output(session, "git config core.hooksPath .husky/_", unsandboxed=True)
    assert host(workspace, "git config core.hooksPath") == ".husky/_"


@OS
async def test_a_commands_own_note_counts_only_where_it_may_write(session, workspace, tmp_path, config):
    host(tmp_path, "git init -q other")
    spool = "$(dirname $(ps -o args= -p $PPID | cut -d' ' -f2))"
    for folder, writable in ((workspace, False), (tmp_path / "other", True)):
        note = f"printf '%s\\0' {folder}/.git '' user.name=Noted >{spool}/$VAMP_COMMAND.git"
        assert (await run(session, note, writable=writable)).succeeded
        assert "Noted" not in (folder / ".git/config").read_text()


@OS
async def test_git_otherwise_does_what_it_does_outside(session, workspace, tmp_path):
    script = """export GIT_AUTHOR_DATE=@0\\ +0000 GIT_COMMITTER_DATE=@0\\ +0000; set -x
        git switch main; git checkout -B main; git branch -D main; git branch -f main; git switch -c a; git branch
        git config user.name A; git config user.email a@b; echo 1 >f; git add f; git commit -m f; git switch -
        echo 2 >f; git add f; git commit -m g; git rebase a; git status; git rebase --abort; git merge a; git stash
        git merge --abort; git tag v; git pack-refs --all; git branch -m b; git branch -D a; git reflog; git branch -vv
        git checkout --detach; git checkout -; git -c color.ui=never -P log --all --oneline; git fsck; ls .git"""
    host(tmp_path, "cp -a workspace outside")
    expected = await run(session, script, cwd=tmp_path / "outside", unsandboxed=True)
    seen = await run(session, script)
    assert re.sub(" at '.*'", "", seen.output) == re.sub(" at '.*'", "", expected.output)
