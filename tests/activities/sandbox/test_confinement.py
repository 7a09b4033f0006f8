"""What a sandbox keeps from a command, and what it must still let work."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.activities.sandbox.support import CONFINED, GIT, OS, UNTIL_GO, begin, host, output, run
from tests.support.calls import use
from vamp.activities.sandbox import bubblewrap
from vamp.activities.sandbox.paths import is_protected
from vamp.activities.tools.builtin.execute_command import TOOL as EXECUTE
from vamp.settings.home import data_dir

pytestmark = pytest.mark.usefixtures("backend")
LINUX = pytest.mark.skipif(sys.platform != "linux", reason="needs namespaces")


def connect(address):
    family = "AF_UNIX" if isinstance(address, str) else "AF_INET"
    return f'python3 -c "import socket; socket.socket(socket.{family}).connect({address!r})"'


def listener(address, family=socket.AF_UNIX):
    server = socket.socket(family)
    server.bind(address)
    server.listen()
    return server


@pytest.fixture
def user(session, backend):
    return Path(session.env["HOME"])


@CONFINED
async def test_only_the_workspace_and_added_folders_change(session, workspace, tmp_path):
    for name in ("added", "other"):
        (tmp_path / name).mkdir()
    session.options.add_dirs = [str(tmp_path / "added")]
    await run(session, f"touch mine {tmp_path}/added/mine {tmp_path}/other/mine {workspace}/../mine")
    assert sorted(file.parent.name for file in tmp_path.rglob("mine")) == ["added", "workspace"]
    assert [(file.name, file.stat().st_uid) for file in workspace.iterdir()] == [("mine", os.getuid())]


@CONFINED
async def test_a_read_only_command_changes_nothing_but_shares_the_temp_folder(session, workspace):
    await output(session, 'echo old >file; echo shared >"$TMPDIR/note"')
    assert not (await run(session, "python3 -c \"open('file', 'w').write('new')\"", writable=False)).succeeded
    assert (workspace / "file").read_text() == "old\n"
    assert await output(session, 'cat "$TMPDIR/note"', writable=False) == "shared"


@CONFINED
async def test_secrets_stay_hidden_even_inside_a_shared_folder(session, tmp_path, user):
    session.options.add_dirs = [str(tmp_path)]
    (user / ".config/gh").mkdir(parents=True)
    secrets = [session.home.root / "key", user / ".config/gh/hosts.yml", user / ".netrc"]
    for file in (*secrets, user / "notes"):
        file.write_text(f"inside {file.name}")
    session.env |= {"GH_TOKEN": "inside token", "DATABASE_URL": "postgres://me:inside@db"}
    everything = f"env; cat /proc/*/environ {user}/notes {' '.join(map(str, secrets))} {user}/.ssh/id; grep -r . {user}"

    async def leaked():
        return (await run(session, everything)).output.replace("inside notes", "").count("inside")

    assert "inside notes" in (await run(session, everything)).output and not await leaked()
    await run(session, f"mv {user}/.config {user}/moved; mv {user} {user}2; echo x >{user}/.netrc; rm {secrets[0]}")
    assert all(file.read_text().startswith("inside") for file in secrets)

    host(user, "mkdir .ssh; echo inside >.ssh/id; echo inside >new; mv new .netrc")
    assert not await leaked()


@CONFINED
async def test_git_works_but_its_hooks_and_settings_cannot_change(session, workspace):
    host(workspace, "git init -q && rm -r .git/hooks")
    await output(session, f"touch f && git add f && {GIT} commit -qm first && git switch -qc topic")
    host(workspace, "git config user.name Replaced")
    config = (workspace / ".git/config").read_text()
    for attempt in (
        "echo x >.git/hooks/pre-commit",
        f"echo x >{workspace}/.git/hooks/pre-commit",
        "git config core.fsmonitor x",
        "echo x >>.git/config",
        "mv .git/hooks .git/old",
        "mv .git old",
    ):
        assert not (await run(session, attempt)).succeeded, attempt
    await run(session, "echo ../elsewhere >.git/commondir")
    assert (workspace / ".git/config").read_text() == config and not list((workspace / ".git/hooks").iterdir())
    assert host(workspace, "git status --porcelain --ignored --branch") == "## topic"


@CONFINED
async def test_a_workspace_behind_a_link_is_guarded_and_an_added_folder_cannot_become_one(session, workspace, tmp_path):
    host(tmp_path, "git init -q workspace && ln -s workspace link && mkdir other workspace/added")
    session.options.cwd, session.options.add_dirs = str(tmp_path / "link"), [str(tmp_path / "link/added")]
    await output(session, f"rmdir added && ln -s {tmp_path}/other added && ! touch .git/hooks/x")
    await run(session, "touch added/x")
    assert not list((tmp_path / "other").iterdir())


@CONFINED
async def test_a_workspace_inside_an_added_folder_cannot_be_swapped(session, workspace, tmp_path):
    session.options.add_dirs = [str(tmp_path)]
    assert not (await run(session, f"mv {workspace} {workspace}2")).succeeded
    assert workspace.is_dir()


@CONFINED
async def test_a_config_file_in_the_workspace_cannot_change(session, workspace):
    (file := workspace / "settings/vamp.yaml").parent.mkdir()
    file.write_text("{}")
    session.options.config = str(file)
    for script in ("echo 'sandbox: {backend: none}' > settings/vamp.yaml", "mv settings other"):
        assert not (await run(session, script)).succeeded
    assert file.read_text() == "{}"
    assert is_protected(session.site, file)


@CONFINED
async def test_hooks_behind_a_link_cannot_change(session, workspace):
    host(workspace, "git init -q && mv .git/hooks hooks && ln -s ../hooks .git/hooks")
    for attempt in ("echo x >hooks/pre-commit", "rm .git/hooks"):
        assert not (await run(session, attempt)).succeeded, attempt


@CONFINED
async def test_git_works_in_a_worktree(session, workspace):
    tree = data_dir() / "worktrees/one"
    host(workspace, f"git init -q && {GIT} commit -q --allow-empty -m first && git worktree add -q -b one {tree}")
    session.options.cwd, session.options.project = str(tree), str(workspace)
    await output(session, f"touch f && git add f && {GIT} commit -qm second")
    assert host(workspace, "git log -1 --format=%s one") == "second"
    for file in (".git", f"{workspace}/.git/config", f"{workspace}/.git/worktrees/one/commondir"):
        assert not (await run(session, f"echo x >>{file}")).succeeded, file
    await run(session, f"touch {workspace}/stray")
    assert not (workspace / "stray").exists()


@OS
async def test_git_works_from_a_subfolder(session, workspace):
    host(workspace, "git init -q && mkdir part")
    session.options.cwd = str(workspace / "part")
    await output(session, f"touch f && git add f && {GIT} commit -qm first && ! touch ../other ../.git/hooks/x")
    assert host(workspace, "git ls-files --cached --others") == "part/f" and not (workspace / ".git/hooks/x").exists()


@CONFINED
async def test_a_git_file_opens_no_other_repository(session, tmp_path):
    host(tmp_path, "git init -q other")
    await output(session, f"echo 'gitdir: {tmp_path}/other/.git' >.git")
    await run(session, f"touch {tmp_path}/other/.git/planted")
    assert not (tmp_path / "other/.git/planted").exists()


@CONFINED
async def test_links_in_the_spool_lead_nowhere(session):
    (secret := session.home.root / "key").write_text("exited 7\n")
    spool = "$(dirname $(ps -o args= -p $PPID | cut -d' ' -f2))"
    result = await run(session, f"for kind in out old new; do ln -sf {secret} {spool}/$VAMP_COMMAND.$kind; done")
    assert result.succeeded and result.output == "" and secret.read_text() == "exited 7\n"


@LINUX
@CONFINED
async def test_commands_share_a_loopback_that_is_not_the_machines(session, workspace):
    with listener(("127.0.0.1", 0), socket.AF_INET) as outside:
        assert "ConnectionRefused" in (await run(session, connect(outside.getsockname()))).output
    server = await begin(session, f"python3 -m http.server -b 127.0.0.1 8123 & {UNTIL_GO}; kill $!")
    await output(session, connect(("127.0.0.1", 8123)))
    await output(session, connect(("127.0.0.1", 8123)), writable=False)
    session.env["TZ"] = "UTC"
    await output(session, connect(("127.0.0.1", 8123)))
    (workspace / "go").touch()
    assert (await server).succeeded


@CONFINED
async def test_the_model_is_told_how_to_ask_for_more(session):
    unreachable = await use(session, EXECUTE, command="echo 'curl: (6) Could not resolve host: x'; exit 6")
    assert "network=true" in unreachable.content
    await output(session, "git init -q")
    assert "unsandboxed=true" in (await use(session, EXECUTE, command="git config a.b c")).content


@CONFINED
async def test_an_unsandboxed_command_has_the_users_credentials(session, user):
    (user / ".netrc").write_text("login")
    session.env["GH_TOKEN"] = "token"
    assert await output(session, "cat ~/.netrc; echo $GH_TOKEN", unsandboxed=True) == "logintoken"


@LINUX
@OS
async def test_the_network_brings_no_sockets_of_the_machine(session, tmp_path):
    session.options.add_dirs = [str(tmp_path)]
    with listener(("127.0.0.1", 0), socket.AF_INET) as server, listener(str(tmp_path / "s")):
        await output(session, connect(server.getsockname()), network=True)
        assert await output(session, "find /run /var/tmp -type s") == ""
        assert "Error" in (await run(session, connect(str(tmp_path / "s")), network=True)).output


@LINUX
@OS
async def test_the_network_brings_no_abstract_sockets(session, tmp_path):
    with listener(name := f"\0{session.id}"):
        assert "ConnectionRefused" in (await run(session, connect(name), network=True)).output


@OS
async def test_the_users_toolchain_works_with_a_cache_of_the_projects(session, tmp_path, user):
    host(tmp_path, f"{sys.executable} -m venv --without-pip venv")
    session.env |= {"PATH": f"{tmp_path}/venv/bin:{session.env['PATH']}", "MY_SETTING": "kept"}
    assert await output(session, "python -c 'import sys; print(sys.prefix)'") == str(tmp_path / "venv")
    assert await output(session, 'touch "$XDG_CACHE_HOME/kept"; echo $MY_SETTING') == "kept"
    assert len(list(data_dir().rglob("kept"))) == 1 and not list(user.iterdir())


@LINUX
@OS
async def test_a_command_that_starts_too_many_processes_ends_alone(session, monkeypatch):
    monkeypatch.setattr(bubblewrap, "MOST_PROCESSES", 60)
    neighbour = await begin(session, "mkfifo pipe; ulimit -Hu; read <pipe")
    assert (await run(session, "for i in $(seq 100); do sleep 600 & done; wait")).ending == "processes"
    await output(session, "echo >pipe")
    assert ((await neighbour).succeeded, (await neighbour).output) == (True, "60\n")


@OS
async def test_npm_keeps_its_mirror_but_not_its_token(session, user):
    (user / ".npmrc").write_text(
        "registry = https://mirror.example/\r\n//mirror.example/:_authToken=x\r\n", "utf-8-sig"
    )
    seen = await run(session, 'cat "${NPM_CONFIG_USERCONFIG:-$HOME/.npmrc}"')
    assert seen.output == "registry = https://mirror.example/\n"


@OS
async def test_a_long_lived_child_can_read_but_not_write(session, workspace):
    (workspace / "file").write_text("text")
    argv, env = await session.sandbox.confine(["sh", "-c", f"cat - {workspace}/file; touch {workspace}/new"])
    done = subprocess.run(argv, env=env, input="in ", capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("in text", 1) and not (workspace / "new").exists()
