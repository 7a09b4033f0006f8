"""A search may run while its reply still streams. It must come to the same as one that waited."""

import asyncio
import json

import pytest

from tests.support.driver import assert_whole, data_of
from tests.support.faults import with_temporal
from vamp.activities.steps.early import EarlyReads
from vamp.protocol.parts import ToolCall
from vamp.scripted import Reply
from vamp.worker.workflows import Workflows

SEARCH = ("ripgrep_search", {"query": "needle"})
WRITE = ("write_file", {"path": "new.txt", "content": "needle\n"})


def calls(*asked):
    return [ToolCall(id=str(place), name=name, args=args) for place, (name, args) in enumerate(asked)]


async def found_early(session, *tries, whole=None):
    """By the places of their calls."""
    early = EarlyReads(session)
    for heard in tries:
        for place, call in enumerate(calls(*heard)):
            early.hear(place, call)
    outputs = {int(id): await task for id, task in early.hand_over(calls(*whole or tries[-1])).items()}
    return {place: output.content for place, output in outputs.items() if output}


@pytest.fixture(autouse=True)
def haystack(workspace):
    (workspace / "old.txt").write_text("needle\n")


async def test_only_searches_before_the_first_change_run_early(session, workspace):
    read = ("read_file", {"path": "old.txt"})
    assert await found_early(session, [read, SEARCH, WRITE, SEARCH]) == {1: "old.txt:1:needle"}
    assert not (workspace / "new.txt").exists()


async def test_a_search_of_an_earlier_try_is_not_taken_for_one_of_the_reply(session):
    assert not await found_early(session, [SEARCH, SEARCH], [WRITE], whole=[WRITE, SEARCH])
    assert not await found_early(session, [SEARCH], whole=[("ripgrep_search", {"query": "hay"})])


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("permissions.json", {"rules": {"ripgrep_search": "deny"}}),
        ("permissions.json", {"rules": {"ripgrep_search": "ask"}}),
        ("hooks.json", {"hooks": [{"event": "before_tool", "command": "false"}]}),
        ("hooks.json", {"hooks": "a mistake"}),
    ],
)
async def test_a_search_waits_for_whatever_may_refuse_it(session, file, settings):
    (session.home.root / file).write_text(json.dumps(settings))
    assert not await found_early(session, [SEARCH])


@pytest.mark.parametrize("ticks", [0, 5, None])
async def test_a_reply_that_breaks_off_leaves_nothing(session, ticks):
    files, tasks, early = sorted(session.home.root.rglob("*")), asyncio.all_tasks(), EarlyReads(session)
    early.hear(0, *calls(SEARCH))
    [search] = asyncio.all_tasks() - tasks
    for _ in range(ticks or 0):
        await asyncio.sleep(0)
    if ticks is None:
        await search
    early.close()
    await asyncio.wait([search])
    assert search.cancelled() == (ticks is not None)
    assert (session.log.tree.seq, sorted(session.home.root.rglob("*"))) == (1, files)


def test_a_search_sees_the_changes_before_it_in_its_reply_and_none_of_a_broken_try_is_kept(vamp, model):
    tries = iter([Reply(calls=[SEARCH, SEARCH, WRITE], broken="drops"), Reply(calls=[SEARCH, WRITE, SEARCH])])
    model.script = lambda request: Reply("Done.") if request.step else next(tries)
    before, _, after = (result["content"] for result in data_of(vamp.turn("go"), "tool_result"))
    assert (before, after) == ("old.txt:1:needle", "new.txt:1:needle\nold.txt:1:needle")


def test_reads_share_an_activity_and_one_that_asks_still_asks(vamp, model, workspace):
    (workspace / ".env").write_text("A=1\n")
    model.play(Reply(calls=[("read_file", {"path": path}) for path in ("old.txt", ".env", "none")] + [SEARCH]), "Done.")
    session = vamp.detach("go")
    assert vamp.wait_for(session, "interrupt_request")["payload"]["args"] == {"path": ".env"}
    vamp("approve", session)
    vamp.wait_for(session, "turn_end")
    results = {result["tool_call_id"]: result["status"] for result in data_of(vamp.events(session), "tool_result")}
    assert [results[id] for id in sorted(results)] == ["success", "success", "error", "success"]
    assert_whole(events := vamp.events(session))
    assert len(model.requests) == 2
    in_history = with_temporal(vamp, lambda client: Workflows(client, "").events(session))
    assert {event.seq for event in in_history} >= {event["seq"] for event in events[:-1]}
