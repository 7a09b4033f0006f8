"""Slash commands, typed into `vamp` through a pipe, and the commands that match them."""

import json
import subprocess

import pytest
from PIL import Image

from tests.cli.test_terminal import messages, session_of
from tests.support.driver import data_of, model_entry
from vamp.cli.slash.completion import suggest
from vamp.client import Client
from vamp.scripted import Reply, call
from vamp.settings.programs.install import ensure_program


def said(request):
    return json.dumps(request.body["messages"])


def test_commands_that_only_look_start_no_session(vamp):
    done = vamp(input="/help\n/session\n/cost\n/tools\n/config\n/diff\n/mode\n/memory\n/quit\nnever sent\n")
    shown = ("/compact", str(vamp.cwd), "$0.00", "execute_command", "api_base", "changed no file", "Mode: plan")
    assert [part for part in shown if part not in done.stdout] == []
    assert vamp.json("sessions", "--project", ".") == []


def test_a_mistyped_command_is_named_and_never_sent(vamp, model):
    done = vamp(input="/usr/bin/env fails\n/frok\n/fork 7\n/fork x\n/image none.png\n/mode fast\n", status=2)
    causes = ("Did you mean /fork?", "no message 7", "The form is", "There is no file", "no mode 'fast'")
    assert [cause for cause in causes if cause not in done.stderr] == []
    assert messages(vamp) == ["/usr/bin/env fails"]


def test_settings_and_attachments_reach_the_next_request(vamp, model):
    seeing = model_entry(model) | {"model": "openai/seeing", "capabilities": {"supports_vision": True}}
    vamp.configure(models={"main": model_entry(model), "seeing": seeing})
    Image.new("RGB", (4, 4)).save(vamp.cwd / "my shot.png")
    (vamp.cwd / ".vamp/commands").mkdir(parents=True)
    (vamp.cwd / ".vamp/commands/explain.md").write_text("Explain $ARGUMENTS in full.")
    done = vamp(input="hello\n/model seeing\n!echo $((6 * 7))\n/image 'my shot.png'\n/explain the parser\n")
    last = model.requests[-1]
    assert "42" in done.stdout and last.body["model"] == "seeing"
    assert all(part in said(last) for part in ("42", "Explain the parser in full.", "data:image/"))


def test_plan_mode_is_not_entered_again_after_it_ends(vamp):
    vamp("--plan", input="one\n/mode normal\ntwo\n")
    assert [each["mode"] for each in data_of(vamp.events(session_of(vamp)), "user_message")] == ["plan", "normal"]


def test_fork_switch_compact_and_clear(vamp, model):
    model.script = lambda request: Reply("A reply. " * 100 if request.body.get("tools") else "A summary.")
    done = vamp(input="one\ntwo\n/fork\n2\nother\n/branches 1\nthree\n/compact 1 keep the names\n/clear\nfresh\n")
    _, _, other, three, summary, fresh = map(said, model.requests)
    assert '"two"' not in other and '"two"' in three and '"other"' not in three
    assert "keep the names" in summary and "Compacted the conversation from" in done.stdout
    assert '"one"' not in fresh and len(vamp.json("sessions", "--project", ".")) == 2


def test_the_tree_and_the_files_move_from_a_shell(vamp, model):
    (file := vamp.cwd / "notes.txt").write_bytes(b"old\n")
    model.play(call("execute_command", command=r"printf 'new\n' > notes.txt"), "Done.")
    session = vamp.turn("edit", "--yes")[0]["sessionId"]
    patch = vamp.popen("diff", session).stdout.buffer.read()
    vamp("undo", session)
    assert file.read_bytes() == b"old\n"
    subprocess.run(["git", "apply", "--check"], input=patch, cwd=vamp.cwd, check=True)
    vamp("redo", session)
    assert file.read_bytes() == b"new\n"
    assert "branch 2" in vamp("fork", session, "--at", 1, "--files").stdout
    assert file.read_bytes() == b"old\n"
    assert vamp("branches", session, "--switch", 1, "--files").stdout == "Now on branch 1.\n"
    assert vamp("branches", session).stdout.startswith("* 1  edit")
    assert file.read_bytes() == b"new\n"
    vamp("delete", session)
    vamp("show", session, status=2)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("/co", ["/compact", "/config", "/cost"]),
        ("/mode p", ["plan"]),
        ("look at @s", ["src/", "src/main.py"]),
        ("@MAIN", ["src/main.py"]),
        ("@smpy", ["src/main.py"]),
        ("/image pic", ['"pic 1.png"']),
        ("@src/", ["src/main.py", "src/old-main.log"]),
        ("@missing/", []),
        ("mail me@s", []),
    ],
)
async def test_completion(session, workspace, monkeypatch, typed, offered):
    await ensure_program("rg", "ripgrep")
    (workspace / "src").mkdir()
    (workspace / "src/main.py").touch()
    (workspace / "src/\x1b[2J").touch()
    (workspace / "src/old-main.log").touch()
    (workspace / "pic 1.png").touch()
    (workspace / ".gitignore").write_text("*.log\n*.png\n")
    monkeypatch.chdir(workspace)
    assert [each.text for each in suggest(Client(session.home).new(), typed)] == offered


def test_the_effort_is_set_by_a_flag_or_a_command(vamp, model):
    done = vamp("--effort", "low", input="one\n/effort lots\n/effort HIGH\ntwo\n/effort default\nthree\n")
    assert "There is no effort 'lots'" in done.stdout + done.stderr
    assert [request.body.get("reasoning_effort") for request in model.requests] == ["low", "high", None]
