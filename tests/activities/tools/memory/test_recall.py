import asyncio
import subprocess
import sys
import threading

import pytest

from tests.support.calls import record, use
from tests.support.waiting import PATIENCE
from vamp.activities.tools.builtin.memory_list import TOOL as LIST
from vamp.activities.tools.memory import local
from vamp.protocol.events import Compaction, UserMessage


async def step(session, text=None):
    """The ids that a model call would be reminded of."""
    if text:
        await record(session, UserMessage(content=text))
    reminders = await session.host.recalls.recall(session.library, session.events, session.notice)
    await record(session, *reminders)
    return [id for reminder in reminders for id in reminder.keys]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Write a migration adding an email field", ["database"]),
        ("Please publish a new release", ["deploy"]),
        ("Why do the tests fail?", ["tests"]),
        ("What is the capital of Mongolia?", []),
        ("Make the login button blue", []),
        ("thanks", []),
    ],
)
async def test_only_relevant_memories_come_up(session, saved, local_model, text, names):
    assert await step(session, text) == [saved[name].id for name in names]


async def test_a_memory_comes_up_once_until_a_compaction_takes_it_away(session, saved, local_model):
    assert await step(session, "Run the tests") == [saved["tests"].id]
    assert await step(session) == await step(session, "Run the tests again") == []
    uuids = [event.uuid for event in session.events]
    await record(session, Compaction(range_uuids=uuids, summary="", tokens_before=2, tokens_after=1))
    assert await step(session, "Run the tests") == [saved["tests"].id]


async def test_a_retried_step_gets_the_same_reminder(session, saved, local_model):
    await record(session, UserMessage(content="Run the tests"))
    [reminder] = await session.host.recalls.recall(session.library, session.events, session.notice)
    assert saved["tests"].content in reminder.content
    assert await session.host.recalls.recall(session.library, session.events, session.notice) == [reminder]


async def test_what_a_tool_has_shown_is_not_recalled(session, saved, local_model):
    await use(session, LIST)
    assert await step(session, "Run the tests") == []


async def test_a_model_whose_cosines_are_all_high_recalls_only_what_fits(session, saved, remote_model):
    assert await step(session, "zebra crossing") == []
    assert await step(session, "rollout go out") == [saved["deploy"].id]


async def test_a_slow_model_leaves_the_step_keywords_and_joins_later(session, saved, model, remote_model, monkeypatch):
    monkeypatch.setattr("vamp.activities.tools.memory.recall.RECALL_SECONDS", 0)
    answer, script = threading.Event(), model.script
    model.script = lambda request: answer.wait(PATIENCE) and script(request)
    assert await step(session, "rollout go out with alembic") == [saved["database"].id]
    answer.set()
    async with asyncio.timeout(PATIENCE):
        while not (later := await step(session)):
            await asyncio.sleep(0.02)
    assert later == [saved["deploy"].id]


async def test_no_step_waits_on_a_download(session, saved, monkeypatch):
    monkeypatch.setattr("vamp.activities.tools.memory.recall.RECALL_SECONDS", None)
    monkeypatch.setattr("vamp.activities.tools.memory.search.is_downloaded", lambda: False)
    monkeypatch.setattr(local, "embed_locally", lambda _: asyncio.Event().wait())
    async with asyncio.timeout(PATIENCE):
        assert await step(session, "Is Redis needed?") == [saved["tests"].id]


async def test_a_damaged_file_costs_no_turn(session, memories, saved):
    memories.file.write_bytes(b"not a database" * 100)
    assert await step(session, "Run the tests") == []


def test_a_session_that_uses_neither_memories_nor_servers_imports_nothing_heavy(tmp_path):
    program = """
import asyncio, pathlib, sys
from vamp.activities.base.log.session_log import SessionLog
from vamp.activities.tools.lsp.edits import last_problems
from tests.support.hosts import new_host
from vamp.activities.steps.session import Session
from vamp.activities.tools.builtin import diagnostics, find_references, memory_save, memory_search
from vamp.protocol import events as e, options
from vamp.settings.home import Home

async def main(folder):
    home = Home(folder / "home")
    log, start = SessionLog(home, "s"), e.SessionStart(model="m", options=options.Options(cwd=str(folder)))
    await log.append(1, e.Draft.of("1", start), e.Draft.of("2", e.UserMessage(content="Hello")))
    session = Session(new_host(home), log, log.tree.state, {})
    recalled = await session.host.recalls.recall(session.library, session.events, session.notice)
    print(recalled, repr(await last_problems(session.languages)))
    print(sorted({"numpy", "fastembed", "pygls", "lsprotocol"} & set(sys.modules)))

asyncio.run(main(pathlib.Path(sys.argv[1])))
"""
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert done.stdout == "[] ''\n[]\n", done.stderr
