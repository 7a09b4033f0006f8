"""`vamp use` and `vamp models`, which need no service."""

import pytest

from tests.support.driver import Vamp
from vamp.settings.config import load_config
from vamp.settings.models.default import configured_default, set_default_model

WRITTEN = """\
# My models
models:
  main:
    model: openai/gpt-5  # the usual
    api_base: https://gateway.example/v1
    api_key_env: GATEWAY_KEY
  backup: {model: anthropic/claude-sonnet-4-5}
profiles:
  coder: {model: main}  # for edits
  planner: {model: backup}
"""


@pytest.fixture
def command(tmp_path, workspace, model):
    driver = Vamp(tmp_path / "home", workspace, model)
    driver.home.config.unlink()
    yield driver
    assert not driver.home.run.exists()


def default(home):
    config = load_config(home)
    return config.models[configured_default(config)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_default_changes_and_the_rest_stays(command, encoding):
    command.home.config.write_bytes(WRITTEN.replace("\n", "\r\n").encode(encoding))
    before = load_config(command.home)
    set_default_model(command.home, "groq/x", None)
    after = load_config(command.home)
    assert default(command.home).model == "groq/x"
    assert after.profiles["planner"].model == "backup"
    assert all(after.models[name] == entry for name, entry in before.models.items())
    assert all(words in command.home.config.read_text() for words in ("# My models", "# the usual", "# for edits"))
    set_default_model(command.home, "openai/gpt-5", None)
    assert default(command.home) == before.models["main"]


def test_another_address_does_not_get_the_old_ones_key(command):
    command.home.config.write_text(WRITTEN)
    set_default_model(command.home, "openai/gpt-5", "http://127.0.0.1:1/v1")
    assert (default(command.home).api_base, default(command.home).api_key_env) == ("http://127.0.0.1:1/v1", None)


@pytest.mark.parametrize("text", ["", "{}", "---\n", "# Notes", "models:\n", "models: {}\n", "limits: {max_steps: 3}"])
def test_a_file_without_models_and_behind_a_link(command, tmp_path, text):
    (tmp_path / "dotfiles.yaml").write_text(text)
    command.home.config.symlink_to(tmp_path / "dotfiles.yaml")
    for name in ("openai/4", "groq/4", "ollama/no"):
        set_default_model(command.home, name, None)
        assert default(command.home).model == name
    assert command.home.config.is_symlink()
    assert ("# Notes" in command.home.config.read_text()) == ("#" in text)


def test_use_suggests_near_matches_and_takes_a_local_server(command):
    assert "Did you mean openai/gpt-4o" in command("use", "openai/gtp-4o", status=2).stderr
    assert "newer than the catalogue" in command("use", "claude-sonnet-9").stderr
    command.home.config.unlink()
    assert "--api-base" in command("use", "openai/x", "--api-base", "localhost:80", status=2).stderr
    assert not command.home.config.exists()
    assert "export OPENAI_API_KEY" in command("use", "gpt-4o").stderr
    assert "needs a key" not in command("use", "Qwen/Qwen3", "--api-base", "http://127.0.0.1:1/v1").stderr
    assert default(command.home).model == "openai/Qwen/Qwen3"
    assert command.home.config.stat().st_mode & 0o777 == 0o600


def test_models_lists_the_catalogue_without_importing_litellm(command):
    command.env |= {"OPENAI_API_KEY": "sk-hidden", "PYTHONPROFILEIMPORTTIME": "1"}
    done = command("models", "OpenAI", "GPT-4o")
    row = next(line for line in done.stdout.splitlines() if line.startswith("openai/gpt-4o "))
    assert row.split()[1:] == ["128,000", "2.50", "10.00", "yes", "yes", "no", "set", "(OPENAI_API_KEY)"]
    assert "litellm" not in done.stderr
    assert len(command("models").stdout.splitlines()) > 150
    assert "Did you mean `anthropic`" in command("models", "antropic", status=2).stderr
