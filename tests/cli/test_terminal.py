"""Plain mode and `vamp run`, on a terminal."""

import threading

from tests.cli.test_run import REMOVE, held
from tests.support.driver import data_of
from tests.support.waiting import PATIENCE, wait_for
from vamp.records.sessions import list_sessions
from vamp.scripted import Reply


def session_of(vamp):
    return wait_for(lambda: [row["id"] for row in list_sessions(vamp.home) if row["cwd"] == str(vamp.cwd)])[0]


def messages(vamp):
    return [each["content"] for each in data_of(vamp.events(session_of(vamp)), "user_message")]


def hold_the_removal(model):
    """The call that needs approval arrives once the event is set."""
    typed = threading.Event()
    model.script = lambda request: Reply("Left it.") if request.step else typed.wait(PATIENCE) and REMOVE
    return typed


def test_a_reply_streams_and_typing_steers(vamp, model, terminal):
    model.play(held(release := threading.Event(), "\x1b]52;c;AAAA\x07完成"), "Steered.")
    pane = terminal("--plain", columns=30)
    pane.expect("❯")
    pane.type("\x1b[200~line one\nline two\x1b[201~ 你好\r")
    pane.expect("Thinking.")
    pane.type("also this\r")
    pane.expect("queued: also this")
    release.set()
    pane.expect("2 steps")
    pane.type("\x04")
    assert pane.wait() == 0
    assert messages(vamp) == ["line one\nline two 你好", "also this"]
    assert "完成" in pane.text and b"\x1b]" not in pane.raw


def test_a_draft_does_not_answer_an_approval_and_is_kept(vamp, model, terminal):
    typed = hold_the_removal(model)
    pane = terminal("--plain", "clean up")
    pane.expect("Working")
    pane.type("yes")
    pane.expect("yes")
    typed.set()
    pane.expect("Allow?")
    pane.type("\rn not now\r")
    pane.expect("2 steps")
    pane.type("terday\r")
    vamp.wait_for(session_of(vamp), "turn_end", 2)
    [response] = data_of(vamp.events(session_of(vamp)), "interrupt_response")
    assert (response["approved"], response["reason"]) == (False, "not now")
    assert messages(vamp) == ["clean up", "yesterday"]


def test_resuming_lands_on_the_approval_and_moves_on_when_another_shell_answers(vamp, model, terminal):
    model.play(REMOVE, "Removed.")
    vamp.wait_for(session := vamp.detach("clean up"), "interrupt_request")
    pane = terminal("-r", "--plain")
    pane.expect("clean up")
    pane.type("\r")
    pane.expect("Allow?")
    vamp("approve", session)
    pane.expect("2 steps")
    pane.type("\x1b[A again\r")
    assert vamp.wait_for(session, "user_message", 2)["content"] == "clean up again"
    vamp.wait_for(session, "turn_end", 2)


def test_ctrl_c_stops_the_turn_and_then_quits(vamp, model, terminal):
    model.play(held(release := threading.Event()))
    pane = terminal("--plain", "think")
    pane.expect("Thinking.")
    pane.type("\x03")
    pane.expect("Stopped")
    pane.type("\x03")
    assert pane.wait() == 130
    release.set()


def test_fork_offers_the_message_to_edit(vamp, model, terminal):
    pane = terminal("--plain", "first")
    pane.expect("1 step")
    pane.type("/fork\r")
    pane.expect("which message?")
    pane.type("1\r")
    pane.expect("files back")
    pane.type("\r")
    pane.expect("Now on branch 2")
    pane.expect("❯ first")
    pane.type(" again\r")
    vamp.wait_for(session_of(vamp), "turn_end", 2)
    assert [each["preview"] for each in vamp.json("branches", session_of(vamp))] == ["first", "first again"]


def test_run_asks_at_the_terminal_and_ignores_what_was_typed_before(vamp, model, terminal):
    typed = hold_the_removal(model)
    pane = terminal("run", "clean up")
    pane.expect("Working")
    pane.type("y\r")
    pane.expect("y")
    typed.set()
    pane.expect("Allow?")
    pane.type("no thanks\r")
    assert pane.wait() == 0
    assert vamp.wait_for(session_of(vamp), "interrupt_response")["reason"] == "thanks"
    assert "Left it." in pane.text
