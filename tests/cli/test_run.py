"""`vamp run` and the commands that join a turn from another shell."""

import json
import signal
import subprocess
import threading
from itertools import takewhile

from tests.support.driver import EXECUTABLE, data_of, model_entry
from tests.support.waiting import PATIENCE, wait_for
from vamp.scripted import Reply, call, error

REMOVE = call("execute_command", command="rm -rf build")


def held(release, text="Done."):
    """A reply that waits for `release`."""

    def pieces():
        yield "Thinking.\n"
        release.wait(PATIENCE)
        yield text

    return Reply(pieces())


def test_the_answer_goes_to_stdout_and_all_else_to_stderr(vamp, model):
    usage = {"prompt_tokens": 900, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 600}}
    looking = Reply("Let me look.", calls=[("execute_command", {"command": r"printf '\033[31mseen\033[0m'"})])
    model.play(looking, Reply("It is **fine**.\x1b]0;title\x07", usage=usage))
    done = vamp("run", "review this", input="\ufeffline one\r\nline two\r\n")
    assert done.stdout == "It is **fine**.\n"
    assert all(part in done.stderr for part in ("Let me look.", "✓ execute_command", "  seen", "2 steps", "600 cached"))
    assert "\x1b" not in done.stderr
    assert "review this\n\nline one\nline two" in json.dumps(model.requests[0].body).replace("\\n", "\n")


def test_one_pipe_for_both_streams_gets_each_line_as_it_comes_and_once(vamp, model):
    model.play(Reply("Let me look.", calls=[("list_dir", {})]), held(release := threading.Event()))
    merged = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([EXECUTABLE, "run", "think"], cwd=vamp.cwd, env=vamp.env, text=True, **merged) as process:
        early = list(takewhile(lambda line: line != "Thinking.\n", process.stdout))
        assert vamp.json("sessions", "--project", vamp.cwd)[0]["status"] == "running"
        release.set()
        late = process.stdout.readlines()
    assert early[-2] == "Let me look.\n" and early[-1].startswith("✓ list_dir")
    assert late[0] == "Done.\n" and len(late) == 2 and "2 steps" in late[1]


def test_the_request_leaves_before_anything_slow_is_loaded(vamp, model):
    vamp.configure(models={"main": model_entry(model, price={"input": 1, "output": 1})})
    vamp("service", "start")
    vamp.env["PYTHONPROFILEIMPORTTIME"] = "1"
    limits = ("--max-steps", 5, "--budget", 1.5, "--sandbox", "auto")
    paths = ("--config", vamp.home.config, "--add-dir", vamp.cwd)
    done = vamp("run", "hello", "--detach", "--yes", "--model", "main", *limits, *paths)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and not loaded & {"pydantic", "rich", "prompt_toolkit", "asyncio"}
    assert vamp.wait_for(done.stdout.strip(), "turn_end")["outcome"] == "done"
    assert "pydantic" not in vamp("run", "again", "--detach", "--resume", done.stdout.strip()).stderr


def test_the_exit_status_says_how_the_turn_ended(vamp, model):
    model.play(call("execute_command", command="true"))
    events = vamp.turn("loop", "--max-steps", 1, status=3)
    assert (events[0]["type"], events[-1]["type"]) == ("session_start", "turn_end")
    assert "limit" in vamp("attach", events[0]["sessionId"], status=3).stderr
    model.play(error(401, "That key is wrong"))
    assert "That key is wrong" in vamp("run", "again", status=1).stderr


def test_an_answer_that_the_output_limit_cut_is_printed_whole(vamp, model):
    model.play(Reply("The first ha", finish="length"), "lf, and the rest.")
    assert vamp("run", "write").stdout == "The first half, and the rest.\n"


def test_a_retry_is_shown_with_its_reason_and_time(vamp, model):
    model.script = lambda _: Reply("Back.") if len(model.requests) > 1 else error(429, "slow down", retry_after="0")
    done = vamp("run", "hello")
    assert done.stdout == "Back.\n" and "slow down. Next try at" in done.stderr


def test_with_no_terminal_an_approval_says_how_to_answer(vamp, model):
    model.play(REMOVE, "Left it.")
    process = vamp.popen("run", "clean up")
    approval = next(line for line in process.stderr if "vamp approve" in line).split()[-1]
    assert "rm -rf build" in vamp("deny", approval, "--reason", "keep the cache").stdout
    assert "already" in vamp("approve", approval, status=1).stderr
    assert (process.wait(PATIENCE), process.stdout.read()) == (0, "Left it.\n")
    assert "keep the cache" in model.requests[-1].body["messages"][-1]["content"]


def test_a_resumed_run_does_not_inherit_yes(vamp, model):
    model.play("Hello.", REMOVE, "Removed.")
    session = vamp.turn("hello", "--yes")[0]["sessionId"]
    process = vamp.popen("run", "clean up", "--resume", session)
    vamp.wait_for(session, "interrupt_request")
    vamp("approve", session)
    assert process.communicate(timeout=PATIENCE)[0] == "Removed.\n"


def test_ctrl_c_stops_the_turn(vamp, model):
    model.play(held(release := threading.Event()))
    process = vamp.popen("run", "think", "--json")
    session = json.loads(process.stdout.readline())["sessionId"]
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 130
    assert vamp.wait_for(session, "turn_end")["outcome"] == "stopped"
    release.set()


def test_a_hang_up_leaves_the_turn_running_for_send_and_attach(vamp, model):
    model.play(held(release := threading.Event()), "Steered.")
    process = vamp.popen("run", "think", "--json")
    session = json.loads(process.stdout.readline())["sessionId"]
    wait_for(lambda: model.requests)
    process.send_signal(signal.SIGHUP)
    process.wait(PATIENCE)
    vamp("send", session, "also this")
    release.set()
    assert vamp("attach", session).stdout == "Steered.\n"
    events = [json.loads(line) for line in vamp("attach", session, "--json").stdout.splitlines()]
    assert [each["content"] for each in data_of(events, "user_message")] == ["think", "also this"]
    assert [request.step for request in model.requests] == [0, 1]
    assert vamp("stop", session).stdout == "No turn was running.\n"
    vamp("fork", session, "--at", 2)
    assert "think" in vamp("attach", session).stderr  # this branch's turn has no end to wait for


def test_wrong_usage_is_explained_in_plain_words(vamp):
    assert "in quotes" in vamp("run", "fix", "the", "bug", status=2).stderr
    assert "'--sandbox': 'jail' is not one of" in vamp("run", "x", "--sandbox", "jail", status=2).stderr
    assert "it should be greater than" in vamp("run", "x", "--max-steps", 0, status=2).stderr
    assert "'nowhere' does not exist" in vamp("run", "x", "--add-dir", "nowhere", status=2).stderr
    assert "is a directory" in vamp("run", "x", "--config", ".", status=2).stderr
    assert vamp("service", status=2).stderr.startswith("Usage: vamp service")


def test_with_a_prompt_piped_input_is_data(vamp, model):
    (vamp.cwd / "data").mkdir()
    (vamp.cwd / ".vamp/commands").mkdir(parents=True)
    (vamp.cwd / ".vamp/commands/explain.md").write_text("Explain $ARGUMENTS.")
    script = "first line\n!rm -rf data\n/clear\n@secret.txt\n"
    assert "no session for -p" in vamp("-p", "explain this", input=script, status=2).stderr
    first = vamp("--print", "explain this", "--json", input=script)
    session = json.loads(first.stdout.splitlines()[0])["sessionId"]
    for args in (["-p", "explain this"], ["--continue", "--print", "explain this"], ["-p", "/explain it"]):
        assert f"Resumed this folder's latest session, {session}" in vamp(*args, input=script).stderr
    for command in ("!cat", "/mode plan"):
        assert "takes no piped input" in vamp("-p", command, input=script, status=2).stderr
    asked = [each["content"] for each in data_of(vamp.events(session), "user_message")]
    assert asked == [f"{prompt}\n\n{script}" for prompt in [*["explain this"] * 3, "Explain it."]]
    assert (vamp.cwd / "data").is_dir() and len(model.requests) == 4
