import io
import sys

import pytest

from tests.activities.gate.files import put
from tests.support.driver import data_of, run
from vamp.cli.home_folder import with_consent
from vamp.client import Client
from vamp.protocol.errors import UsageError, VampError


def test_a_start_at_home_takes_the_flag_and_private_files_stay_hidden(vamp, model, workspace, monkeypatch):
    vamp("service", "start")
    vamp.env["HOME"] = str(workspace)
    for name in ("notes", ".psql_history", ".m2/settings.xml", ".config/BraveSoftware/Default/Cookies"):
        put(workspace / name, f"in {name}")
    for folder in (workspace, workspace.parent, "/"):
        assert "--allow-home" in vamp("run", "go", "--yes", cwd=folder, status=2).stderr
    for name in ("HOME", "VAMP_HOME", "SCRIPTED_KEY"):
        monkeypatch.setenv(name, vamp.env[name])
    with Client() as client, pytest.raises(VampError, match="--allow-home"):
        client.start("go", cwd=workspace)
    model.play(run("grep -rhs '^in ' ."), "Done.")
    assert data_of(vamp.turn("go", "--allow-home"), "tool_result")[0]["content"] == "in notes"


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_person_is_asked_and_no_is_the_default(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "stdin", Terminal("\ny\n"))
    monkeypatch.setattr(sys, "stderr", Terminal())
    assert with_consent({}, str(tmp_path / "project")) == {}
    with pytest.raises(UsageError):
        with_consent({}, str(tmp_path))
    assert with_consent({}, str(tmp_path)) == {"allow_home": True}
