"""The installed command in tmux, on the real service."""

import os
import shutil
import signal
import sys
import tempfile

import psutil
import pytest

from tests.cli.tui.terminal import Terminal
from tests.support.driver import EXECUTABLE, KEY
from tests.support.waiting import wait_for
from vamp.scripted import call

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


@pytest.fixture
def terminal_for():
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        opened = []
        yield lambda vamp: opened.append(Terminal(vamp, f"{folder}/tmux")) or opened[0]
        opened[0].tmux("kill-server")


@pytest.fixture
def terminal(terminal_for, vamp):
    return terminal_for(vamp)


def test_a_task_an_approval_and_a_fork(terminal, model, workspace):
    model.play(call("write_file", path="note.txt", content="hello\n"), "Wrote it. \x1b]2;taken\x07", "Second answer.")
    terminal.start("--ask", "write a note")
    terminal.sees("▸ y  Yes")
    assert "+hello" in terminal.text and not (workspace / "note.txt").exists()
    terminal.type("y")
    terminal.sees("Wrote it.")
    assert (workspace / "note.txt").read_text() == "hello\n" and terminal.state("pane_title") != ["taken"]
    terminal.type("and then\r")
    terminal.until(lambda text: "Second answer." in text and "Esc stops" not in text, "the turn's end")
    terminal.type("/fork\r")
    terminal.sees("Fork before which message?")
    terminal.press("Down", "Enter")
    terminal.sees("Put the files back")
    terminal.press("Enter")
    terminal.until(lambda text: "Now on branch 2." in text and "❯ and then" in text, "the fork")
    assert "Second answer." not in terminal.text
    terminal.type(" again\r")
    terminal.sees("Second answer.")
    assert "and then again" in str(model.requests[-1].body["messages"])
    terminal.type("/exit\r")
    terminal.ends(0)


def test_pastes_and_input_methods_make_one_draft(terminal, model):
    terminal.start(size=(30, 24))
    terminal.sees("❯")
    terminal.paste(b"one\n\x1b[31mtwo\x1b[0m\nthree caf\xe9\n")
    terminal.type("你好\u3000世界，再见")
    terminal.press("M-Enter")
    terminal.type("end")
    terminal.sees("end")
    assert not model.requests
    terminal.press("Enter")
    sent = wait_for(lambda: model.requests)[0].body["messages"]
    assert "one\ntwo\nthree caf\ufffd\n你好\u3000世界，再见\nend" in [each["content"] for each in sent]


def test_a_job_shows_until_it_ends_and_escape_stops_a_command(terminal, model, workspace):
    job = call("execute_command", command="until [ -e over ]; do sleep 0.05; done", background=True)
    model.play(job, call("execute_command", command="echo $((6 * 7))th; sleep 600"))
    terminal.start("--yes", "go")
    terminal.until(lambda text: "│ 42th" in text and "1 job" in text, "live output and the job")
    (workspace / "over").touch()
    terminal.until(lambda text: "1 job" not in text, "the job's end")
    terminal.press("Escape")
    terminal.until(lambda text: "Stopped" in text and "Stopping" not in text and "Esc stops" not in text, "the stop")
    terminal.press("C-c")
    terminal.ends(0)


def test_it_outlasts_the_service(terminal_for, own_vamp, model):
    model.play("First answer.", "Second answer.")
    (terminal := terminal_for(own_vamp)).start("hello")
    terminal.until(lambda text: "First answer." in text and "Esc stops" not in text, "the turn's end")
    terminal.type("my draft")
    os.kill(own_vamp.service["pids"]["worker"], signal.SIGKILL)
    terminal.sees("reconnecting")
    terminal.until(lambda text: "reconnecting" not in text and "❯ my draft" in text, "the reconnection")
    own_vamp("service", "stop")
    terminal.sees("The service was stopped")
    terminal.press("Enter")
    terminal.sees("Second answer.")


def client_of(terminal):
    terminal.sees("sandbox")
    return psutil.Process(int(terminal.state("pane_pid")[0])).children()[0]


def test_a_signal_restores_the_terminal(terminal):
    terminal.start()
    client_of(terminal).terminate()
    terminal.ends(143)


def test_a_closed_terminal_ends_the_client(terminal):
    terminal.start()
    client = client_of(terminal)
    terminal.tmux("kill-server")
    wait_for(lambda: not client.is_running() or client.status() == psutil.STATUS_ZOMBIE, "the client's end")


def test_a_crash_restores_the_terminal_and_shows_no_key(terminal, vamp):
    broken = "import os; from vamp.cli import main; from vamp.cli.tui import keys; "
    broken += "keys.press = lambda *_, key=os.environ['SCRIPTED_KEY']: 1 / 0; main.main()"
    terminal.start("-c", broken, program=sys.executable)
    terminal.sees("❯")
    terminal.type("x")
    terminal.ends(1)
    log = (vamp.home.logs / "ui.log").read_text()
    assert "no work is lost" in terminal.text and "ZeroDivisionError" in log and KEY not in terminal.text + log


def test_it_suspends_and_resumes(terminal):
    terminal.start("--norc", "-i", program="bash")
    terminal.type(f"{EXECUTABLE}\r")
    terminal.sees("sandbox")
    terminal.type("draft")
    terminal.press("C-z")
    terminal.sees("Stopped")
    assert terminal.state("alternate_on", "mouse_any_flag") == ["0", "0"]
    terminal.type("fg\r")
    terminal.sees("❯ draft")
    terminal.type(" goes on")
    terminal.sees("❯ draft goes on")
