from pathlib import Path

import pytest

from vamp.activities.sandbox.layout import Layout
from vamp.activities.sandbox.paths import host_path, is_protected, is_secret
from vamp.activities.sandbox.seatbelt import profile
from vamp.activities.sandbox.view import View


def test_a_containers_paths_lead_to_the_workspace(session, workspace):
    session.env["HOME"] = "/home/me"
    given = ["a", "/workspace", "/workspace/a", "/workspaces/a", "~/a", "~a"]
    meant = [workspace / "a", workspace, workspace / "a", Path("/workspaces/a"), Path("/home/me/a"), workspace / "~a"]
    assert [host_path(session.site, text) for text in given] == meant
    session.options.cwd = "/workspace/project"
    assert (
        host_path(session.site, "/workspace/project/a") == host_path(session.site, "a") == Path("/workspace/project/a")
    )


def test_secrets_are_known_by_any_spelling(session, tmp_path):
    session.env |= {"HOME": str(tmp_path), "KUBECONFIG": "/etc/one:/etc/two"}
    (tmp_path / ".aws").symlink_to(tmp_path / "dotfiles/aws")
    for name in ("home/config.yaml", ".ssh", ".SSH/id", "dotfiles/aws/credentials", ".config/gh/hosts.yml", "/etc/two"):
        assert is_secret(session.site, tmp_path / name), name
    for name in ("", ".sshrc", "home-data", "workspace/.ssh", ".config"):
        assert not is_secret(session.site, tmp_path / name), name


@pytest.mark.parametrize(
    ("names", "protected"),
    [
        (".git .git/config .GIT/Hooks/x .git/commondir lib/.git/config .git/modules/a/b/hooks/x", True),
        (".git/worktrees/a/gitdir .git/config.worktree", True),
        (".gitignore .github/hooks/x .git/info/exclude .git/refs/heads/config hooks/config", False),
    ],
)
def test_what_git_runs_is_protected(session, workspace, names, protected):
    assert {is_protected(session.site, workspace / name) for name in names.split()} == {protected}


def profile_of(session, **options):
    layout = Layout.of(session.site, **options)
    return profile(layout, View(session.site, layout))


def test_the_profile_for_macos_denies_after_it_allows(session, tmp_path):
    (workspace := tmp_path.resolve() / 'a "b" é').joinpath(".git").mkdir(parents=True)
    session.options.cwd = str(workspace)
    quoted = str(workspace).replace('"', '\\"')
    text = profile_of(session, writable=True, network=False)
    order = [f'(allow file-write* (subpath "{quoted}")', f'"{quoted}/.git/hooks"', f'"{session.home.root}"']
    assert sorted(order, key=text.index) == order and "*:*" not in text
    read_only = profile_of(session, writable=False, network=True)
    assert f'write* (subpath "{quoted}' not in read_only
    assert "(allow file-write* )" not in read_only and "*:*" not in read_only
