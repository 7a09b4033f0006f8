"""The git tools say what git says, however a repository is laid out."""

import os
import shutil
import subprocess

import pytest

from tests.activities.workspace.support import git, put, repository
from tests.support.calls import record
from vamp.activities.base.results import ToolError
from vamp.activities.sandbox.commands import Sandbox
from vamp.activities.workspace.git import opening
from vamp.protocol.errors import VampError

FILES = {"in/a": "1\n", "in/b": "1\n", "out/c": "1\n"}
LOCAL = ("-c", "protocol.file.allow=always")
WORKTREE = "worktree add -q {w} -b side"
LAYOUTS = {
    "linked worktree": ["clone -q {o} main", f"-C main {WORKTREE}"],
    "bare with worktrees": ["clone -q --bare {o} bare.git", f"-C bare.git {WORKTREE}"],
    "separate git dir": ["clone -q --separate-git-dir data {o} {w}"],
    "sparse": ["clone -q {o} {w}", "-C {w} sparse-checkout set in"],
    "sparse index": ["clone -q {o} {w}", "-C {w} sparse-checkout set --sparse-index in"],
    "sparse worktree": ["clone -q {o} main", "-C main sparse-checkout set in", f"-C main {WORKTREE}"],
    "split index": ["clone -q {o} {w}", "-C {w} update-index --split-index"],
    "shallow": ["clone -q --depth 1 file://{o} {w}"],
    "partial": ["clone -q --filter=blob:none --sparse file://{o} {w}", "-C {w} sparse-checkout set in"],
    "borrowed objects": ["clone -q --shared {o} {w}"],
    "detached": ["clone -q {o} {w}", "-C {w} checkout -q --detach"],
    "sha256": ["init -q --object-format=sha256 {w}"],
    "reftable": ["init -q --ref-format=reftable {w}"],
}
OUT_OF_REACH = ("borrowed objects",)  # of the sandbox, unless sandbox.read names the lender


@pytest.fixture(autouse=True)
def identity(session, tmp_path):
    put(tmp_path, {"gitconfig": "[user]\nname = Test\nemail = test@example.com\n"})
    session.env["GIT_CONFIG_GLOBAL"] = str(tmp_path / "gitconfig")


def committed(folder):
    return git(folder, "show", "--format=", "--name-status", "--no-renames").split()


async def commit(tool, **args):
    output = await tool("git_commit", message="Change", **args)
    assert not output.failed, output.content
    return output.content


async def changed(tool):
    return (await tool("git_status")).content.split("\n")[1:]


@pytest.mark.parametrize("layout", LAYOUTS)
async def test_status_diff_and_commit(tool, workspace, tmp_path, layout):
    if layout == "reftable" and "ref-format" not in subprocess.getoutput("git init -h"):
        pytest.skip("This git has no reftable")
    repository(origin := tmp_path / "origin", FILES)
    git(origin, "config", "uploadpack.allowFilter", "true")
    for line in LAYOUTS[layout]:
        git(tmp_path, *line.format(o=origin, w=workspace).split())
    if not (workspace / "in").exists():
        put(workspace, FILES)
        git(workspace, "add", "-A")
        git(workspace, "commit", "-q", "-m", "Start")
    assert await changed(tool) == ["No changes."]
    put(workspace, {"in/a": "2\n", "in/b": "staged\n", "in/new": "3\n"})
    git(workspace, "add", "in/b")
    assert await changed(tool) == git(workspace, "status", "--porcelain").splitlines()
    assert (await tool("git_diff")).content.startswith(git(workspace, "diff"))
    if layout in OUT_OF_REACH:
        assert (await tool("git_commit", message="Change")).failed
        return
    await commit(tool, paths=["in/a", "in/new"])
    assert committed(workspace) == ["M", "in/a", "A", "in/new"]
    await commit(tool)
    assert committed(workspace) == ["M", "in/b"]
    assert git(workspace, "status", "--porcelain") == ""


async def test_the_heading_names_an_unborn_branch_and_a_detached_head(tool, workspace):
    git(workspace, "init", "-q", "-b", "main")
    assert (await tool("git_status")).content == "## No commits yet on main\nNo changes."
    repository(workspace, FILES)
    git(workspace, "checkout", "-q", "--detach")
    assert f"(no branch) at {git(workspace, 'rev-parse', 'HEAD')[:12]}" in (await tool("git_status")).content


async def test_a_folder_that_is_not_the_work_tree_is_not_called_deleted(tool, workspace, tmp_path):
    repository(origin := tmp_path / "origin", FILES)
    git(workspace, "clone", "-q", "--bare", origin, ".bare")
    put(workspace, {".git": "gitdir: .bare\n"})
    with pytest.raises(ToolError, match="bare repository"):
        await tool("git_status")
    git(workspace, "config", "core.bare", "false")
    git(workspace, "config", "core.worktree", origin)
    with pytest.raises(ToolError, match=r"core\.worktree"):
        await tool("git_commit", message="No")


@pytest.mark.parametrize("as_link", [False, True])
async def test_another_checkout_s_data_is_not_shown(tool, workspace, tmp_path, as_link):
    repository(other := tmp_path / "other", FILES)
    (workspace / ".git").symlink_to(other / ".git") if as_link else put(workspace, {".git": f"gitdir: {other}/.git"})
    with pytest.raises(ToolError, match="another checkout's data"):
        await tool("git_diff")


async def test_the_first_request_tells_of_the_repository_once(session, workspace, monkeypatch):
    def told():
        return opening.opening(session.workspace, session.sandbox)

    assert await told() == []
    repository(workspace, FILES)
    put(workspace, {"in/a": "2\n"} | {f"new-{number}": "" for number in range(100)})
    monkeypatch.setattr(opening, "MOST_SECONDS", 0)
    assert "## main\n[Use git_status" in (await told())[0].content
    monkeypatch.setattr(opening, "MOST_SECONDS", 60)
    (reminder,) = await told()
    assert "## main\n M in/a\n?? new-0\n" in reminder.content and reminder.content.endswith("[86 more]")
    await record(session, reminder)
    assert await told() == []


async def test_a_file_that_was_just_untracked_leaves_the_repository(tool, workspace):
    repository(workspace, FILES)
    put(workspace, {".gitignore": "out\n", "in/a": "staged\n"})
    git(workspace, "add", "in/a")
    git(workspace, "rm", "-q", "--cached", "out/c")
    await commit(tool, paths=[".gitignore", "out"])
    assert committed(workspace) == ["A", ".gitignore", "D", "out/c"]
    assert git(workspace, "status", "--porcelain") == "M  in/a\n"
    assert not list(workspace.glob(".git/index.*"))


def conflict(folder, command, ours, theirs):
    repository(folder, dict.fromkeys(ours, "base\n"))
    for switch, files in [(("-b", "theirs"), theirs), (("main",), ours)]:
        git(folder, "checkout", "-q", *switch)
        put(folder, {name: text for name, text in files.items() if text})
        for name in (name for name, text in files.items() if not text):
            (folder / name).unlink()
        git(folder, "add", "-A")
        git(folder, "commit", "-q", "-m", switch[-1])
    with pytest.raises(subprocess.CalledProcessError):
        git(folder, command, "theirs")


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick", "revert"])
async def test_a_conflict_is_never_committed(tool, workspace, command):
    conflict(workspace, command, {"a": "ours\n", "b": "ours\n"}, {"a": "theirs\n", "b": "theirs\n"})
    assert await changed(tool) == [f"`git {command}` is under way.", "UU a (conflict)", "UU b (conflict)"]
    put(workspace, {"a": "both\n"})
    for paths in ([], ["a"], ["a", "b"]):
        with pytest.raises(ToolError, match=r"committed\. b still has conflict markers"):
            await tool("git_commit", message="No", paths=paths)
    git(workspace, "add", "b")
    with pytest.raises(ToolError, match="b still has conflict markers"):
        await tool("git_commit", message="No")
    put(workspace, {"b": "Title\n=======\n"})
    assert ("still under way" in await commit(tool)) == (command == "rebase")
    assert git(workspace, "show", "HEAD:a") == "both\n"
    assert len(git(workspace, "show", "-s", "--format=%p").split()) == 1 + (command == "merge")


async def test_a_conflict_without_markers_must_be_named_and_a_merge_is_whole(tool, workspace):
    conflict(workspace, "merge", {"gone": "ours\n", "image": "\0a"}, {"gone": None, "image": "\0b", "new": "1\n"})
    with pytest.raises(ToolError, match=r"gone has a conflict that leaves no markers.*image has"):
        await tool("git_commit", message="No")
    await commit(tool, paths=["gone", "image"])
    assert git(workspace, "ls-tree", "--name-only", "HEAD").split() == ["gone", "image", "new"]
    assert await changed(tool) == ["No changes."]


async def test_markers_of_another_size_are_markers(tool, workspace):
    git(workspace, "init", "-q", "-b", "main")
    put(workspace, {".git/info/attributes": "a conflict-marker-size=12\n"})
    conflict(workspace, "merge", {"a": "ours\n"}, {"a": "theirs\n"})
    with pytest.raises(ToolError, match="a still has conflict markers"):
        await tool("git_commit", message="No")


async def test_a_merge_that_changes_no_file_can_be_concluded(tool, workspace):
    conflict(workspace, "merge", {"a": "ours\n"}, {"a": "theirs\n"})
    git(workspace, "checkout", "HEAD", "a")
    await commit(tool)
    assert len(git(workspace, "show", "-s", "--format=%p").split()) == 2


@pytest.fixture
def submodule(workspace, tmp_path):
    repository(origin := tmp_path / "origin", FILES)
    repository(workspace, {"top": "1\n"})
    git(workspace, *LOCAL, "submodule", "add", "-q", origin, "lib")
    git(workspace, "commit", "-q", "-m", "Add lib")
    put(workspace, {"lib/in/a": "2\n", "lib/new": "3\n"})
    return workspace / "lib"


async def test_changes_inside_a_submodule(tool, workspace, submodule):
    assert await changed(tool) == [" m lib/ (submodule)", " M lib/in/a", "?? lib/new"]
    for path in (".", "lib", "lib/in"):
        assert "+++ b/lib/in/a\n@@ -1 +1 @@\n-1\n+2\n" in (await tool("git_diff", path=path)).content
    with pytest.raises(ToolError, match="Changes inside lib are not committed"):
        await tool("git_commit", message="No")
    with pytest.raises(ToolError, match="different repositories"):
        await tool("git_commit", message="No", paths=["top", "lib/new"])
    await commit(tool, paths=["lib/in/a"])
    assert committed(submodule) == ["M", "in/a"]
    assert "Changes inside lib" in await commit(tool)
    assert committed(workspace) == ["M", "lib"]
    git(workspace, "config", "submodule.lib.ignore", "untracked")
    assert await changed(tool) == ["No changes."]


async def test_a_submodule_s_programs_stay_in_the_sandbox(tool, workspace, submodule):
    put(workspace, {".git/modules/lib/info/attributes": "* filter=x diff=x"})
    for key in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv"):
        git(submodule, "config", key, f"touch {workspace}/ran; cat")
    assert " M lib/in/a" in await changed(tool)
    assert "+2" in (await tool("git_diff")).content
    assert not (workspace / "ran").exists()


FILTERS = {
    "upper": {"clean": "tr a-z A-Z", "smudge": "tr A-Z a-z"},
    "lfs": {"process": "git-lfs filter-process", "required": "true"},
}


@pytest.mark.parametrize("name", FILTERS)
async def test_a_file_under_a_filter(tool, workspace, monkeypatch, name):
    if name == "lfs" and not shutil.which("git-lfs"):
        pytest.skip("git-lfs is not installed")
    git(workspace, "init", "-q")
    for key, value in FILTERS[name].items():
        git(workspace, "config", f"filter.{name}.{key}", value)
    repository(workspace, {".gitattributes": f"*.dat filter={name}\n", "same.dat": "one\n", "other.dat": "one\n"})
    os.utime(workspace / "same.dat", (1, 1))
    put(workspace, {"other.dat": "two\n"})
    assert await changed(tool) == [" M other.dat"]
    assert (await tool("git_diff")).content == git(workspace, "diff")
    await commit(tool)
    assert committed(workspace) == ["M", "other.dat"]
    assert git(workspace, "show", "HEAD:other.dat").startswith("TWO" if name == "upper" else "version https:")

    async def no_sandbox(self, argv):
        raise VampError("there is no sandbox")

    monkeypatch.setattr(Sandbox, "confine", no_sandbox)
    os.utime(workspace / "same.dat", (2, 2))
    assert " M same.dat (or only touched, since its filter could not run: there is no sandbox)" in await changed(tool)
