"""The user's tools are there, and the user's life is not."""

import dataclasses
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from tests.activities.gate.files import put
from tests.activities.sandbox.support import CONFINED, GIT, OS, configure, host, output, run
from tests.support.calls import use
from vamp.activities.base.results import ToolError
from vamp.activities.sandbox.commands import Command
from vamp.activities.sandbox.tool_settings import without_credentials
from vamp.activities.tools.builtin.execute_command import TOOL as EXECUTE
from vamp.activities.tools.builtin.read_file import TOOL as READ
from vamp.activities.tools.builtin.ripgrep_search import TOOL as SEARCH

LINUX = pytest.mark.skipif(sys.platform != "linux", reason="needs mounts")


@pytest.fixture
def machine(session, backend):
    """Outside /tmp, which the sandbox replaces whole. The project is `home/code/app`."""
    top = Path(tempfile.mkdtemp(dir=Path.home(), prefix=".vamp-test-")).resolve()
    (top / "home/code/app").mkdir(parents=True)
    session.env = {name: value for name, value in session.env.items() if not name.startswith(("XDG_CA", "XDG_CO"))}
    session.env["HOME"], session.options.cwd = str(top / "home"), str(top / "home/code/app")
    yield top
    shutil.rmtree(top)


@pytest.fixture
def home(machine):
    return machine / "home"


@pytest.fixture
def layered(session, backend):
    if not session.host.sandboxes.chooser.backends["os"].layered:
        pytest.skip("needs overlays")


async def in_turn(session, turn, script):
    sandbox = dataclasses.replace(session.sandbox, turn=turn)
    return (await sandbox.run(session.operation(f"{turn} {script}"), Command(script))).output.strip()


@CONFINED
async def test_the_home_folder_and_other_projects_are_not_there(session, machine, home):
    names = ".zshrc Documents/x .config/app/x .cache/app/x .local/share/x .cargo/credentials.toml .npm/_logs/x"
    names += " .rye/credentials"
    put(home / "miniconda3/.condarc", "channels:\n  - https://me:private@r/x")
    files = [*(home / name for name in names.split()), home / "code/other/.env", machine / "elsewhere/x"]
    for file in files:
        put(file, "private")
    put(home / ".cargo/registry/crate", "")
    put(home / ".local/bin/tool", "")
    (home / ".local/lib").mkdir()
    session.env["PATH"] += f":{home}/.local/bin:{home}:{home}/code"
    assert "private" not in (await run(session, f"cat {' '.join(map(str, files))}; grep -rh . {machine} ~")).output


@OS
async def test_a_projects_neighbours_are_hidden_even_among_what_is_shown(session, machine, monkeypatch):
    from vamp.activities.sandbox import view

    monkeypatch.setattr(view, "SYSTEM", (*view.SYSTEM, machine / "opt"))
    for name in ("tool/x", "sites/mine/x", "sites/other/x"):
        put(machine / "opt" / name, name)
    session.options.cwd = str(machine / "opt/sites/mine")
    assert (await run(session, f"grep -rhs . {machine}/opt | sort")).output.split() == ["sites/mine/x", "tool/x"]
    assert not (await run(session, "touch ../new")).succeeded


@OS
async def test_a_package_sees_its_repository_but_not_one_of_dotfiles(session, home):
    host(home, "git init -q && git init -q code/app && mkdir code/app/part code/plain && echo top >code/app/top")
    session.options.cwd = str(home / "code/app/part")
    assert await output(session, "cat ../top && ! touch ../top 2>/dev/null") == "top"
    session.options.cwd = str(home / "code/plain")
    assert not (await run(session, "cat ~/.git/HEAD || cat ../app/top")).succeeded


@LINUX
@OS
async def test_caches_are_copy_on_write_and_follow_the_users_changes(session, home, layered):
    put(home / ".cargo/registry/old", "user's")
    put(home / ".cargo/registry/gone", "")
    script = "cd ~/.cargo/registry; cat old; echo mine >old; echo new >new; rm gone; touch ~/.own; cat later 2>&-"
    assert await in_turn(session, "one", script) == "user's"
    assert sorted(file.name for file in home.rglob("*") if file.is_file()) == ["gone", "old"]
    assert (home / ".cargo/registry/old").read_text() == "user's"
    put(home / ".cargo/registry/later", "later")
    seen = await in_turn(session, "two", "cd ~/.cargo/registry; ls ~/.own >/dev/null && cat *")
    assert seen.split() == ["laternew", "mine"]
    (home / "code/other").mkdir()
    session.options.cwd = str(home / "code/other")
    assert await output(session, "cat ~/.cargo/registry/old") == "user's"


@LINUX
@OS
async def test_a_new_turn_keeps_what_a_command_left_running(session, home):
    pid = await in_turn(session, "one", "sleep 600 >&- 2>&- & echo $!")
    assert await in_turn(session, "two", f"cat /proc/{pid}/comm") == "sleep"


@LINUX
@OS
async def test_without_overlays_installs_are_read_only_and_caches_are_the_projects(session, home):
    session.host.sandboxes.chooser.backends["os"].layered = False
    put(home / ".pyenv/version", "3.14")
    put(home / ".cache/uv/old", "")
    script = "cat ~/.pyenv/version; ! touch ~/.pyenv/x 2>&- && touch ~/.cache/uv/new && ls ~/.cache/uv"
    assert await output(session, script) == "3.14new"
    assert [file.name for file in (home / ".cache/uv").iterdir()] == ["old"]


@OS
async def test_tools_are_found_through_path_and_links_but_not_through_a_commands(session, machine, home):
    put(home / "sdk/1.0/bin/tool", '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../lib/data"', executable=True)
    put(home / "sdk/1.0/lib/data", "data")
    put(home / "Documents/bin/python", "private", executable=True)
    put(machine / "disk/cache/pre-commit/db", "hooks")
    host(home, f"mkdir bin; ln -s 1.0 sdk/now; ln -s ../sdk/now/bin/tool bin; ln -s {machine}/disk/cache .cache")
    host(home / "code/app", "ln -s ../../Documents .venv; ln -s ../../Documents/bin bin")
    session.env["PATH"] += f":{home}/bin:{home}/code/app/bin"
    assert await output(session, "tool; cat ~/.cache/pre-commit/db; ! cat bin/python 2>&-") == "datahooks"


@LINUX
@OS
async def test_pnpm_is_led_to_its_store_unless_the_user_names_one(session, home):
    put(home / ".config/pnpm/rc", "store-dir=~/store")
    seen = await output(session, "cd ~/.config/pnpm; cat config.yaml rc")
    assert seen.replace(session.env["XDG_DATA_HOME"], "data") == "storeDir: data/pnpm/store\nstore-dir=~/store"


@OS
async def test_a_version_manager_is_known_by_its_shims(session, machine):
    put(machine / "env/shims/tool", f"#!/bin/sh\ncat {machine}/env/versions/1/data", executable=True)
    put(machine / "env/versions/1/data", "data")
    session.env["PATH"] += f":{machine}/env/shims"
    assert await output(session, "tool") == "data"


@LINUX
@OS
async def test_a_command_cannot_redirect_a_later_mount(session, machine, home):
    (machine / "target").mkdir()
    await output(session, f"ln -s {machine}/target ~/.cargo")
    put(home / ".cargo/registry/crate", "crate")
    assert await in_turn(session, "next", "cat ~/.cargo/registry/crate; mv ~/.cargo ~/x 2>&- && echo moved") == "crate"
    assert not list((machine / "target").iterdir())


@CONFINED
async def test_the_user_can_show_more_and_share_more(session, machine, home):
    for name in ("data/set", "data/.ssh/id", ".aws/credentials"):
        put(home / name, name)
    session.env["GNUPGHOME"] = str(home / "data/.ssh")
    host(home / "code/app", f"ln -s {machine} planted")
    configure(session, read=["~/data", "~/.aws"], write=["../state", "planted"])
    seen = await run(session, f"cd {home}; cat data/set data/.ssh/id .aws/* 2>&-; touch data/x code/state/x ../x 2>&-")
    assert seen.output == "data/set"
    assert [file.parent.name for file in machine.rglob("x")] == ["state"]


@OS
async def test_git_has_the_users_identity_without_the_users_tokens(session, home):
    put(home / "dotfiles/git", '[include]\npath = ~/.gitconfig.local\n[http]\nextraHeader = "AUTHORIZATION: basic x"')
    put(home / ".gitconfig.local", "[user]\nname = Me\nemail = me@example.com\n[github]\ntoken = x")
    (home / ".gitconfig").symlink_to("dotfiles/git")
    listed = await output(session, "git config --global --includes --name-only --list")
    assert listed.split() == ["include.path", *(["user.name", "user.email"] if sys.platform == "linux" else [])]


@OS
async def test_git_data_that_is_kept_apart_works(session, machine, home):
    host(home / "code/app", f"git init -q --separate-git-dir {machine}/data")
    await output(session, f"{GIT} commit -q --allow-empty -m one && ! touch {machine}/data/hooks/x")


@pytest.mark.parametrize(
    ("name", "text", "kept"),
    [
        (".npmrc", "@a:registry=https://r/\n//r/:_authToken=S3\n//r/:_password=S3\n; S3", "@a:registry=https://r/"),
        ("pip.conf", "[global]\nindex-url = https://me:S3@@r/simple", "[global]\nindex-url = https://r/simple"),
        (".yarnrc.yml", "npmAuthToken: >\n  S3\nnodeLinker: pnp", "nodeLinker: pnp"),
        (".yarnrc", '"//r/:_authToken" "S3"\nregistry "https://r"', 'registry "https://r"'),
        ("config.toml", '[registry]\ntoken = """\nS3\n"""\ndefault = "r"', '[registry]\ndefault = "r"'),
        (
            "config",
            '[url "https://x:S3@h/"]\n\tinsteadOf = ssh://git@h/',
            '[url "https://h/"]\n\tinsteadOf = ssh://git@h/',
        ),
        (".condarc", "channels:\n  - https://c/t/S3-0123456789abcdef/x", "channels:\n  - https://c/x"),
        ("gradle.properties", "ossrhPassword=S3\nsigning.keyId=S3\norg.gradle.caching=true", "org.gradle.caching=true"),
        ("settings.xml", "<settings><servers><server>S3</server></servers></settings>", ""),
        ("settings.xml", '<s xmlns="x"><!--S3--><a><db.password>S3</db.password></a></s>', "<s><a /></s>"),
        (".condarc", "proxy_servers:\n  https: http://p\nGOPROXY=https://r", "GOPROXY=https://r"),
        ("settings.xml", "<broken>S3", ""),
    ],
)
def test_settings_lose_their_credentials(tmp_path, name, text, kept):
    put(tmp_path / name, text)
    assert without_credentials(tmp_path / name).strip() == kept


@OS
async def test_settings_inside_a_folder_that_shows_lose_them_too(session, home):
    put(home / "envs/a/pip.conf", "[global]\nindex-url = https://me:hunter2@r.test/simple\n")
    session.env["VIRTUAL_ENV"] = str(home / "envs/a")
    shown = await output(session, "cat $VIRTUAL_ENV/pip.conf")
    assert "https://r.test/simple" in shown and "me:" not in shown


@OS
async def test_harmless_variables_pass_and_the_rest_are_named(session, backend):
    harmless = {"ENV": "dev", "MAX_TOKENS": "4096", "AUTH_MODE": "oidc", "DOCKER_IMAGE": "app", "USE_AUTH": "true"}
    harmless |= {"DATABASE_URL": "postgres://me:pw@localhost:5432/app", "MY_TOKEN": "granted"}
    secret = {"DB_PASSWORD": "1234", "REMOTE_URL": "redis://:pw@localhost.example.com", "KEY_NAME": "a1" * 12}
    session.env |= harmless | secret | {"PIP_INDEX_URL": "https://me:pw@r/simple"}
    configure(session, env=["MY_*"])
    seen = dict(line.partition("=")[::2] for line in (await output(session, "env")).splitlines())
    assert harmless.items() <= seen.items() and seen["PIP_INDEX_URL"] == "https://r/simple"
    assert not secret.keys() & seen.keys() and secret.keys() <= set(seen["VAMP_WITHHELD"].split())


@CONFINED
async def test_the_result_says_what_was_kept_back_whatever_the_status(session, home):
    for name in ("Documents/x", "code/other/x", ".aws/credentials"):
        put(home / name, "private")
    session.env["STRIPE_SECRET"] = "x"
    for command, advice in {
        "cat ~/Documents/x 2>/dev/null | tail": f"{home}/Documents/x, and nothing",
        "cat ../other/x; true": "sandbox.read",
        "echo 'export A=1' >> $HOME/.zshrc": "nothing written there reaches them",
        "cat ~/.aws/credentials | wc": "unsandboxed=true",
        "sh -uc 'echo $STRIPE_SECRET' | tail": "withholds STRIPE_SECRET",
        "git init -q; :": "",
        "touch .git/hooks/x 2>&1 | tail": "sandbox.write",
    }.items():
        assert advice in (await use(session, EXECUTE, command=command)).content, command
    assert (await use(session, EXECUTE, command="ls /usr/bin/env /tmp >/dev/null; echo a/../b")).content == "a/../b"


@OS
async def test_file_tools_see_what_commands_see(session, home):
    put(home / ".pyenv/lib/os.py", "library")
    put(home / ".config/pip/pip.conf", "index-url = https://me:pw@r/")
    put(home / "Documents/x", "private")
    temp = await output(session, 'echo noted >"$TMPDIR/a.log"; ln -s ~/Documents/x "$TMPDIR/link"; echo $TMPDIR')
    for path, text in {
        f"{temp}/a.log": "noted",
        "$TMPDIR/a.log": "noted",
        "~/.pyenv/lib/os.py": "library",
        "~/.config/pip/pip.conf": "index-url = https://r/",
    }.items():
        assert (await use(session, READ, path=path)).content == f"1\t{text}"
    assert "library" in (await use(session, SEARCH, query="libr", path="~/.pyenv")).content
    for path in ("~/Documents/x", f"{temp}/link", "~/.pyenv/../Documents/x", "~", "/proc/self/environ", "/"):
        with pytest.raises(ToolError, match=r"sandbox\.read"):
            session.workspace.readable(path)
    with pytest.raises(ToolError, match="outside the workspace"):
        session.workspace.writable("~/.pyenv/lib/os.py")


@LINUX
@OS
async def test_file_tools_see_what_a_command_installed(session, home, layered):
    put(home / ".pyenv/lib/os.py", "library")
    await output(session, "echo new | tee ~/.pyenv/lib/os.py ~/.note; ln -s /etc/passwd ~/.pyenv/link")
    for path in ("~/.pyenv/lib/os.py", "~/.note"):
        assert (await use(session, READ, path=path)).content == "1\tnew"
    assert not session.workspace.readable("~/.pyenv/link").exists()


@OS
async def test_an_open_home_folder_shows_no_tokens_to_commands_or_searches(session, home):
    put(home / "Documents/x", "notes")
    put(home / ".config/pip/pip.conf", "password = private")
    put(home / ".config/uv/uv.toml", 'index-url = "https://me:private@r/"')
    configure(session, read=["~"])
    assert await output(session, "cat ~/Documents/x; touch $XDG_CACHE_HOME/x 2>&-; ! grep -rs private ~") == "notes"
    assert (await use(session, READ, path="~/Documents/x")).content == "1\tnotes"
    with pytest.raises(ToolError, match="hidden in whole or part"):
        session.workspace.readable("~/.config")


@OS
async def test_no_variable_opens_a_credential_store(session, home):
    put(home / ".ssh/keys/id", "private")
    session.env |= {"JAVA_HOME": str(home / ".ssh/keys"), "SSL_CERT_FILE": str(home / ".ssh/keys/id")}
    assert not (await run(session, "cat ~/.ssh/keys/id")).succeeded
