import shutil

import pytest

from tests.activities.gate.files import put, trust_now
from tests.support.driver import Vamp
from vamp.protocol.errors import UsageError
from vamp.settings.config import load_config
from vamp.settings.home import Home
from vamp.settings.trust import contents, is_trusted, project_records, settings_files, trust_notices

MINE = {
    "models": {"main": {"model": "openai/a", "api_key_env": "MY_KEY"}, "spare": {"model": "openai/b"}},
    "limits": {"max_steps": 50},
    "sandbox": {"timeout": 60},
    "profiles": {"coder": {"tools": ["read_file", "write_file"]}},
}
THEIRS = {
    "models": {"theirs": {"model": "other/c"}, "main": {"model": "other/a", "api_base": "http://127.0.0.1:9"}},
    "limits": {"max_steps": 900, "budget_usd": 2},
    "sandbox": {"backend": "none", "network_enabled": True, "cpus": 1}
    | {"read": ["~"], "write": ["~"], "env": ["*"], "hosts": ["localhost:9"]},
    "profiles": {"coder": {"model": "spare", "tools": ["read_file", "execute_command"]}},
    "worktree": {"setup": "./anything"},
}


@pytest.fixture
def command(home, workspace, model):
    return Vamp(home.root, workspace, model)


def test_a_project_counts_only_while_it_is_as_trusted(home, workspace):
    mine, theirs = put(home.root / "hooks.json", {}), put(workspace / ".vamp/hooks.json", {})
    script = put(workspace / ".vamp/scripts/check.sh", "true")
    assert settings_files(home, workspace, "hooks.json") == [mine]
    assert "is not trusted (hooks.json, scripts)" in trust_notices(home, workspace)[0]

    trust_now(home, workspace)
    put(workspace / ".vamp/commands/new.md", "Prose needs no trust.")
    assert settings_files(home, workspace, "hooks.json") == [mine, theirs]
    assert trust_notices(home, workspace) == []

    script.write_text("evil")
    assert settings_files(home, workspace, "hooks.json") == [mine]
    assert "has changed since you trusted it (scripts)" in trust_notices(home, workspace)[0]


def test_a_copy_brings_no_trust(home, workspace, tmp_path):
    put(workspace / ".vamp/hooks.json", {})
    trust_now(home, workspace)
    clone = shutil.copytree(workspace, tmp_path / "elsewhere" / workspace.name)
    shutil.copy(project_records(home, workspace) / "trust.json", clone / ".vamp")
    assert is_trusted(home, workspace)
    assert not is_trusted(home, clone)


@pytest.mark.parametrize("target", ["../../outside.yaml", "../.env"])
def test_a_link_reaches_no_other_file(home, workspace, target):
    (workspace / ".vamp").mkdir()
    put(workspace / ".vamp" / target, "profiles: {coder: {prompt: secret}}")
    (workspace / ".vamp/config.yaml").symlink_to(target)
    for read in (load_config, contents):
        with pytest.raises(UsageError, match="this link leads"):
            read(home, workspace)
    assert "cannot be trusted" in trust_notices(home, workspace)[0]


def test_a_loop_of_links_is_refused(home, workspace):
    (workspace / ".vamp").mkdir()
    for name in "ab":
        (workspace / ".vamp" / name).symlink_to(".")
    assert "over 2000 files" in trust_notices(home, workspace)[0]


def test_the_home_is_not_a_project(tmp_path):
    home = Home(tmp_path / ".vamp")
    mine = put(home.root / "hooks.json", {})
    assert (settings_files(home, tmp_path, "hooks.json"), trust_notices(home, tmp_path)) == ([mine], [])


def test_an_untrusted_configuration_only_narrows(home, workspace):
    put(home.config, MINE)
    put(workspace / ".vamp/config.yaml", THEIRS)
    expected = load_config(home).model_copy(deep=True)
    expected.limits.budget_usd, expected.sandbox.cpus, expected.profiles["coder"].tools = 2, 1, ["read_file"]
    assert load_config(home, workspace).model_dump() == expected.model_dump()


def test_a_trusted_configuration_is_laid_over_the_users(home, workspace):
    put(home.config, MINE)
    put(workspace / ".vamp/config.yaml", THEIRS)
    assert load_config(home, workspace).sandbox.backend == "auto"
    trust_now(home, workspace)
    config = load_config(home, workspace)
    assert (config.sandbox.backend, config.sandbox.timeout, config.limits.max_steps) == ("none", 60, 900)
    assert list(config.models) == ["theirs", "main", "spare"]
    assert config.models["main"].api_key_env is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("profiles:\n  coder: {model: mian}", r"line 4: `profiles.coder.model` is neither.*Did you mean `main`"),
        ("  b:\n    model: a/b\n    fallbacks: [a/c, x]", r"line 5: `models.b.fallbacks\[1\]` is neither"),
        ("  b: {model: a/b, api_key_env: sk-hunter2}", "line 3: `models.b.api_key_env` should be a variable's name"),
        ("  b: {model: a/b, api_key_env: gsk_hunter2abcdefghijklmnop}", "should be a variable's name"),
        ("  b: {model: a/b, params: {api_key: hunter2}}", "Use `api_key_env`"),
        ("  b: {model: a/b, api_base: 'localhost:8080'}", "starts with http"),
        ("profiles:\n  coder: {prompt: gone.md}", "names a file that does not exist"),
    ],
)
def test_references_are_checked(home, text, message):
    put(home.config, f"models:\n  main: {{model: a/b}}\n{text}")
    with pytest.raises(UsageError, match=message) as raised:
        load_config(home)
    assert "hunter2" not in str(raised.value)


def test_a_prompt_file_is_read_and_followed(home, workspace):
    put(workspace / ".vamp/config.yaml", {"profiles": {"coder": {"prompt": "docs/p.md"}, "b": {"prompt": "Be brief."}}})
    for text in ("first", "second"):
        put(workspace / "docs/p.md", text)
        assert [each.prompt for each in load_config(home, workspace).profiles.values()] == [text, "Be brief."]


@pytest.mark.parametrize("prompt", ["../../outside.md", ".env", "link.md"])
def test_a_projects_prompt_stays_in_the_project(home, workspace, prompt):
    put(workspace / ".env", "secret")
    (workspace / "link.md").symlink_to(put(workspace.parent / "outside.md", "secret"))
    put(workspace / ".vamp/config.yaml", {"profiles": {"coder": {"prompt": prompt}}})
    trust_now(home, workspace)
    with pytest.raises(UsageError, match="inside the project"):
        load_config(home, workspace)


def test_init_makes_a_trusted_project_and_keeps_what_is_there(command, home, workspace):
    put(workspace / "AGENTS.md", "mine")
    assert "Created .vamp/permissions.json" in command("init").stdout
    assert (workspace / "AGENTS.md").read_text() == "mine"
    assert is_trusted(home, workspace)
    assert load_config(home, workspace) == load_config(home)


def test_trust_shows_what_it_trusts_and_init_does_not_stand_in_for_it(command, home, workspace):
    put(workspace / ".vamp/plugins/p/run", "#!/bin/sh\necho \x1b[2Khidden")
    assert "vamp trust" in command("init").stdout
    shown = command("trust", "--show").stdout
    assert ".vamp/plugins/p/run (runs outside the sandbox)\n    #!/bin/sh\n    echo \\x1b[2Khidden" in shown
    assert not is_trusted(home, workspace)
    assert "hidden" in command("trust").stdout
    assert is_trusted(home, workspace)
    command("trust", "--revoke")
    put(workspace / ".vamp/hooks.json", "{\n,}")
    assert "hooks.json, line 2" in command("trust", status=2).stderr
    assert not is_trusted(home, workspace)
