import pytest

from tests.support.driver import data_of
from vamp.cli.slash.memory import answer
from vamp.client import Client
from vamp.client.memories import ProjectMemories
from vamp.protocol.errors import UsageError
from vamp.scripted import call


def test_what_one_session_saves_the_next_recalls_after_its_cached_prefix(vamp, model):
    model.play(call("memory_save", content="Releases go out with `make ship`.", tags=["ops"]), "Noted.")
    vamp.turn("Remember how we do it")
    [memory] = vamp.json("memory")
    assert vamp.json("memory", "search", "ship a release") == vamp.json("memory", "list", "--tag", "OPS") == [memory]

    model.play("Hello.", call("memory_list"), "Done.")
    del model.requests[:]
    session = vamp.turn("Name a colour")[0]["sessionId"]
    events = vamp.turn("Ship the release", "--resume", session)
    assert [each["keys"] for each in data_of(events, "reminder") if each["source"] == "memory"] == [[memory["id"]]]
    first, second, third = (request.body["messages"] for request in model.requests)
    assert second[: len(first)] == first and third[: len(second)] == second
    assert "make ship" not in str(first) and "make ship" in str(second[-1])


def test_the_command_adds_and_deletes_and_shows_no_escape_code(vamp):
    assert "no memories" in vamp("memory").stderr
    vamp("memory", "add", "Plain \x1b]0;title\x07text", "-t", "one")
    [memory] = vamp.json("memory", "list")
    assert vamp("memory", "list").stdout == f"[{memory['id']}] Plain text #one\n"
    assert "No memory has an id" in vamp("memory", "delete", memory["id"], "zzz", status=2).stderr
    vamp("memory", "delete", memory["id"][:4])
    assert vamp.json("memory") == []


def test_the_slash_command(session, workspace):
    def run(argument):
        return answer(ProjectMemories(Client(session.home), workspace), argument)

    assert run("search anything") == "No memory matches."
    line = run("add Use uv, never pip.").removeprefix("Saved ")
    assert run("") == run("list") == line
    assert run(f"delete {line.split()[0]}") == f"Deleted {line}"
    with pytest.raises(UsageError, match="/memory add TEXT"):
        run("add")
