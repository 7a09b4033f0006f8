"""GitHub is a loopback server here, and `gh` a script: PATH holds no other."""

import json
import sys

import pytest

from tests.support.driver import KEY
from vamp.scripted import Raw, error
from vamp.settings.home import write_private

TOKEN = "not-a-real-token-0123"


@pytest.fixture
def bug(own_vamp, tmp_path, model):
    (tmp_path / "bin").mkdir()
    own_vamp.env |= {"PATH": str(tmp_path / "bin"), "GITHUB_API_URL": model.url, "GITHUB_TOKEN": TOKEN}
    own_vamp.configure(bug_repository="example/vamp")
    model.script = lambda _: Raw(b'{"html_url": "https://example.invalid/1"}', 201)
    return lambda *args, **options: own_vamp("bug", *args, **options)


def saved(vamp):
    return [file.read_text() for file in vamp.home.root.glob("bugs/*.md")]


def test_what_is_shown_is_filed_and_holds_no_secret(bug, model, own_vamp):
    write_private(own_vamp.home.logs / "ui.log", b'  File "/secret/tui/app.py", line 7, in draw\nKeyError: my words\n')
    secrets = [KEY, TOKEN, "ghp_" + "a" * 36, "me:hunter2"]
    shown = bug(
        "--title", f"It broke {KEY}", "--body", "{} {} {} https://{}@host/".format(*secrets), input="y\n"
    ).stdout
    (request,) = model.requests
    assert (request.path, request.headers["authorization"]) == ("/v1/repos/example/vamp/issues", f"Bearer {TOKEN}")
    assert request.body["title"] == "It broke [hidden]" and request.body["body"] in shown
    assert all(each in shown for each in ("temporalio: ", "tui/app.py, line 7, in draw", "https://example.invalid/1"))
    assert not [each for each in (*secrets, "my words", "/secret", model.url) if each in shown]


@pytest.mark.parametrize("answer", ["", "yesterday\n"])
def test_without_a_yes_it_is_only_saved(bug, model, own_vamp, answer):
    bug("--title", "It broke", input=answer)
    assert not model.requests and saved(own_vamp)[0].startswith("# It broke\n")


def test_gh_gets_the_title_as_text(bug, tmp_path, model):
    (gh := tmp_path / "bin" / "gh").write_text(
        f"#!{sys.executable}\nimport json, sys\njson.dump([*sys.argv[1:], sys.stdin.read()], open('asked', 'w'))"
    )
    gh.chmod(0o755)
    bug("--title", "$(touch x); `y`", "--body", "Steps", "--repo", "other/place", "--yes", cwd=tmp_path)
    *arguments, body = json.loads((tmp_path / "asked").read_text())
    assert arguments[:6] == ["issue", "create", "--repo", "other/place", "--title", "$(touch x); `y`"]
    assert body.startswith("Steps\n") and not model.requests


def test_a_refused_report_is_saved(bug, model, own_vamp):
    model.script = lambda _: error(401, f"Bad credentials {TOKEN}")
    done = bug("--yes", status=1)
    assert "401" in done.stderr and TOKEN not in done.stderr and len(saved(own_vamp)) == 1


def test_a_broken_configuration_can_be_reported(bug, own_vamp):
    own_vamp.home.config.write_text("models: [")
    assert "Configuration: invalid" in bug().stdout and saved(own_vamp)


def test_a_bad_repository_is_refused(bug, model):
    assert "owner/name" in bug("--repo", "a/../../user", "--yes", status=2).stderr and not model.requests
