"""Commands that read files only."""

import base64
import json
from html.parser import HTMLParser

import pytest

from tests.support.calls import record
from vamp.protocol import events as e
from vamp.protocol.parts import Details, Image, Question, ToolCall
from vamp.records.blobs import Blobs
from vamp.records.sessions import parse_events

HOSTILE = "\x1b]52;c;AAAA\x07\x1b[2J\x9b1m<script>alert(1)</script> ![x](http://example.test/x) [y](javascript:z) ```"


@pytest.fixture
async def story(session):
    image = Image(name='"><b>.png', media_type="image/png", blob=Blobs(session.home, session.id).put(b"pixels"))
    edit = ToolCall(id="1", name="write_file", args={"path": HOSTILE}, summary=HOSTILE)
    asked = Question(call_id="2", tool="execute_command", args={"command": HOSTILE}, summary=HOSTILE, why=HOSTILE)
    patch = Details(diff=f"--- a/f\n+++ b/f\n@@ -0,0 +1 @@\n+{HOSTILE}\n")
    await record(
        session,
        e.UserMessage(content=f"fix it {HOSTILE}", images=[image]),
        e.AssistantMessage(model="m", content=f"On it. {HOSTILE}\n\n```py\nleft open", tool_calls=[edit]),
        e.ToolResult(tool_call_id="1", tool_name="write_file", status="success", content=HOSTILE, details=patch),
        e.Retry(reason=HOSTILE, at=None),
        e.InterruptRequest(id="abc123", kind="tool_approval", payload=asked),
    )
    return session.id


def test_no_view_lets_an_escape_code_through(offline, story):
    exports = [("export", story, "--format", format) for format in ("md", "html", "jsonl")]
    for args in [
        ("--list",),
        ("approvals",),
        ("show", story),
        ("show", story, "--json"),
        ("branches", story),
        *exports,
    ]:
        printed = offline(*args).stdout
        assert "alert(1)" in printed and not set(printed) & {"\x1b", "\x07", "\x9b"}, args


def test_listings_have_the_promised_fields(offline, story, tmp_path):
    [row], [approval] = offline.json("sessions", "--project", "."), offline.json("approvals")
    assert (row["id"], row["status"], row["cwd"]) == (story, "waiting", str(offline.cwd))
    assert {"preview", "created", "updated"} <= set(row)
    assert (approval["id"], approval["session"], approval["args"]) == ("abc123", story, {"command": HOSTILE})
    assert [(each["number"], each["current"]) for each in offline.json("branches", story[:6])] == [(1, True)]
    assert offline.json("sessions", "--project", tmp_path / "work") == []  # a prefix of the name is not the folder


def test_the_page_loads_nothing_and_runs_nothing(offline, story):
    tags = []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attrs):
            tags.append((tag, dict(attrs)))

    offline("export", story, "-o", "page.HTML")
    Reader().feed((offline.cwd / "page.HTML").read_text())
    assert not {tag for tag, _ in tags} & {"script", "link", "iframe", "b"}
    assert [attrs["src"] for _, attrs in tags if "src" in attrs] == ["data:image/png;base64,cGl4ZWxz"]
    assert {attrs["href"] for _, attrs in tags if "href" in attrs} == {"http://example.test/x"}


def test_an_open_code_block_does_not_swallow_the_rest_of_an_export(offline, story):
    assert "left open\n```\n" in offline("export", story).stdout


def test_jsonl_carries_images_in_lines_that_readers_skip(offline, session, story):
    exported = offline("export", story, "--format", "jsonl").stdout
    assert parse_events(exported.encode()) == session.log.tree.events
    blob = json.loads(exported.splitlines()[-1])
    assert (blob["type"], base64.b64decode(blob["data"]["base64"])) == ("blob", b"pixels")


def test_listing_loads_nothing_slow(offline, story):
    offline.env["PYTHONPROFILEIMPORTTIME"] = "1"
    loaded = {line.split("|")[-1].strip() for line in offline("--list").stderr.splitlines()}
    assert "typer" in loaded and not loaded & {"pydantic", "rich", "prompt_toolkit", "asyncio"}


@pytest.mark.parametrize("words", ["vamp show ", "vamp -r ", "vamp run --resume "])
def test_the_shell_completes_session_ids(offline, story, words):
    offline.env |= {"_VAMP_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": str(len(words.split()))}
    assert offline().stdout.split() == [story]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["show", "nope"], "No session has an id"),
        (["sesions"], "vamp sessions"),
        (["--yes", "run", "hi"], "Flags go after the command"),
        (["run"], "The prompt is empty"),
        (["run", "hi", "--ask", "--yes"], "contradict"),
        (["run", "hi", "--budget", "nan"], "--budget"),
        (["run", "hi", "--add-dir", "missing"], "missing"),
        (["-r"], "needs an id"),
        (["--bogus"], "--bogus"),
    ],
)
def test_wrong_usage_is_one_line_and_starts_nothing(offline, args, cause):
    [message] = offline(*args, status=2).stderr.splitlines()
    assert cause in message


def test_a_closed_pipe_is_not_reported(offline, story):
    process = offline.popen("show", story)
    process.stdout.close()
    assert process.stderr.read() == ""
