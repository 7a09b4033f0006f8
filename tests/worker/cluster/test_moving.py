"""`vamp export` and `vamp import`, and sharing the key."""

import json

import pytest

from tests.support.calls import record
from tests.support.driver import Vamp, assert_whole
from vamp.cli.exports.jsonl import as_jsonl
from vamp.protocol import events as e
from vamp.protocol.errors import UsageError
from vamp.protocol.options import Options
from vamp.protocol.parts import Question, ToolCall
from vamp.records.importing import import_session
from vamp.records.sessions import list_sessions, read_tree
from vamp.settings.home import Home

CALL = ToolCall(id="1", name="execute_command", args={"command": "make install"})


@pytest.fixture
async def exported(session):
    loose = Options(cwd="/", policy="yes", sandbox="none", add_dirs=["/"], config="/x", persona="/y", until="true")
    said = [e.UserMessage(content="build it\u2028é"), e.AssistantMessage(model="main", tool_calls=[CALL])]
    await record(session, e.Settings(options=loose), *said)
    return lambda: as_jsonl(session.home, session.id)


def take(tmp_path, content):
    home = Home(tmp_path / "there")
    return read_tree(home, import_session(home, content, "s.jsonl", "/new", None)[0])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_it_brings_no_permissions_and_runs_nothing(session, exported, tmp_path, encoding):
    tree = take(tmp_path, exported().replace("\n", "\r\n\r\n").encode(encoding))
    assert_whole([event.model_dump() for event in tree.events])
    assert (tree.events[0].session, tree.events[2].data.content) == (session.id, "build it\u2028é")
    assert (tree.state.options, tree.state.status) == (Options(cwd="/new"), "idle")
    assert [event.type for event in tree.events[-2:]] == ["tool_result", "turn_end"]
    with pytest.raises(UsageError, match="here already"):
        take(tmp_path, exported().encode())


@pytest.mark.parametrize(("shown", "status"), [("make install", "waiting"), ("ls", "idle")])
async def test_an_approval_stays_only_if_it_shows_its_call(session, exported, tmp_path, shown, status):
    asked = Question(call_id="1", tool=CALL.name, args={"command": shown}, summary=shown, why="installs")
    await record(session, e.InterruptRequest(id="a1", kind="tool_approval", payload=asked))
    assert take(tmp_path, exported().encode()).state.status == status


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda lines: [], "holds no session"),
        (lambda lines: ["# A transcript"], "line 1 doesn't start"),
        (lambda lines: lines[1:], "line 1 doesn't start"),
        (lambda lines: [lines[0], *lines[2:]], "line 2 is damaged"),
        (lambda lines: [*lines[:-1], lines[-1][:50]], "line 4 is damaged"),
        (lambda lines: [json.dumps(json.loads(lines[0]) | {"sessionId": "../x"})], "line 1"),
        (lambda lines: [lines[0].replace('"format":1', '"format":2')], "newer vamp"),
        (lambda lines: [*lines, '{"type":"blob","data":{"hash":"0","base64":"AA=="}}'], "line 5 is damaged"),
    ],
)
async def test_a_bad_file_is_refused_whole(exported, tmp_path, spoil, complaint):
    with pytest.raises(UsageError, match=complaint):
        take(tmp_path, "\n".join(spoil(exported().splitlines())).encode())
    assert not list_sessions(Home(tmp_path / "there"))


def test_keys_are_shared_without_losing_any(tmp_path, workspace, model):
    one, two = (Vamp(tmp_path / name, workspace, model) for name in ("one", "two"))
    first, own = one("key", "export").stdout, two("key", "export").stdout
    (file := tmp_path / "team.key").write_bytes(first.upper().replace("\n", "\r\n").encode("utf-16"))
    two("key", "import", file)
    assert two("key", "export").stdout == first + own
    assert "64 hex digits" in two("key", "import", input=first[:40], status=2).stderr
    two("key", "rotate")
    assert "a newer one" in two("key", "import", input=first).stderr
