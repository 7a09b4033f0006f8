import os
import pty
import select
import subprocess

from tests.activities.workspace.support import contents, put
from tests.support.driver import EXECUTABLE, data_of, run
from tests.support.faults import held_command
from tests.support.waiting import PATIENCE
from vamp.scripted import call


def write(path, content):
    return call("write_file", path=path, content=content)


def test_a_file_too_big_for_undo_changes_only_once_the_user_agrees(vamp, model, workspace):
    put(workspace, {"data/big": "precious"})
    os.truncate(big := workspace / "data/big", 200_000_000)
    model.play(
        run("echo > data/big; mv data gone; echo > data/small"), run("echo > data/big", irreversible=True), "Done."
    )
    session = vamp.detach("Go")
    assert "too big for undo" in vamp.wait_for(session, "interrupt_request")["payload"]["why"]
    assert "data/big. If the command is meant to" in data_of(vamp.events(session), "tool_result")[0]["content"]
    assert big.stat().st_size == 200_000_000 and (workspace / "data/small").exists()
    vamp("approve", session)
    vamp.wait_for(session, "turn_end")
    assert big.read_text() == "\n"
    assert "too big for a checkpoint, so left as they are: data/big." in vamp("undo", session).stdout


def test_a_check_cannot_change_a_big_file_either(vamp, model, workspace):
    put(workspace, {"big": "precious"})
    os.truncate(workspace / "big", 200_000_000)
    model.play("Done.")
    vamp.turn("Go", "--until", "echo > big; echo > small")
    assert (workspace / "big").stat().st_size == 200_000_000 and (workspace / "small").exists()


def test_a_save_during_a_command_is_asked_about_and_never_lost(vamp, model, workspace):
    held = held_command(workspace)
    model.play(write("edited", "1"), run(held.script), "Done.")
    session = vamp.detach("First")
    held.wait_until_running()
    put(workspace, {"saved": "mine"})
    held.release()
    vamp.wait_for(session, "turn_end")
    files = contents(workspace)
    for answer, status, left in [("n", 1, files), ("y", 0, {})]:
        ours, theirs = pty.openpty()
        os.write(ours, f"{answer}\n".encode())
        ends = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.DEVNULL}
        done = subprocess.run([EXECUTABLE, "undo", session], env=vamp.env, timeout=PATIENCE, **ends)
        screen = b""
        while b"Take them back too?" not in screen:
            assert select.select([ours], [], [], PATIENCE)[0], screen
            screen += os.read(ours, 4096)
        os.close(ours), os.close(theirs)
        assert b"saved" in screen and b"edited" not in screen
        assert (done.returncode, contents(workspace)) == (status, left)
    model.play("Next.")
    vamp.turn("Second", "--resume", session)
    assert "2  First  (undone)" in vamp("branches", session).stdout
    vamp("branches", session, "--switch", 2, "--files")
    assert contents(workspace) == files
    rows = vamp.json("branches", session)
    assert [(row["preview"], row["current"], row["undone"]) for row in rows] == [
        ("Second", False, False),
        ("First", True, False),
    ]


def test_rewind(vamp, model, workspace):
    model.play(*(reply for name in "abc" for reply in (write(name, "1"), "Done.")))
    session = vamp.turn("a")[0]["sessionId"]
    for name in "bc":
        vamp.turn(name, "--resume", session)
    assert "no message 4" in vamp("rewind", session, "--to", 4, status=2).stderr
    assert "Removed b, c." in vamp("rewind", session, "--to", 2).stdout
    assert [row["preview"] for row in vamp.json("branches", session)] == ["a", "c"]
    vamp("redo", session)
    vamp("rewind", session, "--to", 1, "--keep", "b")
    assert contents(workspace) == {"b": "1"}
    vamp("redo", session)
    assert "Its message was: c" in vamp("--resume", session, "--plain", input="/rewind 3\n").stdout
    assert sorted(contents(workspace)) == ["a", "b"]


def test_what_a_hook_does_after_an_edit_is_undone_with_it(vamp, model, workspace):
    (vamp.home.root / "hooks.json").write_text('{"hooks": [{"event": "on_write", "command": "echo 2 | tee a > b"}]}')
    try:
        model.play(write("a", "1"), "Done.")
        session = vamp.turn("Go")[0]["sessionId"]
    finally:
        (vamp.home.root / "hooks.json").unlink()
    assert contents(workspace) == {"a": "2\n", "b": "2\n"}
    vamp("undo", session)
    assert contents(workspace) == {}
